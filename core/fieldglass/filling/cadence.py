"""How often each sensor reports, learnt from its recent intervals."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.times import SECOND

INTERVALS_KEPT = 9
_FEWEST_INTERVALS = 4
_JITTER, _REGULAR_SHARE = 0.2, 0.75
_SHORTEST_PERIOD_S = 0.05  # anything faster is a backlog being drained
_ROUND_PERIODS_S = np.outer((1, 60, 3600), (0.25, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 24, 30, 45)).ravel()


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


def nominal_us(period_s: Array, so_far_us: Array | int = 0) -> Array:
    """The round period that each is a measurement of, so that sensors of one kind step together. 0 stays 0."""
    nominal = np.where(np.abs(period_s * SECOND - so_far_us) < _JITTER / 2 * so_far_us, so_far_us, 0)
    if len(changed := np.flatnonzero((nominal == 0) & (period_s > 0))):
        exact = period_s[changed]
        nearest = _ROUND_PERIODS_S[np.abs(np.log(exact[:, None] / _ROUND_PERIODS_S)).argmin(axis=1)]
        unit = 10 ** np.floor(np.log10(exact)) / 2
        rounded = np.where(np.abs(exact / nearest - 1) < _JITTER / 2, nearest, np.rint(exact / unit) * unit)
        nominal[changed] = np.maximum(np.rint(rounded * SECOND), 1)
    return nominal


def nominal_of(intervals_s: Array) -> int:
    """The nominal period that a live filler would hold at the end of these intervals."""
    period, nominal = np.zeros(1), np.zeros(1, np.int64)
    for recent in intervals_s[len(intervals_s) % INTERVALS_KEPT :].reshape(-1, 1, INTERVALS_KEPT)[-8:]:
        period = period_s(recent, period)
        nominal = nominal_us(period, nominal)
    return int(nominal[0])


def beat_of(time_us: Array, period_us: Array | int) -> Array:
    """The nearest whole multiple of the period."""
    return np.asarray((time_us + period_us // 2) // period_us * period_us)
