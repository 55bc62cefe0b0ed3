"""How the gateway is doing: its counts, and what needs a person's attention."""

import resource
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fieldglass.workers import Worker
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.store import events
from fieldglass_gateway.store.database import Database

_RECORD_EVERY_S = 30
_ALWAYS_COUNTED = (
    "received",
    "stored",
    "duplicate",
    "ignored",
    "rejected",
    "readings",
    "frames_received",
    "frames_restored",
)
_LOSSES = {
    "readings_dropped_undelivered": "readings were dropped before InfluxDB or the gap filler had them; raise `disk_mb`",
    "events_dropped_undelivered": "results and alerts were dropped before InfluxDB or the broker had them",
    "influx_refused": "lines were refused by InfluxDB; they are listed under Set aside",
    "broker_dropped": "messages were dropped by the broker; raise its `max_queued_messages`",
    "broker_refused": "results and alerts were refused by the broker; let us publish to `fieldglass/#`",
    "serial_dropped": "serial lines were dropped while the disk could not take them",
    "salvages": "damaged journal(s) were salvaged; the old files are in the data folder",
}


class Health:
    """The gateway's parts fill in the public attributes as they start."""

    def __init__(self, database: Database, readings: ReadingIntake, workers: Sequence[Worker]) -> None:
        self.gauges: dict[str, Callable[[], float | None]] = {
            "peak_memory_mb": _peak_memory_mb,
            "series": lambda: len(readings.catalogue.names),
        }
        self.packets: dict[str, Counter[str]] = {}
        self.model_problems: list[Mapping[str, str]] = []
        self.silent_sensors: set[str] = set()
        self.faulty_sensors: dict[str, str] = {}
        self._database, self._readings, self._workers = database, readings, workers

    def report(self) -> dict[str, Any]:
        """`problems` stop data from moving now. `notices` do not."""
        figures = self.figures()
        problems = [f"{worker.name}: {problem}" for worker in self._workers if (problem := worker.problem)]
        notices = [f"{figures[name]:,.0f} {what}" for name, what in _LOSSES.items() if figures.get(name)]
        notices += [problem for problems in self.model_problems for problem in list(problems.values())]
        if self._readings.is_holding:
            notices.append("the clock is not set yet, so readings are kept but not yet dated")
        faulty = [f"{sensor} ({fault})" for sensor, fault in self.faulty_sensors.copy().items()]
        for state, sensors in (("silent", sorted(self.silent_sensors)), ("faulty", sorted(faulty))):
            if sensors:
                notices.append(f"{len(sensors):,} {state}: {', '.join(sensors[:3])}{', ...' * (len(sensors) > 3)}")
        return {"ok": not problems, "problems": problems, "notices": notices, "figures": figures}

    def sensor_states(self) -> dict[str, str]:
        """Of those that are not well."""
        return self.faulty_sensors | dict.fromkeys(self.silent_sensors.copy(), "silent")

    def figures(self) -> dict[str, float | None]:
        counts = dict.fromkeys(_ALWAYS_COUNTED, 0) | self._database.counters()
        packets = {
            f"{way}_{what}": count for way, counts in self.packets.items() for what, count in list(counts.items())
        }
        return {**counts, **packets, **{name: gauge() for name, gauge in self.gauges.items()}}

    def record(self) -> float:
        problems = sum(worker.problem is not None for worker in self._workers)
        events.record(
            self._database,
            "health",
            {},
            self.figures()
            | {"problems": problems, "silent": len(self.silent_sensors), "faulty": len(self.faulty_sensors)},
        )
        return _RECORD_EVERY_S


def _peak_memory_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
