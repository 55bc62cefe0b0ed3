"""Steps a recurrent network that all sensors share. Its state is the end of its input and of its output."""

import math

import numpy as np

from fieldglass.arrays import Array
from fieldglass.models.runner import Runner

_MOST_AT_ONCE = 1000  # sensors; the tensors of more would not stay in the cache


def advance(model: Runner, features: Array, state: Array) -> Array:
    """Moves each sensor's `state` on, and returns its outputs."""
    (count, units), outputs = state.shape, []
    size = math.ceil(count / math.ceil(count / _MOST_AT_ONCE))
    given = np.empty((size, features.shape[1] + units), np.float32)  # of one size, as a change of shape is slow
    for first in range(0, count, size):
        own = state[first : first + size]
        np.concatenate([features[first : first + size], own], axis=1, out=given[: len(own)])
        result = model(given)[: len(own)]
        own[:] = result[:, -units:]
        outputs.append(result[:, :-units].copy())
    return np.concatenate(outputs)
