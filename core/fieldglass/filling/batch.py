"""Runs the engine over whole grids, as `fill` does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import faults, gaps
from fieldglass.filling.grid import Grid
from fieldglass.filling.lanes import Lanes, Stage
from fieldglass.filling.site_model import SiteModel
from fieldglass.filling.steps import STEP
from fieldglass.learning.teacher import FEWEST_READINGS, learn
from fieldglass.models.runner import Runner
from fieldglass.readings.records import joined

Trainer = Callable[[Sequence[Grid], Runner], SiteModel]
"""Trains LSTMs as well as ridges. It lives with the `train` extra."""

_FEWEST_FOR_LSTMS = 1000
_FIRST_LESSON, _GROWTH_BETWEEN_LESSONS = 3 * FEWEST_READINGS // 2, 4


@dataclass(frozen=True)
class Plan:
    live: bool = False
    train_until_us: int | None = None
    max_gap: int = 1000
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    model: SiteModel | None = None
    trainer: Trainer | None = None
    judge: Runner | None = None


def fill_grid(grid: Grid, plan: Plan, general_lstm: Runner) -> Array:
    """The latest fill of each missed reading, and the flags. A record's series is a column, and its time a row."""
    ranges, stages, parts = faults.ranges_of(grid.names, plan.ranges), [], []
    for rows, known in _timetable(grid, plan):
        model = _learnt(grid.rows(slice(known)).within(ranges), general_lstm, plan.trainer) if known else plan.model
        stages.append(Stage(rows, model))
    sharing = 1 + sum(not (stage.model and stage.model.lstms) for stage in stages)  # an engine runs one set of LSTMs
    for together in (stages[:sharing], *([stage] for stage in stages[sharing:])):
        lanes = Lanes(grid, together, plan.max_gap, plan.live)
        parts.append(lanes.run(engine := lanes.engine(general_lstm, plan.judge, ranges)))

    steps = joined(parts, STEP)
    steps = steps.take(np.lexsort((steps["time"], steps["series"])))
    fills = [gaps.live_fills(steps, plan.max_gap)]
    if not plan.live:
        fills.insert(0, gaps.revised_fills(steps, engine.learnt, plan.max_gap))
    latest = joined(fills)
    latest = latest[np.unique(latest["time"] * len(grid.names) + latest["series"], return_index=True)[1]]
    return joined([latest, gaps.flags(steps)])


def _timetable(grid: Grid, plan: Plan) -> list[tuple[range, int]]:
    """The rows that each model serves, and how many it learns from. Live, those must have gone by."""
    rows = len(grid.values)
    until = rows if plan.train_until_us is None else int((grid.times_us <= plan.train_until_us).sum())
    if plan.model or not plan.live:
        return [(range(rows), 0 if plan.model else until)]
    growing = [_FIRST_LESSON * _GROWTH_BETWEEN_LESSONS**power for power in range(12)]
    lessons = [row for row in (growing if plan.train_until_us is None else [until]) if 0 < row < rows]
    return [(range(start, stop), start) for start, stop in pairwise([0, *lessons, rows])]


def _learnt(grid: Grid, general_lstm: Runner, trainer: Trainer | None) -> SiteModel:
    if trainer and grid.readings.max() >= _FEWEST_FOR_LSTMS:
        return trainer([grid], general_lstm)
    return SiteModel(learn([grid], general_lstm))
