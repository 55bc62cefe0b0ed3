"""Runs the engine along a grid. A step costs much the same for one sensor as for hundreds, so a long grid is cut
into lanes that step side by side. Each first warms up on the rows before its own, and so knows only the past.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.filling.engine import Engine
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import Beat, has_profile
from fieldglass.filling.site_model import SiteModel, teach
from fieldglass.filling.steps import STEP, eventful
from fieldglass.models.runner import Runner
from fieldglass.readings.records import joined
from fieldglass.times import DAY

log = logging.getLogger(__name__)

_LEAST_WARM_UP = 4000
_NARROW = 75  # sensors; the more there are, the more a warm-up costs, and so the longer each lane
_STEPS_PER_NOTE = 2000


class Stage(NamedTuple):
    """Rows of a grid, and the model that serves them."""

    rows: range
    model: SiteModel | None


class Lanes:
    """At most one of the stages may have LSTMs. Live, where a lane ends must not depend on how many rows follow."""

    def __init__(self, grid: Grid, stages: Sequence[Stage], longest_gap: int, is_live: bool) -> None:
        week = 7 * DAY // grid.period_us if has_profile(grid.period_us) else 0
        warm_up = max(_LEAST_WARM_UP, week, 2 * longest_gap)
        span = warm_up * max(len(grid.names) // _NARROW, 1)
        cuts = (_cut(stage.rows, warm_up, span, is_live) for stage in stages)
        lanes = [(number, own.start, own.stop) for number, cut in enumerate(cuts) for own in cut]
        self._grid, self._stages = grid, stages
        self._stage_of, self._own_starts, self._stops = np.transpose(lanes)
        self._starts = np.maximum(self._own_starts - warm_up, 0)

    def engine(self, general_lstm: Runner, judge: Runner | None, ranges: Array) -> Engine:
        """With each sensor once for each lane. The first lane's are numbered as the grid's columns."""
        engine = Engine(general_lstm, len(self._starts) * len(ranges), judge)
        engine.sensors["watch"]["range"] = np.tile(ranges, (len(self._starts), 1))
        in_range = self._grid.within(ranges).values
        for lane, start in enumerate(self._starts):  # a warm-up in winter would make the summer's heat seem strange
            familiar.recall(engine.sensors["case"]["chart"]["familiar"], lane * len(ranges), in_range[:start])
        names = [f"{lane} {name}" for lane in range(len(self._starts)) for name in self._grid.names]
        for number, (_, model) in enumerate(self._stages):
            if model:
                lanes = np.flatnonzero(self._stage_of == number)
                copies = Lessons.joined([model.lessons] * len(lanes))
                copies = replace(copies, names=[f"{lane} {name}" for lane in lanes for name in model.lessons.names])
                teach(engine, [replace(model, lessons=copies)], names)
        return engine

    def run(self, engine: Engine) -> Array:
        """The eventful steps. A step's series is a column, and its time a row."""
        grid, width, who, parts = self._grid, len(self._grid.names), np.arange(len(engine)), []
        period_us, length = np.array([grid.period_us]), (self._stops - self._starts).max()
        for step in range(length):
            if step % _STEPS_PER_NOTE == 0:
                log.info("filling: step %d of %d", step + 1, length)
            rows = self._starts + step
            beat = Beat(grid.times_us.take(rows, mode="clip").repeat(width), period_us)
            values = grid.values.take(rows, axis=0, mode="clip").ravel()
            parts.append(eventful(engine.step(who, beat, rows.repeat(width), values)))
        steps = joined(parts, STEP)
        lane = steps["series"] // width
        steps = steps[(self._own_starts[lane] <= steps["time"]) & (steps["time"] < self._stops[lane])]
        steps["series"] %= width
        return np.asarray(steps)


def _cut(rows: range, warm_up: int, span: int, is_live: bool) -> list[range]:
    """Rows with too few before them for a warm-up all go to the first lane, which has then no need of one."""
    first = max(rows.start, warm_up)
    if not is_live and (shared_out := rows.stop - first) > 0:
        span = math.ceil(shared_out / math.ceil(shared_out / span))
    return list(starmap(range, pairwise([rows.start, *range(first + span, rows.stop, span), rows.stop])))
