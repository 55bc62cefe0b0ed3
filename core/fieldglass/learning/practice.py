"""Runs the forecaster over copies of a table with made-up gaps, to see what it would have known in each."""

from dataclasses import dataclass, replace

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import LONGEST_AGE, Clues
from fieldglass.filling.forecaster import Forecaster
from fieldglass.filling.grid import Grid
from fieldglass.filling.lanes import Lanes
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import rounds_along
from fieldglass.models.runner import Runner

FEWEST_COPIES, _MOST_COPIES = 3, 12
_OUTAGE_STEPS = (10, 52)
_SILENT, _UNHEARD = 0.08, 0.25
_SETTLING, _WARM_UP = 24, 300


@dataclass(frozen=True)
class Practice:
    """Arrays are (sensor, copy, time, ...)."""

    clues: Clues
    given: Array
    """False within a gap, made up or real."""
    change: Array
    """What truly followed the last reading given, or NaN where that is unknown or of no use."""

    def of(self, sensor: int) -> "Practice":
        return Practice(self.clues.of(sensor), self.given[sensor], self.change[sensor])


def outages(rng: np.random.Generator, shape: tuple[int, ...], share: float) -> Array:
    """Along the first axis."""
    steps = np.arange(shape[0]).reshape(-1, *[1] * (len(shape) - 1))
    starts = rng.random(shape, np.float32) < share / np.mean(_OUTAGE_STEPS)
    return np.asarray(np.maximum.accumulate(starts * (steps + rng.integers(*_OUTAGE_STEPS, shape, np.int32))) > steps)


def practise(
    grid: Grid, blank: Lessons, general_lstm: Runner, rng: np.random.Generator, rows: int, for_lstms: bool
) -> Practice:
    """`blank` says only who each sensor's neighbours are."""
    steps, count = grid.values.shape
    copies = min(rows // steps, _MOST_COPIES)
    shape = steps, copies, count
    # A sensor needs many gaps to learn from, but would learn to distrust neighbours that were silent as often.
    silent = (
        outages(rng, shape, _SILENT) | (rng.random(shape, np.float32) < 0.05) | outages(rng, (steps, copies, 1), 0.04)
    )
    hidden = silent | outages(rng, shape, _UNHEARD)
    hidden[:_SETTLING] = silent[:_SETTLING] = False
    readings, overheard = (np.where(mask, np.nan, grid.values[:, None]) for mask in (hidden, silent))

    copied = replace(grid, names=grid.names * copies, values=readings.reshape(steps, -1))
    stacks = _clues_along(copied, overheard.reshape(steps, -1), blank, general_lstm, for_lstms)
    clues = Clues(*(stack.reshape(copies, count, *stack.shape[1:]).swapaxes(0, 1) for stack in stacks))

    given = (readings == readings).T
    last = np.maximum(np.arange(steps) - clues.age.astype(int), 0)
    truth = np.broadcast_to(grid.values.T[:, None], given.shape)
    change = (truth - np.take_along_axis(truth, last, axis=-1)).astype(np.float32)
    change[(clues.age > LONGEST_AGE) | (given.cumsum(axis=-1) <= _SETTLING)] = np.nan
    return Practice(clues, given, change)


def _clues_along(grid: Grid, overheard: Array, blank: Lessons, general_lstm: Runner, for_lstms: bool) -> list[Array]:
    """Each as (sensor, time, ...). The grid has the sensors of `blank` several times over."""
    lanes = Lanes(grid, [range(len(grid.values))], _WARM_UP)
    usual = rounds_along(grid.times_us, grid.period_us, grid.values)
    forecaster, stacks = Forecaster(general_lstm, len(lanes.everyone)), list[Array]()
    forecaster.teach(Lessons.joined([blank] * (len(lanes.everyone) // len(blank.names))), lanes.everyone)
    for who, history in lanes.histories(grid.values):
        forecaster.recall(who, history)
    for turn in lanes:
        found = forecaster.rehearse(turn.beat, *map(turn.read, (grid.values, overheard, usual)))
        found = found if for_lstms else found.for_ridges()
        stacks = stacks or [np.empty((*grid.values.T.shape, *clue.shape[1:]), np.float32) for clue in found]
        for stack, clue in zip(stacks, found, strict=True):
            turn.write(stack.swapaxes(0, 1), clue)
    return stacks
