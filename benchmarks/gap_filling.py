"""The gateway's filler on real series, against the last value and linear interpolation.

    python benchmarks/gap_filling.py TABLE.csv...

In the last 30% of each table, 10% is hidden as single points or as outages of 12 to 48 steps. The score is the mean
absolute error over each sensor's deviation in the first 70%, averaged over sensors.
"""

import sys
from pathlib import Path

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.filler import Filler
from fieldglass.models.runner import Runner
from fieldglass.readings.records import records
from fieldglass.tables.series import SeriesTable, read_series
from fieldglass.times import SECOND

WARM_UP = 200


def outages(rng: np.random.Generator, steps: int, sensors: int) -> Array:
    hidden = np.zeros((steps, sensors), bool)
    for column in hidden.T:
        while column.mean() < 0.1:
            length = rng.integers(12, 49)
            start = rng.integers(1, steps - length)
            column[start : start + length] |= not column[start - 1 : start + length + 1].any()
    return hidden


def estimates(times_us: Array, values: Array) -> dict[str, Array]:
    """Where the filler declines, it is charged with the last value."""
    steps, filler = np.arange(len(values)), Filler(Runner.load("general-lstm"), 96)
    seen = ~np.isnan(values)
    last = np.take_along_axis(values, np.maximum.accumulate(np.where(seen, steps[:, None], 0)), 0)
    linear = np.column_stack(
        [np.interp(steps, steps[known], column[known]) for column, known in zip(values.T, seen.T, strict=True)]
    )
    live, revised, period_s = last.copy(), last.copy(), np.median(np.diff(times_us)) / SECOND
    for time_us, row, known in zip(times_us, values, seen, strict=True):
        closed = filler.observe(
            records(np.flatnonzero(known), np.full(known.sum(), time_us), row[known]), time_us / SECOND
        )
        overdue = filler.fill_overdue(time_us / SECOND + 0.6 * period_s)
        for fills, into in ((overdue, live), (overdue, revised), (closed, revised)):
            into[np.searchsorted(times_us, fills["time"]).clip(max=len(values) - 1), fills["series"]] = fills["value"]
    return {"last value": last, "live": live, "linear": linear, "revised": revised}


def report(name: str, table: SeriesTable) -> None:
    split, rng = int(0.7 * len(table.values)), np.random.default_rng(0)
    deviation, truth = np.nanstd(table.values[:split], 0), table.values[split - WARM_UP :]
    shape = table.values[split:].shape
    for kind, mask in (("points", rng.random(shape) < 0.1), ("outages", outages(rng, *shape))):
        hidden = np.pad(mask, ((WARM_UP, 0), (0, 0)))
        guesses = estimates(table.times_us[split - WARM_UP :], np.where(hidden, np.nan, truth))
        errors = {
            method: np.nanmean(np.where(hidden, np.abs(guess - truth), np.nan), 0) for method, guess in guesses.items()
        }
        print(name, kind, *(f"{method} {np.nanmean(error / deviation):.3f};" for method, error in errors.items()))


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        report(path.name, read_series(path))
