"""Learns what a sensor's neighbours and rounds say of its level. The history may hold faults, so the fit is robust."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import NEIGHBOURS, NOBODY, zero_where_unknown
from fieldglass.filling.moves import SLOW
from fieldglass.learning.averages import fading_mean
from fieldglass.learning.ridge import robust_ridge, thinned

_FEWEST_ROWS, _GOOD_COMPANY = 200, 0.75


def fit_levels(lessons: Array, values: Array, usual: Array) -> Array:
    """From (sensor, time) and (sensor, time, round), with NaN where unknown. The lessons name the neighbours.

    Returns how far each sensor usually strays from what they imply.
    """
    leads = np.array([*map(_lead, values), np.zeros(values.shape[1])], np.float32)
    slack = np.full(len(lessons), np.inf)
    for sensor, lesson in enumerate(lessons):
        own, theirs, are_real = leads[sensor], leads[lesson["neighbours"]], lesson["neighbours"] != NOBODY
        has_company = (theirs == theirs)[are_real].sum(axis=0) >= _GOOD_COMPANY * are_real.sum()
        if len(rows := thinned(np.flatnonzero((own == own) & has_company))) < _FEWEST_ROWS:
            continue
        terms = zero_where_unknown(np.vstack([theirs, *map(_lead, usual[sensor].T)])[:, rows])
        weights = robust_ridge(terms.T, own[rows], np.zeros(len(terms)))
        lesson["level_weights"], lesson["usual_weights"] = np.split(weights, [NEIGHBOURS])
        shares = np.abs(weights[:NEIGHBOURS]) * terms[:NEIGHBOURS].std(axis=1)
        lesson["level_shares"] = shares / (shares.sum() + 1e-30)
        slack[sensor] = np.abs(own[rows] - weights @ terms).mean()
    return slack


def _lead(levels: Array) -> Array:
    known = levels == levels
    levels = levels - levels[known.argmax()]
    return np.asarray(levels - fading_mean(levels, SLOW, known))
