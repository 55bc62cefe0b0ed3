"""The range in which each sensor is at home. It moves slowly, so that a fault leaves little trace."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.columns import Columns

FAMILIAR = np.dtype(
    [
        ("low", "f8"),
        ("middle", "f8"),
        ("high", "f8"),
        ("seen", "f8"),
        ("distance", "f8"),  # a fading total of its distance from the middle, and that total's weight
        ("weight", "f8"),
        ("lower", "f8"),  # a tenth of its readings lie below, and a tenth above
        ("upper", "f8"),
    ]
)

_SETTLING, _SLOWEST_WIDENING, _NARROWING, _MEMORY = 200, 60, 1 / 30_000, 2000
_WILDEST, _END, _DECILE_PACE = 2, 0.004, 300
_MOST_RECALLED = 2000


def spread(familiar: Columns) -> Array:
    """The mean distance from the middle, which is never quite 0."""
    return np.asarray(familiar["distance"] / (familiar["weight"] + 1e-30) + 1e-20)


def tamed(familiar: Columns, values: Array) -> Array:
    """At most a few widths outside the range, once that has any."""
    low, high = familiar["low"], familiar["high"]
    reach = np.where(high > low, _WILDEST * (high - low), np.inf)
    return np.asarray(np.minimum(np.maximum(values, low - reach), high + reach))


def is_at_an_end(familiar: Columns, values: Array) -> Array:
    low, high = familiar["low"], familiar["high"]
    return np.asarray(np.minimum(values - low, high - values) <= _END * (high - low))


def recall(familiar: Columns, who: Array, history: Array) -> None:
    """Starts the sensors with the range of their (time, sensor) history, less what may be faults."""
    sample = history[:: len(history) // _MOST_RECALLED + 1]
    if len(known := np.flatnonzero((sample == sample).sum(axis=0) > _SETTLING)):
        ends = np.nanquantile(sample[:, known], (0.01, 0.99), axis=0)
        familiar["low"][who[known]], familiar["high"][who[known]] = ends


def widen(familiar: Columns, values: Array, spoke: Array) -> None:
    """Takes in tamed values."""
    low, middle, high = familiar["low"], familiar["middle"], familiar["high"]
    if len(first := np.flatnonzero(spoke & (familiar["seen"] == 0))):
        familiar["lower"][first] = familiar["upper"][first] = values[first]
        blank = first[low[first] == high[first]]
        low[blank] = high[blank] = values[blank]
    familiar["seen"] += spoke
    seen = np.maximum(familiar["seen"], 1)
    share = spoke * np.minimum(np.maximum((_SETTLING / seen) ** 2, 1 / _SLOWEST_WIDENING), 1)
    low += share * np.minimum(values - low, _SLOWEST_WIDENING * _NARROWING * (middle - low) * (seen > _MEMORY))
    high += share * np.maximum(values - high, _SLOWEST_WIDENING * _NARROWING * (middle - high) * (seen > _MEMORY))
    values = np.minimum(np.maximum(values, low), high)
    middle += spoke * (values - middle) / np.minimum(seen, _MEMORY)
    familiar["distance"] += spoke * (np.abs(values - middle) - familiar["distance"]) / _MEMORY
    familiar["weight"] += spoke * (1 - familiar["weight"]) / _MEMORY
    pace = spoke * spread(familiar) / np.minimum(seen / 4, _DECILE_PACE)
    familiar["lower"] += pace * (0.1 - (values < familiar["lower"]))
    familiar["upper"] += pace * ((values > familiar["upper"]) - 0.1)
