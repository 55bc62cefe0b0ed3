"""The gateway service: puts the parts together, each on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial

from fieldglass.config.gateway import GatewayConfig
from fieldglass.durable import claim_folder
from fieldglass.link.airtime import WiFi
from fieldglass.link.duty import DutyCycle
from fieldglass.workers import Step, Worker
from fieldglass_gateway import gaps
from fieldglass_gateway.health import Health
from fieldglass_gateway.intake.links import Link, store_arrivals
from fieldglass_gateway.intake.mqtt import MqttIntake
from fieldglass_gateway.intake.nodes import NodeIntake
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.intake.serial import SerialIntake, read_probe
from fieldglass_gateway.outputs import announcer, influx
from fieldglass_gateway.page.app import site_app
from fieldglass_gateway.page.server import PageServer
from fieldglass_gateway.store import cursors, frames, journal
from fieldglass_gateway.store.privacy import forget_old_frames
from fieldglass_gateway.store.retention import Retention
from fieldglass_gateway.store.salvage import open_or_salvage
from fieldglass_gateway.vision import Vision
from fieldglass_gateway.wafers import WaferGrading
from fieldglass_hardware import rfm9x
from fieldglass_hardware.duty_file import open_duty_cycle
from fieldglass_hardware.mqtt import MqttTransceiver, stop_client
from fieldglass_hardware.transceiver import Transceiver

log = logging.getLogger(__name__)

_STOPPING_S, _STUCK_S = 4, 120
_PROMPT_WORKERS = {"MQTT", "nodes", "pictures", "gap filling", "housekeeping"}


class Gateway:
    """Runs from construction until `close`. It opens a fitted radio, unless handed a way to open another."""

    def __init__(
        self,
        config: GatewayConfig,
        open_radio: Callable[[], Transceiver] | None = None,
        note: str = "",
        train_lstms: Sequence[str] = (),
    ) -> None:
        self._config, self._stop = config, threading.Event()
        self._workers: list[Worker] = []
        self._journal_readers: list[str] = []
        self._event_readers: list[str] = []
        with ExitStack() as self._closing:
            self._closing.enter_context(claim_folder(config.data_dir))
            self.database = self._closing.enter_context(closing(open_or_salvage(config.data_dir)))
            self._readings = ReadingIntake(self.database, config.sensors)
            self.health = Health(self.database, self._readings, self._workers)
            steps = {**self._intake(), **self._links(open_radio), **self._analysis(train_lstms), **self._outputs()}
            retention = Retention(self.database, config.disk_mb * 10**6, self._journal_readers, self._event_readers)
            self.health.gauges["disk_mb"] = lambda: retention.used_bytes / 1e6
            steps |= {"housekeeping": retention.step, "health": self.health.record, "privacy": self._forget_old_frames}

            app = site_app(config, self.database, self._readings, self.health, note)
            self.page = self._closing.enter_context(closing(PageServer(app, config.page)))
            self._closing.callback(self._stop_workers)
            self._workers += [Worker(name, step, self._stop) for name, step in steps.items()]
            self._closing = self._closing.pop_all()

    @property
    def is_subscribed(self) -> bool:
        return self._mqtt is not None and self._mqtt.subscription.is_subscribed

    @property
    def is_responsive(self) -> bool:
        """No part that never waits for long is stuck in one step."""
        return all(worker.busy_s < _STUCK_S for worker in self._workers if worker.name in _PROMPT_WORKERS)

    @property
    def is_drained(self) -> bool:
        """All that was received has been restored, filled and delivered."""
        followers = self._wafers, self._gaps, self._influx  # in the order that they feed one another
        return not frames.next_to_restore(self.database) and all(part.is_caught_up for part in followers if part)

    def expect_silence(self) -> None:
        """The sensors are being stopped on purpose, so what they no longer send is no gap."""
        if self._gaps:
            self._gaps.expects_readings = False

    def close(self) -> None:
        """What is not yet processed stays in the journal for the next start."""
        self._closing.close()

    def _intake(self) -> dict[str, Step]:
        config, steps = self._config, dict[str, Step](clock=self._readings.release_held)
        self._mqtt = None
        if config.mqtt:
            self._mqtt = mqtt = MqttIntake(config, config.mqtt, self.database, self._readings)
            self._closing.callback(mqtt.subscription.close)
            self.health.gauges["broker_dropped"] = lambda: mqtt.broker_drops
            steps["MQTT"] = mqtt.step
        if config.serial:
            serial = SerialIntake(self._readings)
            self._closing.callback(serial.save)
            self.health.gauges["serial_dropped"] = lambda: serial.lines_dropped
            steps |= {f"serial {port.name}": partial(serial.read, port, self._stop) for port in config.serial}
            steps["serial"] = serial.save
        probes = (probe for probe in config.wafers if probe.port)
        return steps | {
            f"probe {probe.name}": partial(read_probe, probe, self.database, self._stop) for probe in probes
        }

    def _links(self, open_radio: Callable[[], Transceiver] | None) -> dict[str, Step]:
        config, links = self._config, list[Link]()
        keys = {node.address: node.key_bytes for node in config.nodes}
        if not keys:
            return {}
        if config.radio and (open_radio or rfm9x.has_spi()):
            duty = open_duty_cycle(config.radio, config.data_dir)
            links.append(
                Link(
                    "lora", open_radio or partial(rfm9x.open_fitted, config.radio), keys, config.radio.modulation, duty
                )
            )
        elif config.radio:
            log.info("this machine has no SPI bus, so the gateway runs without a radio")
        if config.mqtt:
            links.append(Link("wifi", partial(MqttTransceiver, config.mqtt, config.site), keys, WiFi(), DutyCycle(1)))
        for link in links:
            self._closing.callback(link.close)
            self.health.packets[link.way] = link.receiver.counts
        nodes = NodeIntake(self.database, self._readings, {node.address: node.name for node in config.nodes})
        store = partial(store_arrivals, {link.way: link.receiver for link in links}, nodes)
        return {f"{link.way} link": link.listen for link in links} | {"nodes": store}

    def _analysis(self, train_lstms: Sequence[str]) -> dict[str, Step]:
        vision = Vision(self._config.models, self.database)
        self.health.model_problems += vision.upscalers.problems, vision.analysis.models.problems
        self._wafers = WaferGrading(self._config, self.database)
        steps: dict[str, Step] = {"pictures": vision.step, "wafers": self._wafers.step}
        self._gaps = (
            gaps.GapFilling(self._config, self.database, self._readings, train_lstms)
            if self._config.sensors.fill
            else None
        )
        if self._gaps is None:
            return steps
        self._journal_readers.append(cursors.FILLER)
        self._closing.callback(self._gaps.close)
        self.health.silent_sensors, self.health.faulty_sensors = self._gaps.alerts.silent, self._gaps.alerts.faulty
        self.health.model_problems.append(self._gaps.schooling.problems)
        return steps | {"gap filling": self._gaps.step}

    def _outputs(self) -> dict[str, Step]:
        config, steps = self._config, dict[str, Step]()
        self._influx = None
        if config.influx:
            self._influx = output = influx.InfluxOutput(config.influx, config.site, self.database, self._readings)
            self._closing.callback(output.server.close)
            self._journal_readers.append(cursors.INFLUX)
            self._event_readers.append(cursors.INFLUX_EVENTS)
            self.health.gauges["undelivered"] = lambda: journal.waiting(self.database, cursors.INFLUX)[1]
            steps["InfluxDB"] = output.step
        if config.mqtt:
            results = announcer.Announcer(config.mqtt, config.site, self.database, self._readings)
            self._closing.callback(stop_client, results.client)
            self._event_readers.append(cursors.MQTT_EVENTS)
            steps["MQTT results"] = results.step
        return steps

    def _forget_old_frames(self) -> float:
        """Not while frames may still carry the dates of a clock that was never set."""
        return 1.0 if self._readings.is_holding else forget_old_frames(self.database, self._config.personal_days)

    def _stop_workers(self) -> None:
        """One may be stuck on a silent server. Nothing is lost by leaving it, as its cursor has not moved."""
        self._stop.set()
        deadline = time.monotonic() + _STOPPING_S
        for worker in self._workers:
            worker.join(max(deadline - time.monotonic(), 0))
