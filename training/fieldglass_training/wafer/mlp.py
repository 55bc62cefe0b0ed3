"""A perceptron with one hidden layer of tanh units and a logistic output, on a flat vector of weights."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from fieldglass.arrays import Array


@dataclass(frozen=True)
class Mlp:
    """The network together with one set of examples."""

    inputs: Array
    targets: Array
    hidden: int

    def first_weights(self, rng: np.random.Generator) -> Array:
        width = self.inputs.shape[1]
        into_hidden = rng.normal(0, 0.1 * width**-0.5, width * self.hidden)  # small, or a rare defect meets noise
        return np.concatenate([into_hidden, np.zeros(self.hidden), rng.normal(0, self.hidden**-0.5, self.hidden), [0]])

    def layers(self, weights: Array) -> list[Array]:
        """Kernel and bias of each layer, as Keras holds them."""
        split = len(weights) - 2 * self.hidden - 1
        kernel, bias = weights[:split].reshape(-1, self.hidden), weights[split : split + self.hidden]
        return [kernel, bias, weights[split + self.hidden : -1, None], weights[-1:]]

    def outputs(self, weights: Array) -> Array:
        return self._forward(weights)[1]

    def errors(self, weights: Array) -> Array:
        return np.asarray(self.outputs(weights) - self.targets)

    def mse(self, weights: Array) -> float:
        return float(np.square(self.errors(weights)).mean())

    def gradient(self, weights: Array) -> Array:
        """Of the MSE."""
        hidden, outputs, at_hidden, at_output = self._slopes(weights)
        pull = 2 * (outputs - self.targets) / len(outputs)
        at_hidden, at_output = at_hidden * pull[:, None], at_output * pull
        return np.concatenate(
            [(self.inputs.T @ at_hidden).ravel(), at_hidden.sum(0), at_output @ hidden, [at_output.sum()]]
        )

    def jacobian(self, weights: Array) -> Array:
        """Of the errors, as (example, weight)."""
        hidden, _, at_hidden, at_output = self._slopes(weights)
        into_hidden = (self.inputs[:, :, None] * at_hidden[:, None, :]).reshape(len(hidden), -1)
        return np.column_stack([into_hidden, at_hidden, at_output[:, None] * hidden, at_output])

    def _forward(self, weights: Array) -> tuple[Array, Array]:
        kernel, bias, out_kernel, out_bias = self.layers(weights)
        hidden = np.tanh(self.inputs @ kernel + bias)
        return hidden, expit(hidden @ out_kernel[:, 0] + out_bias)

    def _slopes(self, weights: Array) -> tuple[Array, Array, Array, Array]:
        """Both layers' activations, and how the output moves with each layer's sums."""
        hidden, outputs = self._forward(weights)
        at_output = outputs * (1 - outputs)
        return hidden, outputs, at_output[:, None] * self.layers(weights)[2][:, 0] * (1 - hidden**2), at_output
