"""Boxes as rows of left, top, right and bottom, in pixels."""

import numpy as np

from fieldglass.arrays import Array

_SAME_FACE, _VOTING = 0.3, 0.5
_INSIDE = 0.7


def sizes_of(boxes: Array) -> Array:
    return np.asarray(boxes[..., 2:] - boxes[..., :2])


def centres_of(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2:] + boxes[..., :2]) / 2)


def around(centres: Array, sizes: Array) -> Array:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


def _shared_and_overlap(some: Array, others: Array) -> tuple[Array, Array]:
    sides = np.minimum(some[:, None, 2:], others[:, 2:]) - np.maximum(some[:, None, :2], others[:, :2])
    shared = sides.clip(0).prod(axis=-1)
    return shared, shared / (sizes_of(some).prod(1)[:, None] + sizes_of(others).prod(1) - shared + 1e-9)


def overlaps(some: Array, others: Array) -> Array:
    """Intersection over union, for every pair."""
    return _shared_and_overlap(some, others)[1]


def merged(boxes: Array, scores: Array, least: float = 0) -> tuple[Array, Array]:
    """One box for each face that scores `least` or more, best first. The boxes that agree on it vote on its edges."""
    areas, is_open, kept, votes = sizes_of(boxes).prod(axis=1), np.ones(len(boxes), bool), [], []
    for index in np.argsort(-scores)[: (scores >= least).sum()]:
        if is_open[index]:
            [shared], [overlap] = _shared_and_overlap(boxes[index, None], boxes)
            is_open &= (overlap <= _SAME_FACE) & (shared <= _INSIDE * areas)
            kept.append(index)
            votes.append(np.average(boxes, axis=0, weights=(overlap > _VOTING) * scores**2))
    return np.reshape(votes, (-1, 4)), scores[kept]
