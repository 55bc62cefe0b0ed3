"""One commit's worth of messages. Each ends up stored, duplicate, ignored or rejected."""

import itertools
import sqlite3
from collections import defaultdict
from typing import NamedTuple

from fieldglass.config.gateway import Sensors
from fieldglass.readings.payloads import parse
from fieldglass.readings.records import Kind, records
from fieldglass.readings.values import Reading
from fieldglass_gateway.store import history, journal
from fieldglass_gateway.store.catalogue import Catalogue
from fieldglass_gateway.store.database import Database

_MOST_READINGS_PER_INSTANT = 32  # more than this, and the sensor's clock has stopped
_SAME_INSTANT_US = 10_000


class Message(NamedTuple):
    topic: str
    payload: bytes
    uptime_s: float
    """When it arrived, by `time.monotonic`."""
    retained: bool = False
    packet_id: int = 0
    redelivered: bool = False


class _Late(NamedTuple):
    """A reading no newer than its series' latest: a repeat, or out of order."""

    message: int
    time_us: int
    value: float
    arrived_us: int


class Batch:
    def __init__(self, writer: sqlite3.Connection, catalogue: Catalogue, config: Sensors) -> None:
        self._writer, self._catalogue = writer, catalogue
        self._earliest_us, self._max_series = config.earliest_us, config.max_series
        self._rows: list[tuple[int, int, float]] = []
        self._late: dict[int, list[_Late]] = defaultdict(list)
        self._received = self._ignored = 0
        self._stored: set[int] = set()
        self._rejects: dict[int, tuple[str, str, bytes]] = {}

    def add(self, message: Message, arrived_us: int) -> None:
        self._received += 1
        status, reason, readings = parse(
            message.topic, message.payload, arrived_us, self._earliest_us, message.retained
        )
        if status == "ignored":
            self._ignored += 1
        elif status == "rejected":
            self._rejects[self._received] = message.topic, reason or "", message.payload
        else:
            self._add_readings(message, readings, arrived_us)

    def write_to(self, database: Database) -> None:
        if self._late:
            self._place_late_readings()
        if self._rows:
            journal.append(database, records(*map(list, zip(*self._rows, strict=True))))
        database.set_aside(list(self._rejects.values()))
        outcomes = {
            "stored": len(self._stored - self._rejects.keys()),
            "ignored": self._ignored,
            "rejected": len(self._rejects),
        }
        outcomes["duplicate"] = self._received - sum(outcomes.values())
        database.count(outcomes | {"received": self._received, "readings": len(self._rows)})

    def _add_readings(self, message: Message, readings: list[Reading], arrived_us: int) -> None:
        ids, last_us, last_value = self._catalogue.ids, self._catalogue.last_us, self._catalogue.last_value
        count = len(self._rows)
        for sensor, field, value, time_us in readings:
            series = ids.get((sensor, field))
            if series is None:
                if len(ids) >= self._max_series:
                    reason = "it names a new series, past the limit `sensors.max_series`"
                    self._rejects[self._received] = message.topic, reason, message.payload
                    continue
                series = self._catalogue.add(self._writer, (sensor, field))
            if time_us is None:
                time_us = last_us[series] + 1 if 0 <= last_us[series] - arrived_us < _SAME_INSTANT_US else arrived_us
            if time_us > last_us[series]:
                last_us[series], last_value[series] = time_us, value
                self._rows.append((series, time_us, value))
            else:
                self._late[series].append(_Late(self._received, time_us, value, arrived_us))
        if len(self._rows) > count:
            self._stored.add(self._received)

    def _place_late_readings(self) -> None:
        """Another value for a time that is taken moves a microsecond on, as databases keep one value for each."""
        taken: dict[int, dict[int, float]] = {series: {} for series in self._late}
        spans = []
        for series, readings in self._late.items():
            times = [reading.time_us for reading in readings]
            spans.append((series, min(times), max(times) + _MOST_READINGS_PER_INSTANT))
        for series, known in zip(taken, history.read(self._writer, spans), strict=True):
            taken[series].update(known[known["kind"] == Kind.MEASURED][["time", "value"]].tolist())
        for series, time_us, value in self._rows:
            if series in taken:
                taken[series][time_us] = value

        for series, readings in self._late.items():
            values = taken[series]
            for message, stated_us, value, arrived_us in readings:
                choices = itertools.chain(
                    range(stated_us, stated_us + _MOST_READINGS_PER_INSTANT), itertools.count(arrived_us)
                )
                time_us = next(time for time in choices if values.get(time, value) == value)
                if time_us not in values:
                    values[time_us] = value
                    self._rows.append((series, time_us, value))
                    self._stored.add(message)
                    if time_us > self._catalogue.last_us[series]:
                        self._catalogue.last_us[series], self._catalogue.last_value[series] = time_us, value
