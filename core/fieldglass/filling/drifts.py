"""Finds a sensor that moves away both from what its neighbours imply and from its own usual level."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.filling.clues import LEVELS, USUAL, Clues
from fieldglass.filling.faults import SETTLING

QUICK, SLOW = 6, 150
_SLIGHTEST, _QUICKEST = 0.04, 0.4
_LEAST_COMPANY, _LENIENCE_FOR_SILENCE = 0.3, 0.4
_MOTIVE_PER_SPAN, _FROZEN_REPEATS, _FROZEN_MOTIVE = 12, 3, 4
_FULL_LEANING, _CLEAR_LEAD = 0.25, 2
_STILL_DRIFTING, _LONGEST_DRIFT = 0.6, 48


class Straying(NamedTuple):
    size: Array
    """Over 1 for a drift. NaN where there is no reading, or too little company to tell."""
    suspicion: Array
    """A sensor and its neighbours see one and the same disagreement. This is greatest for the likeliest cause of it."""


def measure(watch: Array, lesson: Array, clues: Clues, values: Array) -> Straying:
    levels, usual = values - clues.origin, np.where(lesson["usual_weights"], clues.surroundings[:, USUAL], 0)
    offset = levels - _weighed(lesson["level_weights"], clues.surroundings[:, LEVELS])
    offset -= _weighed(lesson["usual_weights"], usual)
    company, unusual = _weighed(lesson["level_shares"], clues.heard), levels - usual[:, 0]
    counts = (offset == offset) & (company > _LEAST_COMPANY)
    span = watch["familiar"]["high"] - watch["familiar"]["low"]
    limit = np.maximum(lesson["drift_limit"], _SLIGHTEST * span) + 1e-30
    limit += _LENIENCE_FOR_SILENCE * (1 - company) * span  # a silent neighbour's level is only a guess
    quick, slow, slow_unusual = _averaged(watch, np.array([offset, offset, unusual]).T, counts, company, limit)

    unexplained, own = offset - slow, unusual - slow_unusual
    side = np.sign(unexplained)
    away = np.minimum(np.minimum(side * (quick - slow), side * own), side * unexplained)
    # A record that the neighbours share is not strange.
    strange = familiar.strangeness(watch["familiar"], np.array([values, values - (own - unexplained)])).min(axis=0)
    doubt = familiar.doubt(strange)
    motive = 1 + _MOTIVE_PER_SPAN * np.maximum(side * own, 0) * doubt / (span + 1e-30)
    motive[watch["repeats"] >= _FROZEN_REPEATS] = _FROZEN_MOTIVE
    size = (watch["offsets_seen"] > SETTLING) * away * doubt / limit
    return Straying(np.where(counts, size, np.nan), np.where(counts, motive * np.abs(unexplained) / limit, 0))


def settle(watch: Array, lesson: Array, straying: Straying, suspicion_of_neighbours: Array) -> Array:
    """Which are drifting. A sensor is blamed only when it is clearly more suspect than the neighbours it leans on."""
    drifts, leaning = straying.size, np.minimum(lesson["level_shares"] / _FULL_LEANING, 1)
    begins = (drifts > 1) & (straying.suspicion >= _CLEAR_LEAD * (leaning * suspicion_of_neighbours).max(axis=1))
    is_drifting = np.where(watch["drifting"], drifts > _STILL_DRIFTING, begins)
    watch["drifting"] = np.where(drifts == drifts, is_drifting * (watch["drifting"] + 1), watch["drifting"])
    has_lasted = watch["drifting"] >= _LONGEST_DRIFT  # and so becomes the new normal
    watch["offsets_seen"][has_lasted] = watch["drifting"][has_lasted] = 0
    return is_drifting


def _averaged(watch: Array, news: Array, counts: Array, company: Array, limit: Array) -> Array:
    """Moves the three averages on. The slow ones stand still during a drift, and nearly so without full company."""
    offsets, is_settled = watch["offsets"], watch["offsets_seen"] > SETTLING
    watch["offsets_seen"][counts & ~is_settled & (np.abs(news[:, 1] - offsets[:, 1]) > limit)] = 0  # not steady yet
    watch["offsets_seen"] += counts
    memories = np.minimum(np.maximum(watch["offsets_seen"], 1)[:, None], (QUICK, SLOW, SLOW))
    steps = np.where(counts[:, None], news - offsets, 0) / memories
    # One wild neighbour must make no drift now, nor leave a slow average behind that makes one later.
    largest = np.array([_QUICKEST * limit, np.where(is_settled, limit / SLOW, np.inf)]).T
    steps[:, :2] = np.minimum(np.maximum(steps[:, :2], -largest), largest)
    steps[:, 1:] *= np.where(is_settled, (watch["drifting"] == 0) * company**4, 1)[:, None]
    offsets += steps
    np.copyto(offsets[:, 0], offsets[:, 1], where=~is_settled)
    return offsets.T


def _weighed(weights: Array, terms: Array) -> Array:
    return np.asarray(np.einsum("sn,sn->s", weights, terms))
