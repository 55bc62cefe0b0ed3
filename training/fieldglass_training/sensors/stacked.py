"""An LSTM for each sensor, all run as one computation. The first axis of every tensor is the sensor."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from fieldglass.arrays import Array

Tensor = Any


def _cell(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    admit, keep, emit, candidate = ops.split(ops.sigmoid(gates), 4, axis=-1)
    cell = keep * cell + admit * (2 * candidate - 1)  # a tanh, from the same call of the sigmoid
    return emit * ops.tanh(cell), cell


class StackedLstms(keras.Model):  # type: ignore[misc]
    """From (sensor, time, window, input) to (sensor, time, window, output). Each starts out answering zero."""

    def __init__(self, sensors: int, inputs: int, units: int, outputs: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        bound = max(units, inputs) ** -0.5
        self.kernel = self.add_weight(
            (sensors, inputs + units, 4 * units), keras.initializers.RandomUniform(-bound, bound)
        )
        self.bias = self.add_weight((sensors, 1, 4 * units), "zeros")
        self.bias.assign(np.tile(np.repeat(np.array([0, 1, 0, 0], np.float32), units), (sensors, 1, 1)))
        self.head = self.add_weight((sensors, units, outputs), "zeros")
        self._dropout, self.built = keras.layers.Dropout(dropout), True

    def call(self, windows: Tensor, training: bool = False) -> Tensor:
        hidden = cell = ops.zeros((windows.shape[0], windows.shape[2], self.head.shape[1]))
        states, (given, recurrent) = [], ops.split(self.kernel, [windows.shape[-1]], axis=1)
        for inputs in ops.unstack(windows, axis=1):  # the inputs' part waits for no state, so another core can do it
            hidden, cell = _cell(inputs @ given + self.bias + hidden @ recurrent, cell)
            states.append(hidden)
        return ops.einsum("stwu,suo->stwo", self._dropout(ops.stack(states, 1), training=training), self.head)


def one_step(groups: Sequence[Sequence[Array]]) -> keras.Model:
    """The LSTMs of several groups, with their states passed in and out: (1, sensor, inputs and state)."""
    kernel, bias, head = map(np.concatenate, zip(*groups, strict=True))
    units = head.shape[1]
    given = keras.Input((len(kernel), kernel.shape[1] + units), batch_size=1)
    gates = keras.layers.EinsumDense("bsi,sig->bsg", (len(kernel), 4 * units), bias_axes="sg")
    answer = keras.layers.EinsumDense("bsu,suo->bso", (len(kernel), head.shape[2]))
    hidden, cell = _cell(gates(given[..., :-units]), given[..., -units:])
    model = keras.Model(given, ops.concatenate([answer(hidden), hidden, cell], axis=-1))
    gates.set_weights([kernel, bias[:, 0]])
    answer.set_weights([head])
    return model
