"""How often each sensor reports, learnt from its recent intervals."""

import numpy as np

from fieldglass.arrays import Array

INTERVALS_KEPT = 9
_FEWEST_INTERVALS = 4
_JITTER, _REGULAR_SHARE = 0.2, 0.75
_SHORTEST_PERIOD_S = 0.05  # anything faster is a backlog being drained


def period_s(intervals_s: Array) -> Array:
    """From (sensor, interval), with 0 where there is none yet. Gives 0 for a sensor that reports only on change."""
    known = np.count_nonzero(intervals_s, axis=1)
    middle = INTERVALS_KEPT - 1 - known // 2
    period = np.sort(intervals_s, axis=1)[np.arange(len(known)), middle]
    beats = intervals_s / np.maximum(period, _SHORTEST_PERIOD_S)[:, None]
    on_beat = np.abs(beats - np.maximum(np.rint(beats), 1)) < _JITTER
    is_regular = (known >= _FEWEST_INTERVALS) & (on_beat.sum(1) >= _REGULAR_SHARE * known)
    return np.where(is_regular & (period >= _SHORTEST_PERIOD_S), period, 0)
