"""Fills a whole grid, as `fill` does: one process judges its readings while another learns, and then forecasts."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.background import in_background
from fieldglass.filling import faults, gaps
from fieldglass.filling.forecaster import Forecaster
from fieldglass.filling.grid import Grid
from fieldglass.filling.lanes import Lanes
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import rounds_along
from fieldglass.filling.screening import Screening, screen
from fieldglass.filling.site_model import SiteModel, teach
from fieldglass.filling.steps import STEP, eventful
from fieldglass.learning.teacher import FEWEST_READINGS, acquaint, learn
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Kind, joined, records

log = logging.getLogger(__name__)

Trainer = Callable[[Sequence[Grid], Runner], SiteModel]
"""Trains LSTMs as well as ridges. It lives with the `train` extra."""

_FEWEST_FOR_LSTMS, _WORTH_A_PROCESS = 1000, 2000  # rows to learn from
_FIRST_LESSON, _GROWTH_BETWEEN_LESSONS = 3 * FEWEST_READINGS // 2, 4
_LEAST_WARM_UP, _BEFORE_A_GAP, _STEPS_PER_NOTE = 1200, 200, 2000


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


class _Stage(NamedTuple):
    """Rows of a grid, and the model that serves them."""

    rows: range
    model: SiteModel


def fill_grid(grid: Grid, plan: Plan) -> Array:
    """The latest fill of each missed reading, and the flags. A record's series is a column, and its time a row."""
    ranges, timetable = faults.ranges_of(grid.names, plan.ranges), _timetable(grid, plan)
    given, sound = plan.model or SiteModel(Lessons.blank([])), grid.within(ranges)
    job = partial(_screened, grid, timetable, given.lessons, plan.judge, ranges, plan.live)
    with in_background(job) if timetable[-1][1] >= _WORTH_A_PROCESS else nullcontext(job) as screened:
        stages = [
            _Stage(rows, _learnt(sound.rows(slice(known)), plan) if known else given) for rows, known in timetable
        ]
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


def _latest_fills(grid: Grid, believed: Array, stages: list[_Stage], plan: Plan) -> Array:
    sharing = 1 + sum(not stage.model.lstms for stage in stages)  # a forecaster runs one set of LSTMs
    groups = stages[:sharing], *([stage] for stage in stages[sharing:])
    steps = joined([part for group in groups for part in _eventful_steps(grid, believed, group, plan)], STEP)
    steps = steps.take(np.lexsort((steps["time"], steps["series"])))
    fills = gaps.live_fills(steps, plan.max_gap)
    if not plan.live:
        fills = joined([gaps.revised_fills(steps, stages[0].model.lessons.of(grid.names).weights, plan.max_gap), fills])
    return np.asarray(fills[np.unique(fills["time"] * len(grid.names) + fills["series"], return_index=True)[1]])


def _eventful_steps(grid: Grid, believed: Array, stages: Sequence[_Stage], plan: Plan) -> list[Array]:
    warm_up = max(_LEAST_WARM_UP, plan.max_gap + _BEFORE_A_GAP)
    lanes, parts = Lanes(grid, [stage.rows for stage in stages], warm_up, plan.live), []
    forecaster, usual = _taught(lanes, grid.names, stages, plan), rounds_along(grid.times_us, grid.period_us, believed)
    for who, history in lanes.histories(believed):
        forecaster.recall(who, history)
    for step, turn in enumerate(lanes):
        if step % _STEPS_PER_NOTE == 0:
            log.info("filling: step %d of %d", step + 1, lanes.steps)
        rows, tables = turn.rows.repeat(lanes.width), map(turn.read, (grid.values, believed, usual))
        parts.append(lanes.own(turn, eventful(forecaster.step(lanes.everyone, turn.beat, rows, *tables))))
    return parts


def _taught(lanes: Lanes, names: list[str], stages: Sequence[_Stage], plan: Plan) -> Forecaster:
    forecaster = Forecaster(plan.general_lstm, len(lanes.everyone))
    everyone = [f"{lane} {name}" for lane in range(len(lanes.stretch_of)) for name in names]
    for number, (_, model) in enumerate(stages):
        own = np.flatnonzero(lanes.stretch_of == number)
        copies = Lessons.joined([model.lessons] * len(own))
        copies = replace(copies, names=[f"{lane} {name}" for lane in own for name in model.lessons.names])
        teach(forecaster, [replace(model, lessons=copies)], everyone)
    return forecaster
