"""Readings laid on a regular grid of time, as learning and `fill` need them."""

from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.filling.profiles import Beat

MOST_CELLS = 200_000_000


@dataclass(frozen=True)
class Grid:
    names: list[str]
    times_us: Array
    period_us: int
    """The nominal one."""
    values: Array
    """(time, sensor), with NaN for a missed reading."""

    @property
    def beats(self) -> list[Beat]:
        period_us = np.array([self.period_us])
        return [Beat(time_us, period_us) for time_us in self.times_us[:, None]]

    @property
    def readings(self) -> Array:
        """How many each sensor has."""
        return np.asarray((self.values == self.values).sum(axis=0))

    def rows(self, rows: slice) -> "Grid":
        return Grid(self.names, self.times_us[rows], self.period_us, self.values[rows])

    def within(self, ranges: Array) -> "Grid":
        """Without the readings outside their sensor's lowest and highest."""
        is_inside = (ranges[:, 0] <= self.values) & (self.values <= ranges[:, 1])
        return Grid(self.names, self.times_us, self.period_us, np.where(is_inside, self.values, np.nan))

    def columns(self, columns: Array) -> "Grid":
        return Grid([self.names[column] for column in columns], self.times_us, self.period_us, self.values[:, columns])


def lay_out(
    names: list[str], period_us: int, longest_hole: int, slots: Array, times_us: Array, columns: Array, values: Array
) -> tuple[Grid, Array]:
    """A grid, and each report's row in it. A report has a slot, a time, and values for some columns."""
    used, first, index = np.unique(slots, return_index=True, return_inverse=True)
    rows = np.minimum(np.diff(used, prepend=used[0]), longest_hole + 2).cumsum()
    if (rows[-1] + 1) * max(len(names), 40) > MOST_CELLS:
        raise InputError(f"{len(names):,} sensors over {rows[-1]:,} steps are too many at once; split the table")
    grid = np.full((rows[-1] + 1, len(names)), np.nan)
    known = values == values
    grid[np.broadcast_to(rows[index, None], known.shape)[known], columns[known]] = values[known]
    before = rows.searchsorted(steps := np.arange(len(grid)), "right") - 1
    pace_us = np.append(np.diff(times_us[first]) / np.diff(used), 0)
    times = times_us[first][before] + np.rint((steps - rows[before]) * pace_us[before]).astype(np.int64)
    return Grid(names, times, period_us, grid), rows[index]
