"""Keeps trying each sensor's ridge on gaps that did not happen, and reins it in while the last value does better.

A model that was learnt in a sunny week would else go on drawing sunny days through the snow.
"""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import lessons
from fieldglass.filling.clues import SURROUNDINGS, Clues, zero_where_unknown
from fieldglass.filling.columns import Columns

STANDING = np.dtype(
    [
        ("is_on_trial", "?"),
        ("last", "f4"),  # the level before the made-up gap
        ("offsets", "f4", 2),  # the part of the forecast that was settled then: with neighbours, and alone
        ("last_miss", "f4"),  # fading means, at the end of such gaps
        ("misses", "f4", 2),
        ("doubts", "f4", 2),  # the share of a long gap's forecast that is left out
    ]
)
TRIAL_STEPS = 24
_MEMORY, _BENEFIT_OF_THE_DOUBT, _FAIR_AND_FAILING = 12, 0.1, (0.95, 1.25)


def try_out(standing: Columns, who: Array, ridge: Array, gap_miss: Array, clues: Clues, levels: Array) -> None:
    """Ends one made-up gap and begins the next. `ridge` and `gap_miss` are of `who` alone."""
    weights = ridge[:, -2:]  # those of the oldest gaps
    base, level = clues.base[who, None], levels[who, None]
    surroundings, terms = zero_where_unknown(clues.surroundings[who]), clues.terms[who]
    news = np.einsum("swt,st->sw", weights[..., :SURROUNDINGS], surroundings)
    forecast = (standing["offsets"][who] + news).clip(*(base + clues.room[who]).T[..., None])
    rate = standing["is_on_trial"][who, None] / _MEMORY
    misses, last_miss = standing["misses"][who], standing["last_miss"][who, None]
    misses += rate * (np.abs(level - forecast) - misses)
    last_miss += rate * (np.abs(level - standing["last"][who, None]) - last_miss)
    shares = misses / (last_miss + _BENEFIT_OF_THE_DOUBT * gap_miss[:, None] + 1e-30)
    standing["misses"][who], standing["last_miss"][who] = misses, last_miss[:, 0]
    standing["doubts"][who] = np.interp(shares, _FAIR_AND_FAILING, (0, 1))

    terms[:, -1] *= TRIAL_STEPS  # the trend, carried on to the gap's end
    standing["offsets"][who] = base + np.einsum("swt,st->sw", weights, terms) - news
    standing["last"][who], standing["is_on_trial"][who] = base[:, 0], True


def trust(standing: Columns, situation: Array, age: Array) -> Array:
    """What the forecast change is multiplied by."""
    in_company, alone = standing["doubts"].T
    return np.asarray(1 - np.where(lessons.is_alone(situation), alone, in_company) * lessons.depth(age))


def start_anew(standing: Columns, who: Array) -> None:
    for column in standing.values():
        column[who] = 0
