"""From a classifier's logits to odds."""

import numpy as np

from fieldglass.arrays import Array


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
