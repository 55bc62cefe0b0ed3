"""The three published full-batch optimizers. Each yields the weights after every epoch, and ends if it is stuck."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from fieldglass.arrays import Array
from fieldglass_training.wafer.mlp import Mlp

Optimizer = Callable[[Mlp, Array], Iterator[Array]]

_MOST_EPOCHS, _PATIENCE, _GOAL_MSE = 1000, 6, 1e-12
_MOST_DAMPING = 1e10


def resilient_backpropagation(mlp: Mlp, weights: Array) -> Iterator[Array]:
    """Riedmiller and Braun, 1993: each weight's step grows while its gradient keeps its sign."""
    steps, before = np.full_like(weights, 0.01), np.zeros_like(weights)
    while (direction := np.sign(mlp.gradient(weights))).any():
        agreement = direction * before
        steps = (steps * np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1)).clip(1e-12, 50)
        before = np.where(agreement < 0, 0, direction)
        weights = weights - before * steps
        yield weights


def scaled_conjugate_gradient(mlp: Mlp, weights: Array) -> Iterator[Array]:
    """Møller, 1993: conjugate directions, with a damped estimate of curvature in place of a line search."""
    error, damping, epochs = mlp.mse(weights), 5e-7, 0
    direction = downhill = -mlp.gradient(weights)
    while damping < _MOST_DAMPING and (length := direction @ direction) > 1e-60 and (slope := direction @ downhill):
        nudge = 5e-5 / np.sqrt(length)
        curvature = direction @ (mlp.gradient(weights + nudge * direction) + downhill) / nudge
        if curvature + damping * length <= 0:
            damping = -2 * curvature / length
        curvature += damping * length
        tried = weights + slope / curvature * direction
        tried_error = mlp.mse(tried)
        share_of_promise = 2 * curvature * (error - tried_error) / slope**2
        if share_of_promise >= 0.75:
            damping = max(damping / 4, 1e-30)
        elif share_of_promise < 0.25:
            damping += curvature * (1 - share_of_promise) / length
        if share_of_promise >= 0:
            weights, error, epochs = tried, tried_error, epochs + 1
            previous, downhill = downhill, -mlp.gradient(weights)
            is_restart = epochs % len(weights) == 0
            direction = downhill + (0 if is_restart else downhill @ (downhill - previous) / slope) * direction
            yield weights


def levenberg_marquardt(mlp: Mlp, weights: Array) -> Iterator[Array]:
    """Hagan and Menhaj, 1994: Gauss-Newton steps, damped until they lower the error."""
    damping = 100.0  # a bolder start throws the logistic output into saturation, where it learns no more
    while True:
        jacobian, errors = mlp.jacobian(weights), mlp.errors(weights)
        is_wide = jacobian.shape[1] > len(errors)  # then the same step comes from a smaller system
        gram = jacobian @ jacobian.T if is_wide else jacobian.T @ jacobian
        while True:
            if damping > _MOST_DAMPING:
                return
            try:
                factor = cho_factor(gram + damping * np.eye(len(gram)))
                step = jacobian.T @ cho_solve(factor, errors) if is_wide else cho_solve(factor, jacobian.T @ errors)
                if mlp.mse(weights - step) < np.square(errors).mean():
                    break
            except LinAlgError:
                pass
            damping *= 10
        weights, damping = weights - step, max(damping / 10, 1e-30)
        yield weights


OPTIMIZERS: dict[str, Optimizer] = {
    "resilient-backpropagation": resilient_backpropagation,
    "scaled-conjugate-gradient": scaled_conjugate_gradient,
    "levenberg-marquardt": levenberg_marquardt,
}


class Fit(NamedTuple):
    weights: Array
    epochs: int


def fit_with_early_stopping(optimizer: Optimizer, training: Mlp, validation: Mlp, weights: Array) -> Fit:
    """The weights that did best on validation."""
    best, best_mse = Fit(weights, 0), validation.mse(weights)
    for epoch, stepped in zip(range(1, _MOST_EPOCHS + 1), optimizer(training, weights), strict=False):
        if (mse := validation.mse(stepped)) < best_mse:
            best, best_mse = Fit(stepped, epoch), mse
        if epoch - best.epochs >= _PATIENCE or training.mse(stepped) < _GOAL_MSE:
            break
    return best
