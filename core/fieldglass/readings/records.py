"""Readings in bulk, as the journal, the gap filler and the outputs pass them."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np

from fieldglass.arrays import Array

RECORD = np.dtype(
    [
        ("series", "<u4"),
        ("time", "<i8"),  # microseconds since 1970
        ("value", "<f8"),
        ("kind", "u1"),
        ("note", "u1"),  # for a fill, its Method; for a flag, its Fault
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
    FLAGGED = 3
    """Marks the measurement of the same series and time as faulty."""


class _Note(IntEnum):
    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


class Method(_Note):
    GENERAL_LSTM = 0
    RIDGE = 1
    SENSOR_LSTM = 2
    """The ridge, corrected by the sensor's own LSTM."""
    LAST_VALUE = 3
    """Where nothing learnt did better."""


class Fault(_Note):
    NONE = 0
    SPIKE = 1
    STUCK = 2
    DRIFT = 3
    OUT_OF_RANGE = 4


def records(
    series: Array | list[int], time: Array | list[int], value: Array | list[float], **others: Array | int
) -> Array:
    result = np.zeros(len(series), RECORD)
    for name, column in {"series": series, "time": time, "value": value, **others}.items():
        result[name] = column
    return result


def joined(parts: list[Array], layout: np.dtype[np.void] = RECORD) -> Array:
    """Much faster than `np.concatenate` on many small structured arrays."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), layout)


def by_series(mixed: Array) -> list[Array]:
    """Each series' records, in the order given."""
    ordered = mixed.take(np.argsort(mixed["series"], kind="stable"))
    return np.split(ordered, np.flatnonzero(np.diff(ordered["series"])) + 1) if len(mixed) else []


def current(one_series: Array) -> Array:
    """In time order: every measurement, and the latest fill of each moment that no measurement has since covered.

    A measurement that has been flagged has its Fault as its note.
    """
    measured, flags = (one_series.compress(one_series["kind"] == kind) for kind in (Kind.MEASURED, Kind.FLAGGED))
    measured = measured.take(np.argsort(measured["time"], kind="stable"))
    if len(measured) == len(one_series):
        return measured
    places = measured["time"].searchsorted(flags["time"])
    is_here = np.append(measured["time"], 0)[places] == flags["time"]
    measured["note"][places[is_here]] = flags["note"][is_here]

    fills = one_series.compress((one_series["kind"] == Kind.FILLED) | (one_series["kind"] == Kind.REVISED))
    order = np.argsort(fills["time"], kind="stable")
    times, half_period = fills["time"][order], (fills["period_s"][order] * 5e5).astype(np.int64)
    starts = np.flatnonzero(np.diff(times, prepend=times[:1] - 2**40) > half_period)
    fills = fills[np.maximum.reduceat(order, starts)] if len(fills) else fills
    after, before = (measured["time"].searchsorted(fills["time"] + side * half_period[starts]) for side in (1, -1))
    kept = joined([measured, fills[after == before]])
    return kept.take(np.argsort(kept["time"], kind="stable"))


def spelt_times(times_us: Array | list[int]) -> list[str]:
    """As `rfc3339` would spell each, in a third of the time."""
    stamps = np.asarray(times_us, np.int64).astype("datetime64[us]").astype("U26").tolist()
    return [f"{stamp.removesuffix('000').removesuffix('.000')}Z" for stamp in stamps]


def described(current_records: Array) -> Iterator[dict[str, str | float]]:
    """As people are shown them."""
    columns = (current_records[name].tolist() for name in ("value", "kind", "note", "below", "above"))
    for time, value, kind, note, below, above in zip(spelt_times(current_records["time"]), *columns, strict=True):
        reading = {"time": time, "value": value, "kind": "measured"}
        if kind:  # a fill
            reading |= {"kind": "filled", "low": value - below, "high": value + above, "method": Method(note).label}
        elif note:
            reading["fault"] = Fault(note).label
        yield reading
