"""What each sensor usually reads at this time of the day, and of the week: its two rounds."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array, lengthened
from fieldglass.times import DAY, SECOND

_BINS, _CYCLES_US = np.array([[96], [168]]), np.array([[DAY], [7 * DAY]])
_SPANS_US, _FIRST_BINS = _CYCLES_US // _BINS, np.array([[0], _BINS[0]])
_FADING = np.array([[0.2], [0.3]])
_SHORTEST_PERIOD_US = 30 * SECOND  # a faster sensor's longest gap is over before the day has moved on
_HARMONICS, _PHASES = np.array([[1, 1, 2, 2], [0, 0.25, 0, 0.25]])[..., None] * 2 * np.pi


class Beat(NamedTuple):
    """When a step falls: one value for each sensor, or one for all. The period is 0 for reports on change."""

    time_us: Array
    period_us: Array

    @property
    def waves(self) -> Array:
        """The time of day as two harmonics."""
        return np.asarray(np.sin((self.time_us % DAY / DAY * _HARMONICS + _PHASES).astype(np.float32)).T)

    @property
    def is_weekend(self) -> Array:
        return np.asarray((self.time_us // DAY + 3) % 7 >= 5)  # 1970 began on a Thursday


def has_profile(period_us: Array | int) -> Array:
    return np.asarray(period_us >= _SHORTEST_PERIOD_US)


class Profiles:
    def __init__(self) -> None:
        self.table = np.zeros((_BINS.sum(), 0), np.complex64)
        """By bin and sensor: a fading total, with its weight as the imaginary part, so that one lookup serves both."""
        self.origins = np.zeros(0)
        """The totals are counted from each sensor's first reading, so that they fit 32 bits."""

    def grow(self, count: int) -> None:
        self.table, self.origins = lengthened(self.table.T, count).T.copy(), lengthened(self.origins, count)
        self.origins[~self.table.any(axis=0)] = np.nan

    def places(self, who: Array, beat: Beat) -> Array:
        """Of each sensor's bins, as (round, sensor)."""
        return np.asarray(_bins_at(beat.time_us) * len(self.origins) + who)

    def usual(self, who: Array, places: Array) -> Array:
        """As (sensor, round), with NaN at a time of day that has not been seen."""
        return np.asarray((self.origins.take(who) + _means(self.table.take(places))).T)

    def add(self, who: Array, places: Array, beat: Beat, values: Array) -> None:
        origins = self.origins.take(who)
        self.origins[who] = origins = np.where(origins == origins, origins, values)
        levels = np.where(has_profile(beat.period_us), values - origins, np.nan)
        self.table.put(places, _added(self.table.take(places), _kept(beat.period_us), levels))


def rounds_along(times_us: Array, period_us: int, values: Array) -> Array:
    """What Profiles would find usual at each step of (time, sensor), as (time, sensor, round)."""
    origins = values[(values == values).argmax(axis=0), np.arange(values.shape[1])]
    levels, met = values - origins, np.zeros((len(_BINS), *values.shape), np.complex64)
    table = np.zeros((_BINS.sum(), values.shape[1]), np.complex64)
    for bins, kept, found in zip(_bins_at(times_us), _kept(period_us), met, strict=True):
        for rows in _in_turns(bins) if has_profile(period_us) else ():
            found[rows] = table[bins[rows]]
            table[bins[rows]] = _added(found[rows], kept, levels[rows])
    return np.asarray(origins + _means(met)).transpose(1, 2, 0)


def _in_turns(bins: Array) -> list[Array]:
    """The rows at which each bin is met for the first time, then those for the second, and so on."""
    rows = np.argsort(bins, kind="stable")
    turns = np.arange(len(rows)) - bins[rows].searchsorted(bins[rows])
    return np.split(rows[np.argsort(turns, kind="stable")], np.bincount(turns).cumsum()[:-1])


def _bins_at(time_us: Array) -> Array:
    return np.asarray(time_us // _SPANS_US % _BINS + _FIRST_BINS)


def _kept(period_us: Array | int) -> Array:
    """A bin fades as much in a day however many readings fall into it."""
    return np.asarray(1 - _FADING * np.minimum(period_us / _SPANS_US, 1), np.float32)


def _added(bins: Array, kept: Array, levels: Array) -> Array:
    return np.where(levels == levels, kept * bins + (levels.astype(np.float32) + 1j), bins)


def _means(bins: Array) -> Array:
    """The day's stands in for a week's that is not yet known."""
    is_known = bins.imag > 0
    means = bins.real / np.where(is_known, bins.imag, np.nan)
    return np.asarray(np.where(is_known, means, means[:1]))
