"""How often each sensor reports, learnt from its recent intervals."""

import numpy as np

from fieldglass.arrays import Array

INTERVALS_KEPT = 9
_FEWEST_INTERVALS = 4
_JITTER, _REGULAR_SHARE = 0.2, 0.75
_SHORTEST_PERIOD_S = 0.05  # anything faster is a backlog being drained


def period_s(intervals_s: Array, so_far_s: Array) -> Array:
    """From (sensor, interval), with 0 where there is none yet. Gives 0 for a sensor that reports only on change.

    A period is taken up when most intervals match it, and kept while most are whole multiples of it.
    """
    known = np.count_nonzero(intervals_s, axis=1)
    median = np.sort(intervals_s, axis=1)[np.arange(len(known)), INTERVALS_KEPT - 1 - known // 2]

    def mostly_on_beat(period: Array, most_beats: float) -> Array:
        beats = intervals_s / np.maximum(period, _SHORTEST_PERIOD_S)[:, None]
        on_beat = np.abs(beats - np.rint(beats).clip(1, most_beats)) < _JITTER
        return np.asarray((period >= _SHORTEST_PERIOD_S) & (on_beat.sum(1) >= _REGULAR_SHARE * known))

    kept = np.where(mostly_on_beat(so_far_s, np.inf), so_far_s, 0)
    return np.where((known >= _FEWEST_INTERVALS) & mostly_on_beat(median, 1), median, kept)
