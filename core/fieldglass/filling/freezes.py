"""Finds a sensor that is stuck: it repeats for longer than it ever does, or sleeps on when its daily round wakes."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.columns import Columns
from fieldglass.filling.faults import SETTLING
from fieldglass.times import DAY

_FEWEST_REPEATS, _REPEATS_MARGIN, _COARSE, _RESTING_MARGIN = 6, 0.7, 40, 8
_KNOWS_ITS_RUNS, _KNOWS_ITS_ROUND, _KNOWS_ITS_ROUND_US = 10 * SETTLING, 1500, 14 * DAY
_ON_ITS_ROUND, _OFF_ITS_ROUND, _LEAST_OVERSLEPT = 0.002, 0.02, 0.3  # in shares of its range
_OVERSLEPT_MARGIN, _OVERSLEPT_FADING, _REPEATS_FADING = 3, 0.9998, 0.99975


def find(watch: Columns, values: Array, off_round: Array, is_at_an_end: Array, seen: Array, period_us: Array) -> Array:
    """It counts repeats, so call it once a step. `is_at_an_end` is of the previous reading."""
    spoke, repeats = values == values, values == watch["previous"]
    is_at_an_end = is_at_an_end | (watch["previous"] == watch["resting"])  # which holds after a fault moves the end
    allowed = _allowed_repeats(watch, np.flatnonzero(spoke & ~repeats & (watch["repeats"] > 0)), is_at_an_end, seen)
    knows_round = (seen > _KNOWS_ITS_ROUND) & (seen * period_us > _KNOWS_ITS_ROUND_US)
    is_stuck = np.zeros(len(values), bool)
    if len(resting := np.flatnonzero(spoke & (repeats & is_at_an_end | (watch["overslept"] > 0)))):
        is_stuck[resting] = _oversleeps(watch, resting, repeats[resting], off_round[resting], knows_round[resting])
    watch["usual_overslept"] *= _OVERSLEPT_FADING
    watch["repeats"] = np.where(spoke, repeats * (watch["repeats"] + 1), watch["repeats"])
    watch["previous"] = np.where(spoke, values, watch["previous"])
    is_stuck |= repeats & (watch["repeats"] > allowed) & (seen > SETTLING + watch["repeats"])
    return np.asarray(is_stuck & (watch["lasting_miss"] > 0))


def _allowed_repeats(watch: Columns, ended: Array, is_at_an_end: Array, seen: Array) -> Array:
    """Learns from the runs that have `ended`, too."""
    usual = watch["usual_repeats"]
    allowed = _FEWEST_REPEATS * (1 + np.sqrt(np.minimum(usual[:, 0] / 4, 1)))  # twice that, if it repeats at all often
    margin = _REPEATS_MARGIN + usual[:, 0] / _COARSE  # the longer a coarse sensor's runs, the more they vary
    allowed += np.maximum(margin * usual[:, 0], is_at_an_end * _RESTING_MARGIN * usual[:, 1])
    if len(ended):
        # A habit must come to pass for normal, and a fault must not: so a flagged run raises the bar only a little.
        place, run = (ended, is_at_an_end[ended].astype(int)), watch["repeats"][ended]
        is_habit = (run <= allowed[ended]) | is_at_an_end[ended] | (seen[ended] < _KNOWS_ITS_RUNS)
        usual[place] = np.maximum(usual[place], np.where(is_habit, run, 1.2 * usual[place] + 0.5))
        rested = ended[is_at_an_end[ended] & (run >= usual[ended, 1] / 2)]
        watch["resting"][rested] = watch["previous"][rested]
    usual[:, 0] *= _REPEATS_FADING
    return np.asarray(allowed)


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
