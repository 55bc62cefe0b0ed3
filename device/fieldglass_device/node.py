"""The node service: captures, reads its sensors, and delivers what is spooled."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import SerialPort
from fieldglass.durable import claim_folder
from fieldglass.link.messages import HEALTH, Line
from fieldglass.link.packets import Verdict
from fieldglass.readings.serial_text import SerialText
from fieldglass.workers import Worker
from fieldglass_device.capture import Capture
from fieldglass_device.outbox import Outbox
from fieldglass_device.spool import Spool
from fieldglass_device.uplinks import Uplinks
from fieldglass_hardware import rfm9x
from fieldglass_hardware.cameras import Camera, open_camera
from fieldglass_hardware.serial_lines import read_lines
from fieldglass_hardware.transceiver import Transceiver

log = logging.getLogger(__name__)

_LINES_PER_MESSAGE = 500
_CPU_TEMPERATURE = Path("/sys/class/thermal/thermal_zone0/temp")


class Node:
    """Runs from construction until `close`. It opens the hardware that its config names, unless handed some."""

    def __init__(
        self, config: NodeConfig, open_radio: Callable[[], Transceiver] | None = None, camera: Camera | None = None
    ) -> None:
        self._config, self._started_at = config, time.monotonic()
        self._stop, self._stop_sources = threading.Event(), threading.Event()
        self._lines: deque[tuple[float, str, bytes]] = deque()
        if open_radio is None and config.radio:
            if rfm9x.has_spi() or not config.wifi:
                open_radio = partial(rfm9x.open_fitted, config.radio)
            else:
                log.info("this machine has no SPI bus, so the node uses Wi-Fi alone")

        with ExitStack() as opened:
            opened.enter_context(claim_folder(config.data_dir))
            self.outbox = Outbox(Spool(config.data_dir, config.spool_mb * 10**6), config.budget, config.tasks)
            opened.callback(self.outbox.spool.close)
            self._uplinks = Uplinks(config, open_radio)
            opened.callback(self._uplinks.close)
            self._camera = camera or (open_camera(config.camera, config.data_dir) if config.camera else None)
            self._opened = opened.pop_all()

        self.capture = Capture(config.camera, self._camera, self.outbox) if config.camera and self._camera else None
        self._camera_worker = Worker("camera", self.capture.step, self._stop_sources) if self.capture else None
        self._sources = [Worker(port.name, partial(self._read, port), self._stop_sources) for port in config.serial]
        self._health_due_at = self._started_at + min(config.readings_interval_s, config.health_interval_s)
        self._sources.append(Worker("readings", self._report, self._stop_sources))
        self._uplink_worker = Worker("uplink", self._deliver, self._stop)

    @property
    def is_drained(self) -> bool:
        return not self.outbox.spool.counts()[0]

    def stop_sources(self) -> None:
        self._stop_sources.set()
        if self._camera and self._camera_worker:
            self._camera_worker.join(2)
            self._camera.close()
            self._camera_worker.join()
        for worker in self._sources:
            worker.join()
        self._spool_lines()

    def close(self) -> None:
        """What is not yet delivered stays spooled for the next start."""
        self.stop_sources()
        self._stop.set()
        self._uplink_worker.join()
        self._opened.close()

    def _deliver(self) -> float:
        entry = self.outbox.next()
        if entry is None or entry.message is None:
            return 0.1
        verdict = self._uplinks.deliver(entry.message, entry.made.age_s(), self._stop)
        if verdict is not Verdict.INCOMPLETE:
            self.outbox.settle(entry, verdict)
        return 0.0

    def _read(self, port: SerialPort) -> None:
        text = SerialText(port.columns)
        for line in read_lines(port, self._stop_sources):
            if payload := text.payload_of(line):
                self._lines.append((time.monotonic(), port.name, payload))

    def _report(self) -> float:
        if time.monotonic() >= self._health_due_at:
            self._lines.append((time.monotonic(), HEALTH, self._health()))
            self._health_due_at = time.monotonic() + self._config.health_interval_s
        self._spool_lines()
        return min(self._config.readings_interval_s, self._config.health_interval_s)

    def _spool_lines(self) -> None:
        while count := min(len(self._lines), _LINES_PER_MESSAGE):
            oldest = [self._lines[index] for index in range(count)]
            now = time.monotonic()
            self.outbox.add_lines([Line(round((now - at) * 1000), source, text) for at, source, text in oldest])
            for _ in oldest:
                self._lines.popleft()

    def _health(self) -> bytes:
        waiting, dropped = self.outbox.spool.counts()
        health = {"uptime_s": round(time.monotonic() - self._started_at), "spooled": waiting, "dropped": dropped}
        if self._camera_worker:
            health["camera_ok"] = int(self._camera_worker.problem is None)
        with suppress(OSError):
            health["cpu_c"] = int(_CPU_TEMPERATURE.read_text()) // 1000
        return " ".join(f"{name}={value}" for name, value in health.items()).encode()
