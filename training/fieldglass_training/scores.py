"""Scores with their 95% intervals."""

from collections.abc import Callable

import numpy as np
from scipy.stats import binomtest

from fieldglass.arrays import Array

Score = dict[str, float | None]

_RESAMPLINGS = 500
_UNKNOWN: Score = {"value": None, "low": None, "high": None}


def _score(*figures: float) -> Score:
    return {name: round(float(figure), 4) for name, figure in zip(_UNKNOWN, figures, strict=True)}


def share(hits: Array) -> Score:
    """With Wilson's interval."""
    if not len(hits):
        return _UNKNOWN
    return _score(hits.mean(), *binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson"))


def resampled(measure: Callable[[Array, Array], float], truth: Array, answers: Array) -> Score:
    """With a bootstrap interval. Unknown unless the truth has two classes or more."""
    if len(set(truth.tolist())) < 2:
        return _UNKNOWN
    draws = np.random.default_rng(0).integers(len(truth), size=(_RESAMPLINGS, len(truth)))
    spread = [measure(truth[draw], answers[draw]) for draw in draws if (truth[draw] != truth[draw[0]]).any()]
    return _score(measure(truth, answers), *np.quantile(spread, (0.025, 0.975)))


def confusion(truth: Array, answers: Array, classes: int, more_answers: int = 0) -> list[list[int]]:
    """A row for each true class."""
    table = np.zeros((classes, classes + more_answers), int)
    np.add.at(table, (truth, answers), 1)
    return list(table.tolist())


def macro_f1(truth: Array, answers: Array) -> float:
    """Over the classes that occur."""
    classes = np.unique(truth)[:, None]
    is_true, is_answered = truth == classes, answers == classes
    return float(np.mean(2 * (is_true & is_answered).sum(1) / (is_true.sum(1) + is_answered.sum(1))))
