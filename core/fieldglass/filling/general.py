"""What the general LSTM is told about a sensor at each step, free of the sensor's units. Training reads it here too."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.columns import Columns
from fieldglass.filling.squashing import squashed, unsquashed

FEATURES = 3
QUANTILES = (0.05, 0.5, 0.95)

TRACK = np.dtype([("last", "f8"), ("mean", "f8"), ("step_size", "f8"), ("seen", "i8"), ("missed", "i8")])
_MEMORY_STEPS = 40


def advance(tracks: Array | Columns, values: Array) -> Array:
    """Moves `tracks` one step on, to `values` or to NaN for a missed reading, and returns that step's features."""
    seen = ~np.isnan(values)
    values = np.where(seen, values, tracks["last"])
    change = np.where(tracks["seen"] > 0, values - tracks["last"], 0) / np.sqrt(1 + tracks["missed"])
    tracks["step_size"] += seen * (np.abs(change) - tracks["step_size"]) / _remembered(tracks)
    tracks["seen"] += seen
    tracks["mean"] += seen * (values - tracks["mean"]) / _remembered(tracks)
    tracks["last"], tracks["missed"] = values, np.where(seen, 0, tracks["missed"] + 1)
    change, lead = _squashed(tracks, np.array([change, values - tracks["mean"]]))
    return np.array([change, lead / 2, ~seen], np.float32).T


def target_for(tracks: Array, values: Array) -> Array:
    """The output that would have foretold `values`."""
    return _squashed(tracks, values - tracks["last"])


def changes_from(tracks: Array | Columns, outputs: Array) -> Array:
    """From (sensor, quantile): how far each quantile lies from the last value, in order should any have crossed."""
    one, other, third = outputs.T
    low, high = np.minimum(one, other), np.maximum(one, other)
    ordered = np.minimum(low, third), np.maximum(low, np.minimum(high, third)), np.maximum(high, third)
    return np.asarray((unsquashed(np.array(ordered)) * tracks["step_size"]).T)


def _remembered(tracks: Array | Columns) -> Array:
    return np.asarray(np.minimum(np.maximum(tracks["seen"], 1), _MEMORY_STEPS))


def _squashed(tracks: Array | Columns, differences: Array) -> Array:
    """Quantiles pass through this unchanged in rank, and a spike cannot swamp the state."""
    steps = differences / np.where(tracks["step_size"] > 1e-200, tracks["step_size"], np.inf)
    return squashed(steps)
