"""Linear weights with close to the least absolute error."""

import numpy as np

from fieldglass.arrays import Array

_MOST_ROWS, _FEWEST_ROWS, _ROUNDS = 6000, 40, 4


def robust_ridge(terms: Array, wanted: Array, prior: Array) -> Array:
    """By reweighted least squares. The fewer the rows, the nearer the result stays to `prior`."""
    if len(wanted) < _FEWEST_ROWS:
        return prior
    scale = np.sqrt(np.einsum("rt,rt->t", terms, terms, dtype=float) / len(terms)) + 1e-30
    left, terms = wanted - terms @ prior, terms / scale.astype(terms.dtype)
    miss = np.full(len(left), usual := np.abs(left).mean() + 1e-30)
    for _ in range(_ROUNDS):
        trust = 1 / np.maximum(miss / (miss.mean() + 1e-30), 0.2)
        root = np.sqrt(trust / trust.mean())
        weighted = terms * root[:, None]  # a matrix times its own transpose takes half the work
        unexplained = np.clip(1.3 * miss.mean() / usual, 0.1, 1)  # a close fit has little noise to guard against
        penalty = unexplained * (2e-3 * len(left) + 30) * np.eye(len(prior))
        weights = np.linalg.solve(weighted.T @ weighted + penalty, (root * left) @ weighted).astype(terms.dtype)
        miss = np.abs(left - terms @ weights)
    return np.asarray(prior + weights / scale)


def thinned(rows: Array) -> Array:
    return rows[:: -(-len(rows) // _MOST_ROWS) or 1]
