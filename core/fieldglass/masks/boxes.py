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


def _shared_area(some: Array, others: Array) -> Array:
    sides = np.minimum(some[:, None, 2:], others[:, 2:]) - np.maximum(some[:, None, :2], others[:, :2])
    return np.asarray(sides.clip(0).prod(axis=-1))


def overlaps(some: Array, others: Array) -> Array:
    """Intersection over union, for every pair."""
    shared = _shared_area(some, others)
    return np.asarray(shared / (sizes_of(some).prod(1)[:, None] + sizes_of(others).prod(1) - shared + 1e-9))


def merged(boxes: Array, scores: Array) -> tuple[Array, Array]:
    """One box for each face, best first. The boxes that agree on a face vote on its edges."""
    overlap, areas = overlaps(boxes, boxes), sizes_of(boxes).prod(axis=1)
    same = (overlap > _SAME_FACE) | (_shared_area(boxes, boxes) > _INSIDE * areas)
    is_open, kept = np.ones(len(boxes), bool), []
    for index in np.argsort(-scores):
        if is_open[index]:
            kept.append(index)
            is_open &= ~same[index]
    votes = (overlap[kept] > _VOTING) * scores**2
    return votes @ boxes / votes.sum(axis=1, keepdims=True), scores[kept]
