"""The range in which each sensor is at home. A surprise that leaves it is likelier to be a fault than one within it."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import zero_where_unknown
from fieldglass.filling.columns import Columns

FAMILIAR = np.dtype(
    [
        ("low", "f8"),
        ("middle", "f8"),
        ("high", "f8"),
        ("seen", "f8"),
        ("distance", "f8"),  # a fading total of its distance from the middle, and that total's weight
        ("weight", "f8"),
    ]
)

_SETTLING, _SLOWEST_WIDENING, _MIDDLE_MEMORY = 200, 60, 2000
_LEAST_SIDE, _FURTHEST = 0.25, 3
_DOUBT_AT_HOME, _DOUBT_PER_SIDE = 0.625, 2
_MOST_RECALLED, _RECALLED_WEIGHT, _RECALLED_QUANTILES = 2000, 2, np.array([[0.01], [0.5], [0.99]])


def strangeness(familiar: Columns, values: Array) -> Array:
    """How far outside the values lie, in widths of that side of the range."""
    low, middle, high = familiar["low"], familiar["middle"], familiar["high"]
    side = np.maximum(np.where(values > middle, high - middle, middle - low), _LEAST_SIDE * (high - low) + 1e-30)
    outside = np.fmax(np.maximum(values - high, low - values), 0)
    return np.asarray(np.minimum(outside / side, _FURTHEST) * (familiar["seen"] > _SETTLING))


def spread(familiar: Columns) -> Array:
    """The mean distance from the middle, which is never quite 0."""
    return np.asarray(familiar["distance"] / (familiar["weight"] + 1e-30) + 1e-20)


def doubt(strangeness: Array) -> Array:
    """What a surprise is multiplied by, before it is held against its limit."""
    return np.asarray(_DOUBT_AT_HOME * (1 + _DOUBT_PER_SIDE * np.maximum(strangeness, 0)))


def recall(familiar: Columns, first: int, history: Array) -> None:
    """Starts the sensors from `first` on with the range of their (time, sensor) history, less what may be faults."""
    sample = history[:: len(history) // _MOST_RECALLED + 1]
    counts = (sample == sample).sum(axis=0)
    if len(known := np.flatnonzero(counts > _SETTLING)):
        places = (_RECALLED_QUANTILES * counts[known]).astype(int)
        for name, values in zip(("low", "middle", "high"), np.sort(sample, axis=0)[places, known], strict=True):
            familiar[name][first + known] = values
        familiar["seen"][first + known] = _RECALLED_WEIGHT  # or `widen` would start afresh at the first reading


def widen(familiar: Columns, values: Array, at_once: Array) -> None:
    """Slowly, so that a fault which slips through leaves little trace. `values` has NaN where there is none."""
    familiar["seen"] += values == values
    seen = np.maximum(familiar["seen"], 1)
    np.copyto(familiar["low"], values, where=(familiar["seen"] == 1) & (values == values))
    np.copyto(familiar["high"], familiar["low"], where=seen == 1)
    share = np.maximum(at_once, np.clip((_SETTLING / seen) ** 2, 1 / _SLOWEST_WIDENING, 1))
    familiar["low"] += share * np.fmin(values - familiar["low"], 0)
    familiar["high"] += share * np.fmax(values - familiar["high"], 0)
    familiar["middle"] += zero_where_unknown(values - familiar["middle"]) / np.minimum(seen, _MIDDLE_MEMORY)
    distance = np.abs(np.minimum(np.maximum(values, familiar["low"]), familiar["high"]) - familiar["middle"])
    familiar["distance"] += zero_where_unknown(distance - familiar["distance"]) / _MIDDLE_MEMORY
    familiar["weight"] += (values == values) * (1 - familiar["weight"]) / _MIDDLE_MEMORY
