"""Runs the engine over whole grids, as `fill` does."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import faults, gaps
from fieldglass.filling.engine import Engine
from fieldglass.filling.grid import Grid
from fieldglass.filling.site_model import SiteModel, teach
from fieldglass.filling.steps import eventful, in_series_order
from fieldglass.learning.teacher import FEWEST_READINGS, learn
from fieldglass.models.runner import Runner
from fieldglass.readings.records import joined

log = logging.getLogger(__name__)

Trainer = Callable[[Sequence[Grid], Runner], SiteModel]
"""Trains LSTMs as well as ridges. It lives with the `train` extra."""

_FEWEST_FOR_LSTMS = 1000
_GROWTH_BETWEEN_LESSONS = 4
_PROGRESS_NOTES = 5


@dataclass(frozen=True)
class Plan:
    live: bool = False
    train_until_us: int | None = None
    max_gap: int = 1000
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    model: SiteModel | None = None
    trainer: Trainer | None = None


def fill_grid(grid: Grid, plan: Plan, general_lstm: Runner) -> Array:
    """The latest fill of each missed reading, and the flags. A record's series is a column, and its time a row."""
    engine, who, lessons = Engine(general_lstm, len(grid.names)), np.arange(len(grid.names)), _timetable(grid, plan)
    engine.sensors["watch"]["range"] = ranges = faults.ranges_of(grid.names, plan.ranges)
    if plan.model:
        teach(engine, [plan.model], grid.names)
    steps, stride = [], max(len(grid.values) // _PROGRESS_NOTES, 2000)
    for row, (beat, values) in enumerate(zip(grid.beats, grid.values, strict=True)):
        if row in lessons:
            known = grid.rows(slice(lessons[row])).within(ranges)
            teach(engine, [_learnt(known, general_lstm, plan.trainer)], grid.names)
        if row % stride == 0:
            log.info("filling row %d of %d", row + 1, len(grid.values))
        steps.append(eventful(engine.step(who, beat, np.array([row]), values)))

    ordered = in_series_order(steps)
    fills = [gaps.live_fills(ordered, plan.max_gap)]
    if not plan.live:
        fills.insert(0, gaps.revised_fills(ordered, engine.learnt, plan.max_gap))
    latest = joined(fills)
    latest = latest[np.unique(latest["time"] * len(who) + latest["series"], return_index=True)[1]]
    return joined([latest, gaps.flags(ordered)])


def _timetable(grid: Grid, plan: Plan) -> dict[int, int]:
    """Before which rows to learn, and from how many. Live, a lesson may come only of rows that have gone by."""
    until = len(grid.values) if plan.train_until_us is None else int((grid.times_us <= plan.train_until_us).sum())
    if plan.model:
        return {}
    if not plan.live:
        return {0: until}
    if plan.train_until_us is not None:
        return {until: until}
    rows = (3 * FEWEST_READINGS // 2 * _GROWTH_BETWEEN_LESSONS**power for power in range(12))
    return {row: row for row in rows if row < until}


def _learnt(grid: Grid, general_lstm: Runner, trainer: Trainer | None) -> SiteModel:
    if trainer and (grid.values == grid.values).sum(axis=0).max() >= _FEWEST_FOR_LSTMS:
        return trainer([grid], general_lstm)
    return SiteModel(learn([grid], general_lstm))
