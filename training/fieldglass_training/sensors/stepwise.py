"""Recurrent networks ship as one step, whose state is the end of its input and of its output."""

import keras
import numpy as np

from fieldglass.arrays import Array


def with_states(step: keras.Model, inputs: Array) -> Array:
    """What the step is given along each (series, time, feature)."""
    size = step.input_shape[1] - inputs.shape[-1]
    state, given = np.zeros((len(inputs), size), np.float32), []
    for column in inputs.swapaxes(0, 1):
        given.append(np.hstack([column, state]))
        state = step.predict_on_batch(given[-1])[:, -size:]
    return np.stack(given, 1)
