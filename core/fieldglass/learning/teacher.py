"""Learns the lessons of a site, a group of related sensors at a time."""

import logging
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import OFF_ITS_ROUND, USUAL, WAVES
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import rounds_along
from fieldglass.learning.levels import fit_levels
from fieldglass.learning.neighbours import groups_of, neighbours_of
from fieldglass.learning.practice import FEWEST_COPIES, practise
from fieldglass.learning.pupil import Pupil
from fieldglass.models.runner import Runner
from fieldglass.times import DAY

log = logging.getLogger(__name__)

FEWEST_READINGS = 200
_MOST_RIDGE_PRACTICE = 2_500_000  # readings in a group; ridges alone gain 2% from half as much again
_THREADS = 2  # NumPy lets go of the interpreter for only part of a fit


@dataclass(frozen=True)
class Effort:
    """Learning takes about 300 bytes of memory for each row of practice of each sensor in a group."""

    practice_rows: int
    largest_group: int

    @property
    def rows(self) -> int:
        """How much of a sensor's history is used."""
        return self.practice_rows // FEWEST_COPIES


THOROUGH, LIGHT = Effort(39_000, 96), Effort(9000, 32)


@dataclass(frozen=True)
class Homework:
    """What the ridges leave for the LSTMs, as (sensor, copy, time, ...)."""

    inputs: Array
    misses: Array
    """In usual misses, with NaN where there is nothing to learn."""


Tutor = Callable[[Homework], Array]
"""Trains a group's LSTMs, holding out the recent share, and returns their forecast of each miss."""


def learn(
    grids: Iterable[Grid], general_lstm: Runner, tutor: Tutor | None = None, seed: int = 0, effort: Effort = THOROUGH
) -> Lessons:
    """Leaves out the sensors with too few readings."""
    rng, parts = np.random.default_rng(seed), []
    for group in (group for grid in grids for group in _groups(grid, effort)):
        log.info("learning %d sensors from %d rows", len(group.names), len(group.values))
        parts.append(_learn_group(group, general_lstm, tutor, rng, effort))
    return Lessons.joined(parts)


def acquaint(grid: Grid) -> Lessons:
    """Only that part of each lesson by which faults are judged, which needs no practice."""
    return Lessons.joined([_with_levels(_blank(group), group) for group in _groups(grid, THOROUGH)])


def _groups(grid: Grid, effort: Effort) -> Iterator[Grid]:
    grid = grid.rows(slice(-effort.rows, None))
    grid = grid.columns(np.flatnonzero(grid.readings >= FEWEST_READINGS))
    return map(grid.columns, groups_of(grid.values, effort.largest_group) if grid.names else ())


def _blank(grid: Grid) -> Lessons:
    return Lessons.among(grid.names, neighbours_of(grid.values))


def _with_levels(learnt: Lessons, grid: Grid) -> Lessons:
    fit_levels(learnt.lessons, grid.values.T, rounds_along(grid.times_us, grid.period_us, grid.values).swapaxes(0, 1))
    return learnt


def _learn_group(
    grid: Grid, general_lstm: Runner, tutor: Tutor | None, rng: np.random.Generator, effort: Effort
) -> Lessons:
    learnt = _blank(grid)
    rows = effort.practice_rows if tutor else min(effort.practice_rows, _MOST_RIDGE_PRACTICE // len(grid.names))
    practice = practise(grid, learnt, general_lstm, rng, rows, for_lstms=bool(tutor))
    spans_days = grid.times_us[-1] - grid.times_us[0] >= 2 * DAY
    if not spans_days:  # part of one day's round would be learnt as a trend
        practice.clues.surroundings[..., WAVES] = 0
        for daily in (WAVES, USUAL, OFF_ITS_ROUND):
            practice.clues.terms[..., daily] = 0
    learnt.lessons["period_us"] = grid.period_us
    learnt.lessons["group"] = zlib.crc32("\n".join(grid.names).encode()) + 1
    with ThreadPoolExecutor(_THREADS) as pool:
        levels = pool.submit(_with_levels, learnt, grid)
        pupils = list(pool.map(lambda row: Pupil(practice.of(row), learnt, row), range(len(grid.names))))
        if tutor:
            inputs, misses = zip(*(pupil.homework() for pupil in pupils), strict=True)
            for pupil, forecast in zip(pupils, tutor(Homework(np.array(inputs), np.array(misses))), strict=True):
                pupil.take_corrections(forecast)
        list(pool.map(Pupil.finish, pupils))
        levels.result()
    return learnt
