"""A step costs much the same for one sensor as for hundreds, so a long grid is cut into lanes that step side by side.

Each lane first warms up on the rows before its own, and so knows only the past.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.grid import Grid
from fieldglass.filling.profiles import Beat

_NARROW = 50  # sensors; the more there are, the more a warm-up costs, and so the longer each lane


class Turn(NamedTuple):
    """One step of all the lanes. It has each of the grid's sensors once for each lane."""

    beat: Beat
    rows: Array
    """By lane, as is the next."""
    is_own: Array

    def read(self, table: Array) -> Array:
        """From (time, sensor, ...)."""
        return np.asarray(table[self.rows].reshape(-1, *table.shape[2:]))

    def write(self, table: Array, values: Array) -> None:
        """Those of a lane that is warming up, or has run past its end, are dropped."""
        table[self.rows[self.is_own]] = values.reshape(len(self.rows), *table.shape[1:])[self.is_own]


class Lanes:
    """No lane crosses from one stretch to the next. Live, where one ends must not depend on how many rows follow."""

    def __init__(self, grid: Grid, stretches: Sequence[range], warm_up: int, is_live: bool = False) -> None:
        self._grid, self.width = grid, len(grid.names)
        span = warm_up * max(self.width, _NARROW) // _NARROW
        cuts = (_cut(stretch, warm_up, span, is_live) for stretch in stretches)
        lanes = [(number, own.start, own.stop) for number, cut in enumerate(cuts) for own in cut]
        self.stretch_of, self._own_starts, self._stops = np.transpose(lanes)
        self._starts = np.maximum(self._own_starts - warm_up, 0)
        self.everyone, self.steps = np.arange(len(lanes) * self.width), int((self._stops - self._starts).max())

    def __iter__(self) -> Iterator[Turn]:
        times_us, period_us = self._grid.times_us, np.array([self._grid.period_us])
        for step in range(self.steps):
            is_own = (self._own_starts <= (rows := self._starts + step)) & (rows < self._stops)
            rows = np.minimum(rows, len(times_us) - 1)
            yield Turn(Beat(times_us[rows].repeat(self.width), period_us), rows, is_own)

    def histories(self, values: Array) -> Iterator[tuple[Array, Array]]:
        """Each lane's sensors, and the rows before even its warm-up: one in winter knows nothing of the summer."""
        for who, start in zip(self.everyone.reshape(-1, self.width), self._starts, strict=True):
            if start:
                yield who, values[:start]

    def own(self, turn: Turn, found: Array) -> Array:
        """Those of a turn's records that count, each with its column as its series."""
        found = found.compress(turn.is_own[found["series"] // self.width])
        found["series"] %= self.width
        return found


def _cut(rows: range, warm_up: int, span: int, is_live: bool) -> list[range]:
    """Rows with too few before them for a warm-up all go to the first lane, which has then no need of one."""
    first = max(rows.start, warm_up)
    if not is_live and (shared_out := rows.stop - first) > 0:
        span = math.ceil(shared_out / math.ceil(shared_out / span))
    return list(starmap(range, pairwise([rows.start, *range(first + span, rows.stop, span), rows.stop])))
