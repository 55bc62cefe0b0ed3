"""The rules for calling a reading out of range, stuck or a spike. Each leans on what is normal for that very sensor."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.readings.records import Fault

WATCH = np.dtype(
    [
        ("range", "f8", 2),
        ("previous", "f8"),
        ("repeats", "f4"),
        ("usual_repeats", "f4", 2),  # in the middle of its range, and at either end, where many sensors rest
        ("resting", "f8"),
        ("leap", "f8"),  # of a reading that waits to be judged
        ("peak", "f8"),
        ("peak_us", "i8"),
        ("recent_miss", "f8"),
        ("lasting_miss", "f8"),
        ("usual_shift", "f8"),
        ("offsets", "f8", 3),  # from what the neighbours imply, as a quick and a slow average; and from its usual level
        ("offsets_seen", "f4"),
        ("drifting", "f4"),
        ("familiar", familiar.FAMILIAR),
    ]
)
WIDEST_RANGE = -1e15, 1e15

SETTLING = 48
_LEAP_IN_RECENT_MISSES, _LEAP_IN_LASTING_MISSES = 10, 14
_MODEST_LEAP, _LEAP_AGE, _BACK_WITHIN = 2, 96, 0.4
_FEWEST_REPEATS, _REPEATS_MARGIN, _RESTING_MARGIN = 6, 1.2, 8
_HABIT_FADING = 0.9995
RECENT, _LASTING = 30, 2000


def ranges_of(names: Sequence[str], patterns: Mapping[str, tuple[float, float]]) -> Array:
    """The range of the first pattern that each name matches, in any letter case."""

    def matching(name: str) -> Iterator[tuple[float, float]]:
        return (bounds for pattern, bounds in patterns.items() if fnmatchcase(name.casefold(), pattern.casefold()))

    return np.reshape([next(matching(name), WIDEST_RANGE) for name in names], (-1, 2)).clip(*WIDEST_RANGE)


def screen(watch: Array, values: Array, is_at_an_end: Array, seen: Array) -> Array:
    """The faults that need no forecast. It counts repeats, so call it once a step."""
    spoke, repeats, usual = values == values, values == watch["previous"], watch["usual_repeats"]
    is_at_an_end = is_at_an_end | (watch["previous"] == watch["resting"])  # which holds after a fault moves the end
    allowed = _FEWEST_REPEATS * (1 + np.sqrt(np.minimum(usual[:, 0] / 4, 1)))  # twice that, if it repeats at all often
    allowed += np.maximum(_REPEATS_MARGIN * usual[:, 0], is_at_an_end * _RESTING_MARGIN * usual[:, 1])
    if len(ended := np.flatnonzero(spoke & ~repeats & (watch["repeats"] > 0))):
        # A habit must come to pass for normal, and a fault must not: so a flagged run raises the bar only a little.
        place, run = (ended, is_at_an_end[ended].astype(int)), watch["repeats"][ended]
        is_habit = (run <= allowed[ended]) | is_at_an_end[ended] | (seen[ended] < 10 * SETTLING)
        usual[place] = np.maximum(usual[place], np.where(is_habit, run, 1.2 * usual[place] + 0.5))
        rested = ended[is_at_an_end[ended] & (run >= usual[ended, 1] / 2)]
        watch["resting"][rested] = watch["previous"][rested]
    usual[:, 0] *= _HABIT_FADING
    watch["repeats"] = np.where(spoke, repeats * (watch["repeats"] + 1), watch["repeats"])
    watch["previous"] = np.where(spoke, values, watch["previous"])

    is_stuck = repeats & (watch["repeats"] > allowed) & (seen > SETTLING + watch["repeats"])
    is_stuck &= watch["lasting_miss"] > 0
    is_outside = (values < watch["range"][:, 0]) | (values > watch["range"][:, 1])
    return np.where(is_outside, Fault.OUT_OF_RANGE, is_stuck * Fault.STUCK)


def leap_in_limits(watch: Array, steps: Array, miss: Array, seen: Array, least: Array) -> Array:
    """Over 1 for a reading far from both its forecast and the last one. Only the next tells a spike from a shift."""
    limit = np.maximum(_LEAP_IN_RECENT_MISSES * watch["recent_miss"], _LEAP_IN_LASTING_MISSES * watch["lasting_miss"])
    limit = np.maximum(limit, least) * np.sqrt(np.minimum(steps["age"], _LEAP_AGE)) + 1e-30
    before, after = familiar.strangeness(watch["familiar"], np.array([steps["base"], steps["value"]]))
    size = np.minimum(np.abs(miss), np.abs(steps["value"] - steps["base"])) * familiar.doubt(after - before)
    return np.asarray(size / limit * ((watch["leap"] == 0) & (seen > SETTLING)))


def settle_leaps(watch: Array, steps: Array, sizes: Array) -> Array:
    """Judges the leaps that these readings follow, and notes the new ones. Returns those to leave out meanwhile.

    A modest leap, or one like the true shifts that the sensor has made, is believed until it proves false.
    """
    watch["usual_shift"] *= _HABIT_FADING
    followed, leaps = np.flatnonzero((watch["leap"] != 0) & (steps["value"] == steps["value"])), sizes > 1
    if len(followed) or leaps.any():
        leap, peak = watch["leap"][followed], watch["peak"][followed]
        is_spike = np.abs(steps["value"][followed] - (peak - leap)) < _BACK_WITHIN * np.abs(leap)
        spikes, shifts = followed[is_spike], followed[~is_spike]
        steps["spike"][spikes], steps["spike_us"][spikes] = watch["peak"][spikes], watch["peak_us"][spikes]
        watch["usual_shift"][shifts] = np.maximum(watch["usual_shift"][shifts], 1.5 * np.abs(leap[~is_spike]))
        drift = watch["offsets"][shifts, 0] - watch["offsets"][shifts, 1]
        ends_drift = np.abs(drift + leap[~is_spike]) < 0.8 * np.abs(leap[~is_spike])
        watch["offsets"][shifts, 0] -= drift
        watch["offsets_seen"][shifts[~ends_drift]] = watch["drifting"][shifts] = watch["leap"][followed] = 0
        watch["leap"][leaps] = (steps["value"] - steps["base"])[leaps]
        watch["peak"][leaps], watch["peak_us"][leaps] = steps["value"][leaps], steps["time"][leaps]
    return np.asarray((sizes > _MODEST_LEAP) & (np.abs(watch["leap"]) > watch["usual_shift"]))


def note_misses(watch: Array, miss: Array, counts: Array, seen: Array) -> None:
    size = np.where(counts, np.abs(miss), 0)
    watch["recent_miss"] += counts * (size - watch["recent_miss"]) / np.minimum(seen + 1, RECENT)
    watch["lasting_miss"] += counts * (size - watch["lasting_miss"]) / np.minimum(seen + 1, _LASTING)
