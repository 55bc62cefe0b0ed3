"""Fills a whole grid, as `fill` does: one process judges its readings while another learns, and then forecasts."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from fieldglass.arrays import Array
from fieldglass.background import in_background
from fieldglass.filling import faults, gaps
from fieldglass.filling.forecasting import Stage, forecast
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.screening import Screening, screen
from fieldglass.filling.site_model import SiteModel
from fieldglass.learning.teacher import FEWEST_READINGS, acquaint, learn
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Kind, joined, records

log = logging.getLogger(__name__)

Trainer = Callable[[Sequence[Grid], Runner], SiteModel]
"""Trains LSTMs as well as ridges. It lives with the `train` extra."""

_FEWEST_FOR_LSTMS, _WORTH_A_PROCESS = 1000, 2000  # rows to learn from
_FIRST_LESSON, _GROWTH_BETWEEN_LESSONS = 3 * FEWEST_READINGS // 2, 4


@dataclass(frozen=True)
class Plan:
    general_lstm: Runner
    judge: Runner
    live: bool = False
    train_until_us: int | None = None
    max_gap: int = 1000
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    model: SiteModel | None = None
    trainer: Trainer | None = None


def fill_grid(grid: Grid, plan: Plan) -> Array:
    """The latest fill of each missed reading, and the flags. A record's series is a column, and its time a row."""
    ranges, timetable = faults.ranges_of(grid.names, plan.ranges), _timetable(grid, plan)
    given, sound = plan.model or SiteModel(Lessons.blank([])), grid.within(ranges)
    job = partial(_screened, grid, timetable, given.lessons, plan.judge, ranges, plan.live)
    with in_background(job) if timetable[-1][1] >= _WORTH_A_PROCESS else nullcontext(job) as screened:
        stages = [Stage(rows, _learnt(sound.rows(slice(known)), plan) if known else given) for rows, known in timetable]
        log.info("looking for faults")
        is_believed, found = screened()
    believed = np.where(is_believed if plan.live else is_believed & (found == 0), grid.values, np.nan)
    rows, columns = found.nonzero()
    flags = records(columns, rows, grid.values[rows, columns], kind=Kind.FLAGGED, note=found[rows, columns])
    return joined([_latest_fills(grid, believed, stages, plan), flags])


def _timetable(grid: Grid, plan: Plan) -> list[tuple[range, int]]:
    """The rows that each model serves, and how many it learns from. Live, those must have gone by."""
    rows = len(grid.values)
    until = rows if plan.train_until_us is None else int((grid.times_us <= plan.train_until_us).sum())
    if plan.model or not plan.live:
        return [(range(rows), 0 if plan.model else until)]
    growing = [_FIRST_LESSON * _GROWTH_BETWEEN_LESSONS**power for power in range(12)]
    lessons = [row for row in (growing if plan.train_until_us is None else [until]) if 0 < row < rows]
    return [(range(start, stop), start) for start, stop in pairwise([0, *lessons, rows])]


def _screened(
    grid: Grid, timetable: list[tuple[range, int]], given: Lessons, judge: Runner, ranges: Array, is_live: bool
) -> Screening:
    sound = grid.within(ranges)
    stages = [(rows, acquaint(sound.rows(slice(known))) if known else given) for rows, known in timetable]
    return screen(grid, stages, judge, ranges, is_live)


def _learnt(grid: Grid, plan: Plan) -> SiteModel:
    if plan.trainer and grid.readings.max() >= _FEWEST_FOR_LSTMS:
        return plan.trainer([grid], plan.general_lstm)
    return SiteModel(learn([grid], plan.general_lstm))


def _latest_fills(grid: Grid, believed: Array, stages: list[Stage], plan: Plan) -> Array:
    steps = forecast(grid, believed, stages, plan.general_lstm, plan.max_gap, plan.live)
    fills = gaps.live_fills(steps, plan.max_gap)
    if not plan.live:
        fills = joined([gaps.revised_fills(steps, stages[0].model.lessons.of(grid.names).weights, plan.max_gap), fills])
    return np.asarray(fills[np.unique(fills["time"] * len(grid.names) + fills["series"], return_index=True)[1]])
