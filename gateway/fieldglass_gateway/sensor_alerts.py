"""Raises an alert when a regular sensor falls silent or speaks again, and when one turns faulty."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.readings.records import Fault
from fieldglass_gateway.store import events
from fieldglass_gateway.store.database import Database

_FAULT_LASTS_S = 600


class SensorAlerts:
    def __init__(self, database: Database) -> None:
        self.silent: set[str] = set()
        self.faulty: dict[str, str] = {}
        """The fault of each sensor that has had one in the last ten minutes. Meanwhile it raises no second alert."""
        self._database, self._flagged_at = database, dict[str, float]()

    def note_silence(self, is_silent: Array, names: list[str]) -> None:
        silent = {names[series] for series in np.flatnonzero(is_silent)}
        if changed := silent ^ self.silent:
            with self._database.write():
                for sensor in sorted(changed):
                    events.record(
                        self._database, "alert", {"alert": "silent", "sensor": sensor}, {"active": sensor in silent}
                    )
            self.silent ^= changed

    def note_flags(self, flags: Array, names: list[str], now_s: float) -> None:
        latest = {
            names[series]: (Fault(note).label, value)
            for series, note, value in flags[["series", "note", "value"]].tolist()
        }
        if news := {sensor: flag for sensor, flag in latest.items() if self.faulty.get(sensor) != flag[0]}:
            with self._database.write():
                for sensor, (fault, value) in news.items():
                    events.record(
                        self._database, "alert", {"alert": "fault", "sensor": sensor}, {"fault": fault, "value": value}
                    )
        self.faulty.update({sensor: fault for sensor, (fault, _) in latest.items()})
        self._flagged_at.update(dict.fromkeys(latest, now_s))
        for sensor in [sensor for sensor in self.faulty if now_s - self._flagged_at[sensor] > _FAULT_LASTS_S]:
            del self.faulty[sensor], self._flagged_at[sensor]
