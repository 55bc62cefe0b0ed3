"""Holds each lesson to its record in service: forecasts that lose are reined in, and intervals kept at 90%.

A model that was learnt in a sunny week would else go on drawing sunny days through the snow.
"""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import lessons
from fieldglass.filling.columns import Columns
from fieldglass.filling.trials import Outcome

STANDING = np.dtype(
    [
        ("last_miss", "f4"),  # fading means, at the end of made-up gaps
        ("misses", "f4", 2),  # with neighbours, and alone
        ("doubts", "f4", 2),  # the share of a long gap's forecast that is left out
        ("step_stretch", "f4"),  # as logarithms
        ("gap_stretches", "f4", 2),
    ]
)
COVERAGE = 0.91  # of a forecast; revising a fill costs its interval a little
_MEMORY, _BENEFIT_OF_THE_DOUBT, _FAIR_AND_FAILING = 12, 0.1, (0.95, 1.25)
_STEP_RATE, _GAP_RATE, _MOST_STRETCH = 0.02, 0.22, 1.4


def trust(standing: Columns, situation: Array, depth: Array) -> Array:
    """What the forecast change is multiplied by."""
    return np.asarray(1 - _in(situation, standing["doubts"]) * depth)


def stretch(standing: Columns, situation: Array, depth: Array) -> Array:
    """What an interval's reach is multiplied by."""
    at_first, deep_in = standing["step_stretch"], _in(situation, standing["gap_stretches"])
    return np.asarray(np.exp(at_first + (deep_in - at_first) * depth))


def note_step(standing: Columns, miss: Array, reach: Array) -> None:
    """`miss` is NaN where there is no single step to judge."""
    standing["step_stretch"] = _stretched(standing["step_stretch"], _STEP_RATE * (miss == miss), miss, reach)


def note_gaps(standing: Columns, outcome: Outcome, gap_miss: Array) -> None:
    who, change, forecasts, reaches = outcome
    stretches, miss = standing["gap_stretches"][who], change[:, None] - forecasts * (1 - standing["doubts"][who])
    standing["gap_stretches"][who] = _stretched(stretches, _GAP_RATE * (reaches > 0), miss, reaches * np.exp(stretches))

    standing["misses"][who] += (np.abs(change[:, None] - forecasts) - standing["misses"][who]) / _MEMORY
    standing["last_miss"][who] += (np.abs(change) - standing["last_miss"][who]) / _MEMORY
    bar = standing["last_miss"][who] + _BENEFIT_OF_THE_DOUBT * gap_miss[who] + 1e-30
    standing["doubts"][who] = np.interp(standing["misses"][who] / bar[:, None], _FAIR_AND_FAILING, (0, 1))


def pardon(standing: Columns, who: Array) -> None:
    """For a new ridge. The stretches stay, since its reaches come from much the same history."""
    standing["last_miss"][who] = standing["misses"][who] = standing["doubts"][who] = 0


def _stretched(stretches: Array, rate: Array, miss: Array, reach: Array) -> Array:
    """Far up for a reading outside and a little down for one within, so that it settles at the coverage."""
    moved = stretches + rate * (COVERAGE - (np.abs(miss) <= reach))
    return np.asarray(np.minimum(np.maximum(moved, -_MOST_STRETCH), _MOST_STRETCH))


def _in(situation: Array, in_company_and_alone: Array) -> Array:
    return np.where(lessons.is_alone(situation), in_company_and_alone[:, 1], in_company_and_alone[:, 0])
