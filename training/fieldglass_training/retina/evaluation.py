"""Scores a screener on graded photos. An abstention counts as a referral."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import cohen_kappa_score, roc_auc_score, roc_curve

from fieldglass.arrays import Array, Pixels
from fieldglass.pictures.files import read_rgb
from fieldglass.retina.grades import GRADES, REFERABLE
from fieldglass.retina.screener import NOTICE, RetinaScreener, Screening
from fieldglass_training.retina.photos import read_graded
from fieldglass_training.scores import confusion, resampled, share

_SPECIFICITY, _BINS = 0.88, 10


def evaluate_retina(
    screener: RetinaScreener, places: Sequence[Path], link: Callable[[Pixels], Pixels], plot: Path | None
) -> dict[str, Any]:
    graded = [example for place in places for example in read_graded(place)]
    screenings = [screener(link(read_rgb(example.path))) for example in graded]
    return score_screenings(np.array([example.label for example in graded]), screenings, plot)


def score_screenings(grades: Array, screenings: Sequence[Screening], plot: Path | None = None) -> dict[str, Any]:
    abstained = np.array([not one.gradable for one in screenings])
    p_dr, p_referable, graded = np.array(
        [(one.p_dr, one.p_referable, one.grade) if one.gradable else (1, 1, REFERABLE) for one in screenings]
    ).T
    has_dr, is_referable, refers = grades > 0, grades >= REFERABLE, p_referable >= 0.5
    kappa = partial(cohen_kappa_score, labels=range(len(GRADES)), weights="quadratic")
    if plot:
        _plot({"any retinopathy": (has_dr, p_dr), "referable": (is_referable, p_referable)}, plot)
    return {
        "pictures": len(grades),
        "abstained": share(abstained),
        "any_dr_accuracy": share((p_dr >= 0.5) == has_dr),
        "any_dr_auc": resampled(roc_auc_score, has_dr, p_dr),
        "kappa": resampled(kappa, grades, graded.astype(int)),
        "referable_auc": resampled(roc_auc_score, is_referable, p_referable),
        "referable_sensitivity": share(refers[is_referable]),
        "referable_specificity": share(~refers[~is_referable]),
        "sensitivity_at_specificity_0.88": resampled(_sensitivity_at_specificity, is_referable, p_referable),
        "referable_calibration_error": round(_calibration_error(is_referable[~abstained], p_referable[~abstained]), 4),
        "confusion": confusion(grades, np.where(abstained, len(GRADES), graded).astype(int), len(GRADES), 1),
        "notice": NOTICE,
    }


def _sensitivity_at_specificity(truth: Array, odds: Array) -> float:
    false_alarms, sensitivities, _ = roc_curve(truth, odds)
    return float(sensitivities[false_alarms <= 1 - _SPECIFICITY].max())


def _calibration_error(truth: Array, odds: Array) -> float:
    """The mean distance between the odds given and the share that came true, over ten bins."""
    return float(
        np.abs(np.bincount((odds * _BINS).astype(int).clip(max=_BINS - 1), odds - truth)).sum() / max(len(odds), 1)
    )


def _plot(questions: dict[str, tuple[Array, Array]], path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    roc, calibration = figure.subplots(1, 2)
    for name, (truth, odds) in questions.items():
        roc.plot(*roc_curve(truth, odds)[:2], label=name)
        calibration.plot(*calibration_curve(truth, odds, n_bins=_BINS)[::-1], "o-")
    calibration.plot((0, 1), (0, 1), ":", color="grey")
    roc.set(xlabel="1 - specificity", ylabel="sensitivity", title="ROC")
    calibration.set(xlabel="odds given", ylabel="share that was so", title="Calibration")
    roc.legend()
    figure.suptitle(NOTICE)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
