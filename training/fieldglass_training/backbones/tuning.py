"""The optimizer for a network with a pretrained backbone."""

from typing import Any

import keras
import numpy as np

from fieldglass_training.backbones.weights import Tensor, is_pretrained

_BIAS_PACE = 0.5


class RelativeAdam(keras.optimizers.Adam):  # type: ignore[misc]
    """Moves each pretrained filter in proportion to its size, which folded normalization spreads a hundredfold."""

    def __init__(self, learning_rate: Any) -> None:
        super().__init__(learning_rate, beta_2=0.99, global_clipnorm=1.0)

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self._paces = [_pace(variable) for variable in variables]

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        super().update_step(gradient, variable, learning_rate * self._paces[self._get_variable_index(variable)])


def _pace(variable: keras.Variable) -> Any:
    if not is_pretrained(variable):
        return 1.0
    if variable.ndim == 1:
        return _BIAS_PACE
    is_depthwise = variable.shape[3] == 1
    return np.sqrt(np.mean(variable.numpy() ** 2, (0, 1) if is_depthwise else (0, 1, 2), keepdims=True))
