"""What the API says of sensors: a page of them at a glance, or one over any span of time."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from fieldglass.arrays import Array
from fieldglass.readings.records import Kind, current, described, spelt_times
from fieldglass.times import HOUR, rfc3339
from fieldglass_gateway.store import history
from fieldglass_gateway.store.catalogue import Catalogue
from fieldglass_gateway.store.database import Database

_MOST_POINTS, _MOST_READ = 1500, 200_000
_BUCKETS = 750


def listing(
    database: Database, catalogue: Catalogue, states: Mapping[str, str], search: str, page: slice, points: int
) -> dict[str, Any]:
    """Those that need attention come first."""
    names, in_order = _index(catalogue, len(catalogue.names))
    search = search.casefold()
    matching = [series for series, folded in in_order if search in folded]
    shown = (sorted(matching, key=lambda series: names[series] not in states) if states else matching)[page]
    with database.read() as reader:
        listed = [
            {
                "id": series,
                "name": names[series],
                "state": states.get(names[series], "ok"),
                "value": catalogue.last_value[series],
                "time": rfc3339(catalogue.last_us[series]),
                "readings": list(described(current(records)[::-1][:points][::-1])),
            }
            for series, records in zip(shown, history.read_latest(reader, shown, points), strict=True)
        ]
    return {"total": len(matching), "sensors": listed}


@lru_cache(maxsize=1)
def _index(catalogue: Catalogue, count: int) -> tuple[list[str], list[tuple[int, str]]]:
    """The first `count` names; and, in their alphabetical order, each series with its name as a search sees it."""
    names = list(map("/".join, catalogue.names[:count]))
    return names, [(series, names[series].casefold()) for series in sorted(range(count), key=names.__getitem__)]


def over_time(database: Database, series: int, first_us: int, last_us: int) -> dict[str, Any]:
    """Each reading if there are few, and otherwise a summary. The hourly roll-ups serve long spans and old ones."""
    with database.read() as reader:
        span, [newest] = (series, first_us, last_us), history.unfiled_of(reader, [series])
        hours = history.read_hours(reader, span, newest)
        inner = hours[(hours[:, 0] >= first_us) & (hours[:, 0] + HOUR <= last_us)]
        if inner[:, 1].sum() > _MOST_READ:
            return {"readings": [], "summary": _summary(hours)}
        readings = current(history.read_span(reader, span, newest))
    measured = readings.compress(readings["kind"] == Kind.MEASURED)
    if len(measured) < inner[:, 1].sum():  # the raw history has made room
        return {"readings": [], "summary": _summary(hours)}
    if len(readings) <= _MOST_POINTS:
        return {"readings": list(described(readings)), "summary": []}
    values, flagged = measured["value"], measured[measured["note"] > 0][:_MOST_POINTS]
    parts = np.column_stack([measured["time"], np.ones(len(values)), values, values, values])
    return {"readings": list(described(flagged)), "summary": _summary(parts)}


def _summary(parts: Array) -> list[dict[str, Any]]:
    """From rows of start, count, total, lowest and highest, in time order."""
    if not len(parts):
        return []
    times, counts, totals, lows, highs = parts.T
    starts = np.flatnonzero(np.diff((times - times[0]) * _BUCKETS // (np.ptp(times) + 1), prepend=-1))
    counts, totals = np.add.reduceat(counts, starts), np.add.reduceat(totals, starts)
    columns = counts.astype(int), totals / counts, np.minimum.reduceat(lows, starts), np.maximum.reduceat(highs, starts)
    rows = zip(spelt_times(times[starts]), *(column.tolist() for column in columns), strict=True)
    return [
        {"time": time, "count": count, "mean": mean, "low": low, "high": high} for time, count, mean, low, high in rows
    ]
