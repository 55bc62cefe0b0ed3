"""The five grades of the international clinical scale, and what a grader's answer says about them."""

import numpy as np

from fieldglass.arrays import Array

GRADES = ("none", "mild", "moderate", "severe", "proliferative")
REFERABLE = GRADES.index("moderate")


def at_least(odds: Array) -> Array:
    """From the odds of each grade to those of that grade or worse."""
    return np.asarray(np.cumsum(odds[..., ::-1], axis=-1)[..., ::-1].clip(0, 1))


def median_grade(odds: Array) -> Array:
    """The grade that is least far off on average. It is referable exactly when that is more likely than not."""
    return np.asarray((at_least(odds)[..., 1:] >= 0.5).sum(axis=-1))
