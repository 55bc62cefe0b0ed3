"""Readings in bulk, as the journal, the gap filler and the outputs pass them."""

from enum import IntEnum

import numpy as np

from fieldglass.arrays import Array

RECORD = np.dtype(
    [
        ("series", "<u4"),
        ("time", "<i8"),  # microseconds since 1970
        ("value", "<f8"),
        ("kind", "u1"),
        ("note", "u1"),  # for a fill, its Method
        ("below", "<f4"),  # for a fill, how far its 90% interval reaches each way
        ("above", "<f4"),
        ("period_s", "<f4"),
    ]
)


class Kind(IntEnum):
    MEASURED = 0
    FILLED = 1
    """From what was known when the reading was missed."""
    REVISED = 2
    """Filled again, once the gap had closed."""


def records(
    series: Array | list[int], time: Array | list[int], value: Array | list[float], **others: Array | int
) -> Array:
    result = np.zeros(len(series), RECORD)
    for name, column in {"series": series, "time": time, "value": value, **others}.items():
        result[name] = column
    return result


def joined(parts: list[Array]) -> Array:
    """Much faster than `np.concatenate` on many small structured arrays."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), RECORD)


def by_series(mixed: Array) -> list[Array]:
    """Each series' records, in the order given."""
    ordered = mixed[np.argsort(mixed["series"], kind="stable")]
    return np.split(ordered, np.flatnonzero(np.diff(ordered["series"])) + 1) if len(mixed) else []


def current(one_series: Array) -> Array:
    """In time order: every measurement, and the latest fill of each moment that no measurement has since covered."""
    measured = one_series[one_series["kind"] == Kind.MEASURED]
    fills = one_series[np.isin(one_series["kind"], (Kind.FILLED, Kind.REVISED))][::-1]
    fills = fills[np.unique(fills["time"], return_index=True)[1]]
    times, half_period = np.sort(measured["time"]), (fills["period_s"] * 5e5).astype(np.int64)
    covered = np.searchsorted(times, fills["time"] + half_period) > np.searchsorted(times, fills["time"] - half_period)
    kept = joined([measured, fills[~covered]])
    return kept[np.argsort(kept["time"], kind="stable")]
