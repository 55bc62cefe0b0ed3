"""Scores a mask finder on marked pictures. Faces under 16 px wide count neither for it nor against it."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fieldglass.arrays import Array, Pixels
from fieldglass.masks.boxes import overlaps, sizes_of
from fieldglass.masks.finder import Face, MaskFinder
from fieldglass.masks.portraits import LABELS
from fieldglass_training.masks.scenes import Scene, read_scenes
from fieldglass_training.scores import confusion, macro_f1, resampled, share

NARROWEST = 16
_MATCH, _NO_FACE = 0.5, -1


def evaluate_masks(finder: MaskFinder, folders: Sequence[Path], link: Callable[[Pixels], Pixels]) -> dict[str, Any]:
    return score_faces((scene, finder(link(scene.pixels))) for scene in read_scenes(folders))


def score_faces(results: Iterable[tuple[Scene, Sequence[Face]]]) -> dict[str, Any]:
    judged, marked = [], 0
    for scene, faces in results:
        judged += _judged(scene, faces)
        marked += int((sizes_of(scene.boxes)[:, 0] >= NARROWEST).sum())
    _, truth, answers = np.reshape(sorted(judged, key=lambda row: -row[0]), (-1, 3)).astype(int).T
    found = truth != _NO_FACE
    return {
        "faces": marked,
        "ap50": round(_average_precision(found, marked), 4),
        "recall": share(np.arange(marked) < found.sum()),
        "precision": share(found),
        **score_labels(truth[found], answers[found]),
    }


def score_labels(truth: Array, answers: Array) -> dict[str, Any]:
    commonest = np.full(len(truth), np.bincount(truth, minlength=1).argmax())
    return {
        "accuracy": share(truth == answers),
        "macro_f1": resampled(macro_f1, truth, answers),
        "commonest_class_accuracy": share(truth == commonest),
        "commonest_class_macro_f1": resampled(macro_f1, truth, commonest),
        "confusion": confusion(truth, answers, len(LABELS)),
    }


def _judged(scene: Scene, faces: Sequence[Face]) -> list[tuple[float, int, int]]:
    """The score, the true label and the label given, for each face that counts. A second box on one face is wrong."""
    rows, unclaimed = [], np.ones(len(scene.boxes))
    for face in faces:
        fits = overlaps(np.array([face.box], float), scene.boxes)[0] * unclaimed
        truth, width = _NO_FACE, face.box[2] - face.box[0]
        if fits.max(initial=0) >= _MATCH:
            unclaimed[match := fits.argmax()] = 0
            truth, width = scene.labels[match], sizes_of(scene.boxes[match])[0]
        if width >= NARROWEST:
            rows.append((face.score, truth, LABELS.index(face.label)))
    return rows


def _average_precision(found: Array, marked: int) -> float:
    """Pascal VOC's, over all points, and only of the faces that pass the threshold."""
    precision = found.cumsum() / np.arange(1, len(found) + 1)
    return float((np.maximum.accumulate(precision[::-1])[::-1] * found).sum() / max(marked, 1))
