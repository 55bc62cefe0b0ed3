"""The whole system in one process: the real node and gateway, joined by simulated radios and a loopback broker."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import check
from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import Broker
from fieldglass.durable import write_durably
from fieldglass.errors import OutageError, SetupError
from fieldglass.link.packets import KEY_BYTES
from fieldglass.pictures.files import find_pictures
from fieldglass.pictures.samples import FUNDUS, OTHERS, PERSON
from fieldglass.readings.records import Kind, current
from fieldglass.tables.series import read_series
from fieldglass.workers import Worker
from fieldglass_device.node import Node
from fieldglass_gateway.gateway import Gateway
from fieldglass_gateway.store import history
from fieldglass_gateway.store.database import FILE_NAME, Database
from fieldglass_hardware.folder_camera import FolderCamera
from fieldglass_hardware.mqtt import start_client, stop_client
from fieldglass_hardware.rfm9x import Rfm9x
from fieldglass_hardware.twins.air import Air
from fieldglass_hardware.twins.sx127x import Ether, Sx127x
from fieldglass_simulation import sources
from fieldglass_simulation.broker import LoopbackBroker

log = logging.getLogger(__name__)

_PACKET_LOSS = 0.1
_RADIO = {"region": "US915"}  # under Europe's duty cycle, a frame every few seconds would soon have to stop
_PATIENCE_S = 60


@dataclass(frozen=True)
class Demo:
    data_dir: Path
    frames: Path | None = None
    sensors: Path | None = None
    influx_url: str | None = None
    port: int = 8470

    def run(self, seconds: float | None, stop: threading.Event) -> dict[str, int]:
        if self.frames:
            find_pictures([self.frames])  # a node would wait for pictures, but here it is a mistake to have none
        camera = FolderCamera(self.frames) if self.frames else sources.SamplePhotos(PERSON, *OTHERS)
        samples = sources.recorded(read_series(self.sensors)) if self.sensors else sources.simulated_weather()
        with ExitStack() as running:
            broker = Broker(
                host="127.0.0.1", port=running.enter_context(closing(LoopbackBroker())).port, protocol="3.1.1"
            )
            gateway_config, (node_config, *clinics) = self._configs(broker)
            assert node_config.radio is not None
            ether = Ether(Air(_PACKET_LOSS))
            gateway_radio, node_radio = (partial(Rfm9x, node_config.radio, Sx127x(ether).wiring) for _ in range(2))
            gateway = running.enter_context(closing(Gateway(gateway_config, gateway_radio, self._note())))
            counts_before, fills_before = gateway.database.counters(), _fills(gateway.database)
            client = start_client(broker)
            running.callback(stop_client, client)
            _wait_for(
                lambda: gateway.is_subscribed and client.is_connected(), lambda: "the demo's broker did not start"
            )

            nodes = [running.enter_context(closing(Node(node_config, node_radio, camera)))]
            nodes += [running.enter_context(closing(Node(one, None, sources.SamplePhotos(FUNDUS)))) for one in clinics]
            sensors = sources.Sensors(
                client, "replayed" if self.sensors else "simulated", samples, is_live=not self.sensors
            )
            stop_sensors = threading.Event()
            probe = sources.Probe(client)
            publishers = [Worker("sensors", sensors.step, stop_sensors), Worker("probe", probe.step, stop_sensors)]
            log.info("running; open %s, and stop with Ctrl-C", gateway.page.url)
            stop.wait(seconds)

            gateway.expect_silence()
            stop_sensors.set()
            for publisher in publishers:
                publisher.join()
            for node in nodes:
                node.stop_sources()
            expected = counts_before["received"] + sensors.messages_sent + probe.messages_sent
            _wait_for(
                lambda: (
                    all(node.is_drained for node in nodes)
                    and gateway.database.counters()["received"] >= expected
                    and gateway.is_drained
                ),
                lambda: f"some data is still in flight ({'; '.join(gateway.health.report()['problems'])})",
            )
        with closing(Database(self.data_dir)) as database:
            counts = database.counters() - counts_before
            if counts["rejected"]:
                [(reason,)] = database.rows("SELECT reason FROM rejects ORDER BY id DESC LIMIT 1")
                log.warning("the gateway rejected %d messages, the last because %s", counts["rejected"], reason)
            return {
                "frames_sent": sum(node.outbox.frames_delivered for node in nodes),
                "frames_restored": counts["frames_restored"],
                "readings_sent": sensors.readings_sent,
                "readings_stored": counts["readings"],
                "readings_filled": _fills(database) - fills_before,
            }

    def _configs(self, broker: Broker) -> tuple[GatewayConfig, list[NodeConfig]]:
        """The gateway's is also written down, so that `export` can read the demo's data."""
        config_file, marker = self.data_dir / "gateway.toml", "# Written by `fieldglass demo`.\n"
        is_ours = config_file.exists() and config_file.read_text().startswith(marker)
        if not is_ours and (config_file.exists() or (self.data_dir / FILE_NAME).exists()):
            raise SetupError(f"{self.data_dir} belongs to a real site; give the demo a --data-dir of its own")
        names = ["camera-1"] if self.frames else ["camera-1", "clinic"]
        identities = [
            {"name": name, "address": address, "key": secrets.token_hex(KEY_BYTES)}
            for address, name in enumerate(names, 1)
        ]
        gateway: dict[str, Any] = {
            "site": "demo",
            "data_dir": ".",
            "disk_mb": 500,
            "mqtt": broker.model_dump(exclude_none=True) | {"client_id": "demo", "topics": ["simulated", "replayed"]},
            "influx": {"url": self.influx_url} if self.influx_url else None,
            "radio": _RADIO,
            "page": {"port": self.port},
            "sensors": {"earliest": "1971-01-01"},
            "nodes": identities,
            "wafers": [{"name": "simulated-probe", "topic": sources.Probe.TOPIC}],
        }
        camera = {"source": "folder", "folder": ".", "interval_s": 1 if self.frames else 3, "tasks": ["masks"]}
        clinic = {"camera": camera | {"interval_s": 20, "tasks": ["retina"]}, "data_dir": "clinic-data"}
        nodes: tuple[dict[str, Any], ...] = (
            {"radio": _RADIO, "camera": camera, "frames": {"scale": 4}},
            {"wifi": broker.model_dump(exclude_none=True), **clinic},
        )
        usual = {"site": "demo", "readings_interval_s": 2}
        gateway_config = check(GatewayConfig, gateway, "the demo's options", self.data_dir)
        write_durably(config_file, f'{marker}format = 1\nsite = "demo"\ndata_dir = "."\n'.encode())
        return gateway_config, [
            check(NodeConfig, usual | identity | node, "the demo's options", self.data_dir)
            for identity, node in zip(identities, nodes, strict=False)
        ]

    def _note(self) -> str:
        readings = f"are replayed from {self.sensors.name}" if self.sensors else "are simulated"
        return (
            f"This is a demo. The radios are simulated and lose {_PACKET_LOSS:.0%} of packets. "
            f"The readings {readings}, with some held back to make gaps."
        )


def _fills(database: Database) -> int:
    with database.read() as reader:
        spans = [(series, *history.ALL_TIME) for (series,) in reader.execute("SELECT id FROM series")]
        return sum(int((current(records)["kind"] != Kind.MEASURED).sum()) for records in history.read(reader, spans))


def _wait_for(condition: Callable[[], bool], complaint: Callable[[], str]) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            raise OutageError(complaint())
        time.sleep(0.05)
