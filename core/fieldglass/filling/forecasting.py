"""Runs the forecaster along a whole grid."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.forecaster import Forecaster
from fieldglass.filling.grid import Grid
from fieldglass.filling.lanes import Lanes
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import rounds_along
from fieldglass.filling.site_model import SiteModel, teach
from fieldglass.filling.steps import STEP, eventful
from fieldglass.models.runner import Runner
from fieldglass.readings.records import joined

log = logging.getLogger(__name__)

_LEAST_WARM_UP, _BEFORE_A_GAP, _STEPS_PER_NOTE = 1200, 200, 2000


class Stage(NamedTuple):
    """Rows of a grid, and the model that serves them."""

    rows: range
    model: SiteModel


def forecast(
    grid: Grid, believed: Array, stages: Sequence[Stage], general_lstm: Runner, longest_gap: int, is_live: bool
) -> Array:
    """The eventful steps, in order of series and time. A step's series is a column, and its time a row."""
    warm_up, parts = max(_LEAST_WARM_UP, longest_gap + _BEFORE_A_GAP), []
    tables = grid.values, believed, rounds_along(grid.times_us, grid.period_us, believed)
    sharing = 1 + sum(not stage.model.lstms for stage in stages)  # a forecaster runs one set of LSTMs
    for together in (stages[:sharing], *([stage] for stage in stages[sharing:])):
        lanes = Lanes(grid, [stage.rows for stage in together], warm_up, is_live)
        forecaster = _taught(lanes, grid.names, together, general_lstm)
        for who, history in lanes.histories(believed):
            forecaster.recall(who, history)
        for step, turn in enumerate(lanes):
            if step % _STEPS_PER_NOTE == 0:
                log.info("filling: step %d of %d", step + 1, lanes.steps)
            steps = forecaster.step(lanes.everyone, turn.beat, turn.rows.repeat(lanes.width), *map(turn.read, tables))
            parts.append(lanes.own(turn, eventful(steps)))
    steps = joined(parts, STEP)
    return steps.take(np.lexsort((steps["time"], steps["series"])))


def _taught(lanes: Lanes, names: list[str], stages: Sequence[Stage], general_lstm: Runner) -> Forecaster:
    forecaster = Forecaster(general_lstm, len(lanes.everyone))
    everyone = [f"{lane} {name}" for lane in range(len(lanes.stretch_of)) for name in names]
    for number, (_, model) in enumerate(stages):
        own = np.flatnonzero(lanes.stretch_of == number)
        copies = Lessons.joined([model.lessons] * len(own))
        copies = replace(copies, names=[f"{lane} {name}" for lane in own for name in model.lessons.names])
        teach(forecaster, [replace(model, lessons=copies)], everyone)
    return forecaster
