"""The SOAP optimizer (Vyas et al., 2024): Adam in the eigenbasis of each layer's gradient covariance.

Our networks are small, so the extra matrix work is nearly free and it reaches Adam's result in far fewer steps.
"""

import math
from typing import Any

import keras
from keras import ops

Tensor = Any

_MOMENTUM_DECAY, _VARIANCE_DECAY = 0.95, 0.99
_STEPS_PER_BASIS = 25


class Soap(keras.optimizers.Optimizer):  # type: ignore[misc]
    def __init__(self, learning_rate: Any) -> None:
        super().__init__(learning_rate=learning_rate, weight_decay=0.01)

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._slots = []
        for variable in variables:
            rows, columns = math.prod(variable.shape[:-1]), variable.shape[-1]
            moments = [self.add_variable((rows, columns)) for _ in range(2)]
            covariances = [self.add_variable((side, side)) for side in (rows, columns)]
            bases = [self.add_variable((side, side), "identity") for side in (rows, columns)]
            self._slots.append([*moments, *covariances, *bases])

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        momentum, variance, *sides = self._slots[self._get_variable_index(variable)]
        row_covariance, column_covariance, row_basis, column_basis = sides
        gradient = ops.reshape(gradient, momentum.shape)
        step = ops.cast(self.iterations + 1, "float32")

        def rotated(matrix: Tensor) -> Tensor:
            return ops.transpose(row_basis) @ matrix @ column_basis

        self._fade(momentum, gradient, _MOMENTUM_DECAY)
        self._fade(variance, ops.square(rotated(gradient)), _VARIANCE_DECAY)
        mean = rotated(ops.convert_to_tensor(momentum)) / (1 - _MOMENTUM_DECAY**step)
        deviation = ops.sqrt(variance / (1 - _VARIANCE_DECAY**step))
        update = row_basis @ (mean / (deviation + 1e-12)) @ ops.transpose(column_basis)
        self.assign_sub(variable, learning_rate * ops.reshape(update, variable.shape))

        self._fade(row_covariance, gradient @ ops.transpose(gradient), _VARIANCE_DECAY)
        self._fade(column_covariance, ops.transpose(gradient) @ gradient, _VARIANCE_DECAY)
        self._refresh(row_basis, row_covariance)
        self._refresh(column_basis, column_covariance)

    def _fade(self, average: keras.Variable, value: Tensor, decay: float) -> None:
        self.assign_add(average, (1 - decay) * (value - average))

    def _refresh(self, basis: keras.Variable, covariance: keras.Variable) -> None:
        def eigenvectors() -> Tensor:
            scaled = covariance / (ops.trace(covariance) + 1e-30)
            return ops.eigh(scaled + 1e-7 * ops.eye(basis.shape[0]))[1]

        due = ops.equal(self.iterations % _STEPS_PER_BASIS, 0)
        self.assign(basis, ops.cond(due, eigenvectors, lambda: ops.convert_to_tensor(basis)))
