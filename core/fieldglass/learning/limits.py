"""Learns what a sensor's faults are judged against. The history may hold faults itself, so no fit trusts extremes."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import LEVELS, NEIGHBOURS, NOBODY, USUAL
from fieldglass.filling.course import SLOW
from fieldglass.learning.averages import fading_mean
from fieldglass.learning.practice import Practice
from fieldglass.learning.ridge import robust_ridge

_UNCOMMON_LEAP = 0.995
_GOOD_COMPANY, _FEWEST_IN_COMPANY = 0.85, 200


def spike_limit(practice: Practice, miss: Array) -> float:
    leaps = np.minimum(miss, np.abs(practice.change))[practice.given & (miss == miss) & (practice.clues.age == 1)]
    return float(np.quantile(leaps, _UNCOMMON_LEAP)) if len(leaps) else 0


def fit_level(lesson: Array, practice: Practice, has_daily_round: Array) -> None:
    """Writes how the sensor's level follows its neighbours' and its own round."""
    clues, usual = practice.clues, practice.clues.surroundings[..., USUAL]
    usual = usual if has_daily_round else np.zeros_like(usual)
    has_company = (clues.support > _GOOD_COMPANY) | (lesson["neighbours"] == NOBODY).all()
    has_company &= practice.given & np.isfinite(practice.change + usual[..., 0])
    times = np.flatnonzero(has_company.any(axis=0))
    if len(times) < _FEWEST_IN_COMPANY:
        return
    place = has_company.argmax(axis=0)[times], times
    levels = np.vstack([clues.surroundings[place].T[LEVELS], usual[place].T, (clues.base + practice.change)[place]])
    leads = levels - fading_mean(levels, SLOW)
    weights = robust_ridge(leads[:-1].T, leads[-1], np.zeros(len(leads) - 1))
    lesson["level_weights"], lesson["usual_weights"] = np.split(weights, [NEIGHBOURS])
    shares = np.abs(weights[:NEIGHBOURS]) * leads[:NEIGHBOURS].std(axis=1)
    lesson["level_shares"] = shares / (shares.sum() + 1e-30)
