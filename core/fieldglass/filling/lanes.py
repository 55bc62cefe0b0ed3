"""Runs the engine along a grid. A step costs much the same for one sensor as for hundreds, so a long grid is cut
into lanes that step side by side. Each first warms up on the rows before its own, and so knows only the past.
"""

import logging
import math
from dataclasses import replace

import numpy as np

from fieldglass.arrays import Array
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


class Lanes:
    """Over `rows` of a grid. Live, where one lane ends must not depend on how many rows follow."""

    def __init__(self, grid: Grid, rows: range, longest_gap: int, is_live: bool) -> None:
        week = 7 * DAY // grid.period_us if has_profile(grid.period_us) else 0
        warm_up = max(_LEAST_WARM_UP, week, 2 * longest_gap)
        span = warm_up * max(len(grid.names) // _NARROW, 1)
        first = max(rows.start - warm_up, 0)
        shared_out = max(rows.stop - warm_up - first, 1)
        if not is_live:
            span = math.ceil(shared_out / math.ceil(shared_out / span))
        self._starts = first + np.arange(0, shared_out, span)
        self._own_starts = np.append(rows.start, self._starts[1:] + warm_up)
        self._grid, self._stop, self._length = grid, rows.stop, min(warm_up + span, rows.stop - first)

    def engine(self, general_lstm: Runner, model: SiteModel | None, ranges: Array) -> Engine:
        """With each sensor once for each lane. The first lane's are numbered as the grid's columns."""
        lanes = range(len(self._starts))
        engine = Engine(general_lstm, len(lanes) * len(ranges))
        engine.sensors["watch"]["range"] = np.tile(ranges, (len(lanes), 1))
        if model:
            copies = Lessons.joined([model.lessons] * len(lanes))
            copies = replace(copies, names=[f"{lane} {name}" for lane in lanes for name in model.lessons.names])
            names = [f"{lane} {name}" for lane in lanes for name in self._grid.names]
            teach(engine, [replace(model, lessons=copies)], names)
        return engine

    def run(self, engine: Engine) -> Array:
        """The eventful steps. A step's series is a column, and its time a row."""
        grid, width, who, parts = self._grid, len(self._grid.names), np.arange(len(engine)), []
        period_us = np.array([grid.period_us])
        for step in range(self._length):
            if step % _STEPS_PER_NOTE == 0:
                log.info("filling: step %d of %d", step + 1, self._length)
            rows = self._starts + step
            beat = Beat(grid.times_us.take(rows, mode="clip").repeat(width), period_us)
            values = grid.values.take(rows, axis=0, mode="clip").ravel()
            parts.append(eventful(engine.step(who, beat, rows.repeat(width), values)))
        steps = joined(parts, STEP)
        steps = steps[(self._own_starts[steps["series"] // width] <= steps["time"]) & (steps["time"] < self._stop)]
        steps["series"] %= width
        return np.asarray(steps)
