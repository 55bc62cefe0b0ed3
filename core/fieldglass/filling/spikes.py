"""Finds a reading that leaps away and is back with the next. If the next stays, it was a true shift."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.filling.columns import Columns
from fieldglass.filling.faults import SETTLING

_MODEST_LEAP, _LEAP_AGE, _BACK_WITHIN, _SHIFT_FADING = 2, 96, 0.4, 0.9995
RECENT, _LASTING = 30, 2000
_LEAP_IN_TYPICAL_MOVES, _SURE_LEAP_IN_MISSES = 9, 80


def leap_in_limits(watch: Columns, steps: Array, miss: Array, spread: Array, seen: Array, least: Array) -> Array:
    """Over 1 for a reading far from both its forecast and the last one. Only the next tells a spike from a shift."""
    lately = watch["recent_miss"] + 0.1 * watch["lasting_miss"]
    # Midway between its misses and its spread, one limit suits a jumpy sensor and a smooth one alike.
    limit = _LEAP_IN_TYPICAL_MOVES * np.sqrt(lately * np.maximum(spread, lately))
    limit = np.minimum(limit, _SURE_LEAP_IN_MISSES * np.maximum(lately, watch["lasting_miss"]))
    limit = np.maximum(limit, least) * np.sqrt(np.minimum(steps["age"], _LEAP_AGE)) + 1e-30
    before, after = familiar.strangeness(watch["familiar"], np.array([steps["base"], steps["value"]]))
    size = np.minimum(np.abs(miss), np.abs(steps["value"] - steps["base"])) * familiar.doubt(after - before)
    return np.asarray(size / limit * ((watch["leap"] == 0) & (seen > SETTLING)))


def settle_leaps(watch: Columns, steps: Array, sizes: Array) -> Array:
    """Judges the leaps that these readings follow, and notes the new ones. Returns those to leave out meanwhile.

    A modest leap, or one like the true shifts that the sensor has made, is believed until it proves false.
    """
    watch["usual_shift"] *= _SHIFT_FADING
    followed, leaps = np.flatnonzero((watch["leap"] != 0) & (steps["value"] == steps["value"])), sizes > 1
    if len(followed) or leaps.any():
        leap, peak = watch["leap"][followed], watch["peak"][followed]
        is_spike = np.abs(steps["value"][followed] - (peak - leap)) < _BACK_WITHIN * np.abs(leap)
        spikes, shifts = followed[is_spike], followed[~is_spike]
        steps["spike"][spikes], steps["spike_us"][spikes] = watch["peak"][spikes], watch["peak_us"][spikes]
        watch["usual_shift"][shifts] = np.maximum(watch["usual_shift"][shifts], 1.5 * np.abs(leap[~is_spike]))
        watch["leap"][followed] = 0
        watch["leap"][leaps] = (steps["value"] - steps["base"])[leaps]
        watch["peak"][leaps], watch["peak_us"][leaps] = steps["value"][leaps], steps["time"][leaps]
    return np.asarray((sizes > _MODEST_LEAP) & (np.abs(watch["leap"]) > watch["usual_shift"]))


def note_misses(watch: Columns, miss: Array, counts: Array, seen: Array) -> None:
    size = np.where(counts, np.abs(miss), 0)
    watch["recent_miss"] += counts * (size - watch["recent_miss"]) / np.minimum(seen + 1, RECENT)
    watch["lasting_miss"] += counts * (size - watch["lasting_miss"]) / np.minimum(seen + 1, _LASTING)
