"""Finds a sensor that is stuck: it repeats for longer than it ever does, or sleeps on when its daily round wakes."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.columns import Columns
from fieldglass.filling.faults import SETTLING
from fieldglass.times import DAY

_REPEATS_MARGIN, _RESTING_MARGIN, _REPEATS_FADING, _STILLNESS_FADING = 3, 8, 0.9995, 0.95
_HABIT_GROWTH, _HABIT_STEP, _MOSTLY_STILL = 1.15, 2, 0.93
_KNOWS_ITS_RUNS, _KNOWS_ITS_ROUND, _KNOWS_ITS_ROUND_US = 10 * SETTLING, 1500, 14 * DAY
_ON_ITS_ROUND, _OFF_ITS_ROUND, _LEAST_OVERSLEPT = 0.002, 0.02, 0.3  # in shares of its range
_OVERSLEPT_MARGIN, _OVERSLEPT_FADING = 3, 0.9998


def find(watch: Columns, values: Array, off_round: Array, is_at_an_end: Array, seen: Array, period_us: Array) -> Array:
    """It counts repeats, so call it once a step. `is_at_an_end` is of the previous reading."""
    spoke, repeats = values == values, values == watch["previous"]
    is_at_an_end = is_at_an_end | (watch["previous"] == watch["resting"])  # which holds after a fault moves the end
    allowed, changes = _allowed_repeats(watch, is_at_an_end), spoke & ~repeats
    if len(ended := np.flatnonzero(changes & (watch["repeats"] > 0))):
        _learn_runs(watch, ended, is_at_an_end[ended], seen[ended])
    # These fade with each change and not with time, or a habit of long runs would be gone before the next one.
    watch["stillness"] *= np.where(changes, _STILLNESS_FADING, 1)
    watch["usual_repeats"][:, 0] *= np.where(changes, _REPEATS_FADING, 1)
    knows_round = (seen > _KNOWS_ITS_ROUND) & (seen * period_us > _KNOWS_ITS_ROUND_US)
    is_stuck = np.zeros(len(values), bool)
    if len(resting := np.flatnonzero(spoke & (repeats & is_at_an_end | (watch["overslept"] > 0)))):
        is_stuck[resting] = _oversleeps(watch, resting, repeats[resting], off_round[resting], knows_round[resting])
    watch["usual_overslept"] *= _OVERSLEPT_FADING
    watch["repeats"] = np.where(spoke, repeats * (watch["repeats"] + 1), watch["repeats"])
    watch["previous"] = np.where(spoke, values, watch["previous"])
    is_stuck |= repeats & (watch["repeats"] > allowed) & (seen > SETTLING + watch["repeats"])
    return np.asarray(is_stuck & (watch["lasting_miss"] > 0))


def _allowed_repeats(watch: Columns, is_at_an_end: Array) -> Array:
    """A coarse sensor that is settling may hold one value for hours. One that was lively a moment ago does not."""
    in_the_middle, at_rest = watch["usual_repeats"].T
    allowed = _REPEATS_MARGIN * ((4 + in_the_middle) / (1.05 - watch["stillness"])) ** 0.7
    allowed = np.maximum(allowed, 2 * watch["stillness"] * in_the_middle)  # for a set point, which holds for days
    return np.asarray(np.maximum(allowed, is_at_an_end * _RESTING_MARGIN * (at_rest + 1)))


def _learn_runs(watch: Columns, who: Array, was_resting: Array, seen: Array) -> None:
    """A habit must come to pass for normal, and a fault must not: so most runs raise the bar only a little."""
    usual, place = watch["usual_repeats"], (who, was_resting.astype(int))
    run, stillness = watch["repeats"][who], watch["stillness"][who]
    is_habit = was_resting | (seen < _KNOWS_ITS_RUNS) | (stillness > _MOSTLY_STILL)
    raised = np.where(is_habit, run, np.minimum(run, _HABIT_GROWTH * usual[place] + _HABIT_STEP))
    usual[place] = np.maximum(usual[place], raised)
    rested = who[was_resting & (run >= usual[who, 1] / 2)]
    watch["resting"][rested] = watch["previous"][rested]
    watch["stillness"][who] = 1 - (1 - stillness) * _STILLNESS_FADING**run


def _oversleeps(watch: Columns, who: Array, still_rests: Array, off_round: Array, knows_round: Array) -> Array:
    """For those at rest, or just woken. Once a rest has met the sensor's round, all that it strays from it adds up."""
    span = watch["familiar"]["high"][who] - watch["familiar"]["low"][who]
    so_far, usual = watch["overslept"][who], watch["usual_overslept"][who]
    allowed = _OVERSLEPT_MARGIN * usual + _LEAST_OVERSLEPT * span
    habit = np.where((so_far <= allowed) | ~knows_round, so_far, 0.75 * allowed)
    watch["usual_overslept"][who] = np.maximum(usual, habit * ~still_rests)
    counts = still_rests & ((so_far > 0) | (off_round <= _ON_ITS_ROUND * span))
    watch["overslept"][who] = so_far = np.where(counts, so_far + np.fmax(off_round, 1e-30), 0)
    return np.asarray((so_far > allowed) & (off_round > _OFF_ITS_ROUND * span) & knows_round)
