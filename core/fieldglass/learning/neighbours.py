"""Which sensors have something to say about which."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import NEIGHBOURS, NOBODY

_LAGS = (1, 12)
_MOST_TO_CLUSTER = 2000


def groups_of(values: Array, largest: int) -> list[Array]:
    """Columns of (time, sensor) in groups of related sensors. Learning a group at a time keeps its cost linear."""
    order = np.arange(values.shape[1])
    if largest < len(order) <= _MOST_TO_CLUSTER:
        from scipy.cluster.hierarchy import leaves_list, linkage

        distances = 1 - np.abs(_covariance(values)).clip(max=1)
        order = leaves_list(linkage(distances[np.triu_indices(len(order), 1)], "average"))
    return np.array_split(order, -(-len(order) // largest))


def neighbours_of(values: Array) -> Array:
    """For each sensor, greedily, the others whose changes explain the most of what is left of its own."""
    count = values.shape[1]
    covariance = _covariance(values) + 0.05 * np.eye(count)
    neighbours = np.full((count, NEIGHBOURS), NOBODY)
    for sensor, chosen in enumerate(neighbours):
        rest = covariance
        for rank in range(min(NEIGHBOURS, count - 1)):
            gain = rest[sensor] ** 2 / np.maximum(rest.diagonal(), 1e-9)
            gain[[sensor, *chosen[:rank]]] = -1
            chosen[rank] = best = gain.argmax()
            rest = rest - np.outer(rest[best], rest[best]) / rest[best, best]
    return neighbours


def _covariance(values: Array) -> Array:
    changes = [np.nan_to_num(values[lag:] - values[:-lag]) for lag in _LAGS]
    scaled = np.concatenate([(change / (change.std(0) + 1e-30)).clip(-4, 4) for change in changes], dtype=np.float32)
    return np.asarray(scaled.T @ scaled / len(scaled))
