"""Learns how far a forecast can be trusted: how wide its intervals must be, and how to revise it in hindsight."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import gaps, lessons, standing, trials
from fieldglass.filling.clues import LONGEST_AGE
from fieldglass.filling.lessons import REVISION_SITUATIONS
from fieldglass.filling.steps import STEP
from fieldglass.learning.averages import mean_of
from fieldglass.learning.ridge import robust_ridge
from fieldglass.learning.scenes import Scene

_COVERAGE = 0.92  # 90% to come takes more than 90% of the past that was learnt from
_LIKE_A_TRIAL = 3  # steps
# Gains over a straight line that earn no trust, and full. A fill alone leans on the daily round, which seasons upset.
_TRUSTED_GAINS = (-0.01, 0), (-0.1, 0.1), (0.05, 0.55), (0.05, 0.55)


def fit_reaches(lesson: Array, scene: Scene, change: Array, expected: Array) -> Array:
    """Returns the reach of each step."""
    misses, situations = (scene.misses(change) / expected)[scene.known], scene.situation[scene.known]
    [reaches] = lesson["reaches"]
    reaches[scene.taught] = [_reach(misses, situations == one, _COVERAGE) for one in scene.taught]
    return np.asarray(reaches[scene.situation] * expected)


def fit_trial_reach(lesson: Array, scene: Scene, ridge_change: Array, expected: Array) -> None:
    is_alike = np.abs(scene.practice.clues.age - trials.AGE) <= _LIKE_A_TRIAL
    is_alike &= lessons.is_alone(scene.situation) == scene.is_alone
    misses = (scene.misses(ridge_change) / expected)[scene.known]
    lesson["trial_reaches"][0, int(scene.is_alone)] = _reach(misses, is_alike[scene.known], standing.COVERAGE)


def fit_revision(weights: Array, scene: Scene, change: Array, reach: Array) -> None:
    seen = _hindsight(scene, change, reach)
    miss = (scene.practice.change - change).ravel()[seen.rows]
    usable, is_recent = np.isfinite(miss + seen.terms.sum(axis=1)), scene.is_recent.ravel()[seen.rows]
    for situation in np.arange(REVISION_SITUATIONS).reshape(2, -1)[int(scene.is_alone)]:
        rows = usable & (seen.situation == situation)
        terms, wanted = seen.terms[rows], miss[rows]
        fitted = robust_ridge(terms, wanted, gaps.SPREAD_THE_MISS)
        ours, line = (np.abs(wanted - terms @ one) for one in (fitted, gaps.INTERPOLATE))
        lately, ever = (1 - mean_of(ours[some]) / (mean_of(line[some]) + 1e-30) for some in (is_recent[rows], ...))
        trust = np.interp(min(lately, ever), _TRUSTED_GAINS[situation], (0, 1))
        weights["revision"][situation] = trusted = gaps.INTERPOLATE + trust * (fitted - gaps.INTERPOLATE)
        left = (np.abs(miss - seen.terms @ trusted) / (seen.reach + 1e-30))[usable]
        weights["revised_reaches"][situation] = _reach(left, rows[usable], _COVERAGE)


def _hindsight(scene: Scene, change: Array, reach: Array) -> gaps.Hindsight:
    practice, steps = scene.practice, np.zeros(change.shape, STEP)  # bases stay 0: only differences within a gap count
    steps["series"], steps["taken"], steps["value"] = np.arange(len(steps))[:, None], practice.given, practice.change
    steps["age"], steps["situation"], steps["estimate"] = practice.clues.age, scene.situation, change
    steps["below"] = steps["above"] = reach
    return gaps.hindsight(steps.ravel(), LONGEST_AGE)


def _reach(misses: Array, in_situation: Array, coverage: float) -> float:
    """A situation that was seldom met borrows from all of them."""
    return float(np.quantile(misses[in_situation] if in_situation.sum() > 50 else np.append(misses, 1), coverage))
