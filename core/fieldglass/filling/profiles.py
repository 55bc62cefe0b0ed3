"""What each sensor usually reads at this time of the day, and of the week."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.times import DAY, SECOND

_BINS, _CYCLES_US = np.array([96, 168]), np.array([DAY, 7 * DAY])
_SPANS_US, _FIRST_BINS = _CYCLES_US // _BINS, np.array([0, _BINS[0]])
_FADING = np.array([0.2, 0.3])
_SHORTEST_PERIOD_US = 30 * SECOND  # a faster sensor's longest gap is over before the day has moved on
_HARMONICS, _PHASES = 2 * np.pi / DAY * np.array([1, 1, 2, 2]), np.array([0, 0.5, 0, 0.5]) * np.pi


class Beat(NamedTuple):
    """When a step falls: one value for each sensor, or one for all. The period is 0 for reports on change."""

    time_us: Array
    period_us: Array

    @property
    def waves(self) -> Array:
        """The time of day as two harmonics."""
        return np.asarray(np.sin(((self.time_us % DAY)[:, None] * _HARMONICS + _PHASES).astype(np.float32)))

    @property
    def is_weekend(self) -> Array:
        return np.asarray((self.time_us // DAY + 3) % 7 >= 5)  # 1970 began on a Thursday


def has_profile(period_us: Array | int) -> Array:
    return np.asarray(period_us >= _SHORTEST_PERIOD_US)


class Profiles:
    def __init__(self, count: int = 0) -> None:
        self.table = np.zeros((count, _BINS.sum()), np.complex64)
        """By sensor and bin: a fading total, with its weight as the imaginary part, so that one lookup serves both."""

    def places(self, who: Array, beat: Beat) -> Array:
        """Of each sensor's bin of the day and of the week."""
        bins = beat.time_us[:, None] % _CYCLES_US // _SPANS_US + _FIRST_BINS
        return np.asarray(who[:, None] * self.table.shape[1] + bins)

    def usual(self, places: Array) -> Array:
        """NaN at a time of day that has not been seen."""
        bins = self.table.take(places)
        means = bins.real / np.where(bins.imag > 0, bins.imag, np.nan)
        return np.asarray(np.where(bins.imag > 0, means, means[:, :1]))

    def add(self, places: Array, beat: Beat, levels: Array) -> None:
        """A bin fades as much in a day however many readings fall into it."""
        counts = (levels == levels) & has_profile(beat.period_us)
        kept = 1 - _FADING * np.minimum(beat.period_us[:, None] / _SPANS_US, 1)
        bins = self.table.take(places)
        self.table.put(places, np.where(counts[:, None], kept * bins + (levels + 1j)[:, None], bins))
