"""Keeps each sensor's ridge at work on a gap that did not happen, to learn how it fares in long gaps today.

Each made-up gap is filled twice: with the neighbours, and alone.
"""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import clues, lessons
from fieldglass.filling.clues import SURROUNDINGS, Clues
from fieldglass.filling.columns import Columns
from fieldglass.filling.profiles import Beat

_STEPS = 17  # a prime, so that gaps end at every hour in turn; and not a day, after which the last value does too well
AGE = _STEPS + 1
SITUATIONS = lessons.situation_of(AGE, support=np.array([1, 0]))
TRIAL = np.dtype(
    [
        ("is_open", "?"),
        ("last", "f4"),  # the level before the gap
        ("settled", "f4", 2),  # the part of the forecast that was known then
        ("reaches", "f4", 2),
    ]
)


class Outcome(NamedTuple):
    """Of the sensors whose gap has just ended. Changes are since its start."""

    who: Array
    change: Array
    forecasts: Array
    reaches: Array


def is_due(beat: Beat) -> Array:
    """By the clock, so that all the sensors of one period take their turn in the same step."""
    return np.asarray(beat.time_us // np.maximum(beat.period_us, 1) % _STEPS == 0)


def turn(trial: Columns, who: Array, ridge: Array, found: Clues, levels: Array, reaches: Array) -> Outcome:
    """Ends one gap and begins the next, unless the level is NaN. All but `trial` is of `who` alone."""
    news = np.einsum("swt,st->ws", ridge[..., :SURROUNDINGS], clues.zero_where_unknown(found.surroundings))
    last, has_ended = trial["last"][who], trial["is_open"][who] & (levels == levels)
    forecasts = found.base + lessons.within_room(trial["settled"][who].T + news - found.base, found)
    outcome = who, levels - last, (forecasts - last).T, trial["reaches"][who]

    trial["settled"][who] = (found.base + np.einsum("swt,st->ws", ridge, clues.aged(found.terms, AGE)) - news).T
    trial["is_open"][who], trial["last"][who], trial["reaches"][who] = levels == levels, found.base, reaches
    return Outcome(*(part[has_ended] for part in outcome))


def reaches_of(lesson: Columns, unrest: Array, recent_miss: Array) -> Array:
    expected = lessons.expected_miss(lesson, lessons.depth_of(AGE), unrest, recent_miss)
    return np.asarray(lesson["trial_reaches"] * expected[:, None])
