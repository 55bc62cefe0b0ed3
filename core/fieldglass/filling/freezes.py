"""Signs that a sensor is stuck: it repeats for longer than it ever does, or sleeps on when its daily round wakes."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.filling.columns import Columns

RUNS = np.dtype(
    [
        ("repeats", "f4"),
        ("usual_repeats", "f4", 2),  # in the middle of its range, and at either end, where many sensors rest
        ("stillness", "f4"),  # the share of repeats among its last few readings, before this run of them
        ("repeating", "f4"),  # that share in the long run, and how often a run gets long
        ("lingering", "f4"),
        ("grain", "f4"),  # the smallest step of late
        ("resting", "f8"),
        ("overslept", "f4"),  # how far it has strayed from its daily round in this rest, all told
        ("usual_overslept", "f4"),
        ("waking", "f4"),  # the step that usually ends a long run
    ]
)
_REPEATS_FADING, _STILLNESS_FADING, _OVERSLEPT_FADING, _GRAIN_GROWTH = 0.9995, 0.95, 0.9998, 1.002
_HABIT_GROWTH, _HABIT_STEP, _MOSTLY_STILL, _KNOWS_ITS_RUNS = 1.15, 2, 0.93, 480
_ON_ITS_ROUND, _LEAST_OVERSLEPT = 0.002, 0.1  # in shares of its range
LONG_RUN, _SHARE_MEMORY, _WAKING_MEMORY = 12, 3000, 8


class Run(NamedTuple):
    """The one that this reading carries on, or ends."""

    is_at_an_end: Array
    is_where_it_has_rested: Array
    """Which still holds after a fault has moved the end."""
    repeats: Array
    ending_step: Array
    """0 while it goes on."""
    usual_ending: Array


def follow(runs: Columns, home: Columns, previous: Array, values: Array, spoke: Array, usual: Array) -> Run:
    """Counts repeats. `values` has the previous reading in place of a missed one."""
    rests, step = (familiar.is_at_an_end(home, previous), previous == runs["resting"]), np.abs(values - previous)
    changes, was_resting = step > 0, rests[0] | rests[1]
    run = Run(*rests, runs["repeats"] + (spoke & ~changes), step, runs["waking"].copy())
    if len(ended := np.flatnonzero(changes & (runs["repeats"] > 0))):
        _learn_runs(runs, ended, previous[ended], was_resting[ended], home["seen"][ended])
        if len(woken := ended[run.repeats[ended] >= LONG_RUN / 2]):
            _learn_waking(runs, woken, step[woken])
    # These fade with each change and not with time, or a habit of long runs would be gone before the next one.
    np.multiply(runs["stillness"], _STILLNESS_FADING, out=runs["stillness"], where=changes)
    np.multiply(in_the_middle := runs["usual_repeats"][:, 0], _REPEATS_FADING, out=in_the_middle, where=changes)
    grain = np.where(runs["grain"] > 0, runs["grain"] * _GRAIN_GROWTH, np.inf)
    np.copyto(runs["grain"], np.minimum(grain, step), where=changes)

    if len(who := np.flatnonzero(spoke & (~changes & was_resting | (runs["overslept"] > 0)))):
        _oversleep(runs, who, ~changes[who], np.abs(values[who] - usual[who]), home["high"][who] - home["low"][who])
    runs["usual_overslept"] *= _OVERSLEPT_FADING
    runs["repeats"] = ~changes * run.repeats
    rate = (spoke & ~was_resting) / np.minimum(home["seen"] + 1, _SHARE_MEMORY)
    runs["repeating"] += rate * (~changes - runs["repeating"])
    runs["lingering"] += rate * ((runs["repeats"] == LONG_RUN) - runs["lingering"])
    return run


def _learn_runs(runs: Columns, who: Array, held: Array, was_resting: Array, seen: Array) -> None:
    """A habit must come to pass for normal, and a fault must not: so most runs raise the bar only a little."""
    usual, place = runs["usual_repeats"], (who, was_resting.astype(int))
    run, stillness = runs["repeats"][who], runs["stillness"][who]
    is_habit = was_resting | (seen < _KNOWS_ITS_RUNS) | (stillness > _MOSTLY_STILL)
    raised = np.where(is_habit, run, np.minimum(run, _HABIT_GROWTH * usual[place] + _HABIT_STEP))
    usual[place] = np.maximum(usual[place], raised)
    rested = was_resting & (run >= usual[who, 1] / 2)
    runs["resting"][who[rested]] = held[rested]
    runs["stillness"][who] = 1 - (1 - stillness) * _STILLNESS_FADING**run


def _learn_waking(runs: Columns, who: Array, step: Array) -> None:
    """A geometric mean, on which the leap that ends a freeze leaves little trace."""
    usual = np.where(runs["waking"][who] > 0, runs["waking"][who], step)
    runs["waking"][who] = usual * (step / usual) ** (1 / _WAKING_MEMORY)


def _oversleep(runs: Columns, who: Array, still_rests: Array, off_round: Array, span: Array) -> None:
    """For those at rest, or just woken. Once a rest has met the sensor's round, all that it strays from it adds up."""
    so_far, usual = runs["overslept"][who], runs["usual_overslept"][who]
    habit = np.minimum(so_far, 2 * (usual + _LEAST_OVERSLEPT * span))
    runs["usual_overslept"][who] = np.maximum(usual, habit * ~still_rests)
    counts = still_rests & ((so_far > 0) | (off_round <= _ON_ITS_ROUND * span))
    runs["overslept"][who] = np.where(counts, so_far + np.fmax(off_round, 1e-30), 0)
