"""Takes readings and wafer maps from the gateway's own serial ports."""

import time
from collections import deque
from threading import Event

from fieldglass.config.gateway import WaferProbe
from fieldglass.config.shared import SerialPort
from fieldglass.readings.serial_text import SerialText
from fieldglass.times import Moment
from fieldglass.wafers.probe_lines import ProbeLines
from fieldglass_gateway import wafers
from fieldglass_gateway.intake.batch import Message
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.store.database import Database
from fieldglass_hardware.serial_lines import read_lines

_MOST_WAITING = 100_000


class SerialIntake:
    """A serial device cannot be told to wait, so reading and saving run on separate threads."""

    def __init__(self, readings: ReadingIntake) -> None:
        self._readings, self._waiting = readings, deque[Message]()
        self.lines_dropped = 0

    def read(self, port: SerialPort, stop: Event) -> None:
        text = SerialText(port.columns)
        for line in read_lines(port, stop):
            if len(self._waiting) >= _MOST_WAITING:
                self.lines_dropped += 1
            elif payload := text.payload_of(line):
                self._waiting.append(Message(f"serial/{port.name}", payload, time.monotonic()))

    def save(self) -> float:
        if messages := [self._waiting.popleft() for _ in range(len(self._waiting))]:
            try:
                self._readings.take(messages)
            except Exception:
                self._waiting.extendleft(reversed(messages))
                raise
        return 0.2


def read_probe(probe: WaferProbe, database: Database, stop: Event) -> None:
    assert probe.port is not None
    lines = ProbeLines(probe.points)
    for line in read_lines(SerialPort(name=probe.name, port=probe.port, baud=probe.baud), stop):
        for payload in lines.add(line, time.monotonic()):
            wafers.add_message(database, probe.name, payload, Moment.now())
