"""Finds the faces in a picture and labels each."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldglass.arrays import Array, Pixels, as_rgb
from fieldglass.masks.detector import Detector
from fieldglass.masks.portraits import LABELS, portrait
from fieldglass.models.card import MaskContract
from fieldglass.models.odds import softmax
from fieldglass.models.runner import Compute, Runner
from fieldglass.pictures.levels import standardized
from fieldglass.upscaling.upscaler import Upscaler


@dataclass(frozen=True)
class Face:
    box: tuple[int, ...]
    """Left, top, right and bottom, in pixels."""
    label: str
    score: float
    """That it is a face."""
    confidence: float
    """That the label is right."""


class MaskFinder:
    """`MaskFinder()(picture)` takes an 8-bit array and returns its faces, surest first. Use one for each thread."""

    def __init__(
        self,
        model: str | Path | Runner = "masks",
        detector: str | Path | Runner = "faces",
        threshold: float | None = None,
        upscaler: Upscaler | None = None,
        compute: Compute = Compute(),
    ) -> None:
        self._detect, self._classifier = Detector(Runner.of(detector, compute)), Runner.of(model, compute)
        self._side, self._upscaler = self._classifier.contract(MaskContract).side, upscaler
        self.threshold = self._detect.threshold if threshold is None else threshold

    def __call__(self, picture: Pixels) -> list[Face]:
        picture, faces = as_rgb(picture), []
        for box, score in zip(*self._detect(picture, self.threshold), strict=True):
            odds = self._odds(picture, box)[: len(LABELS)]
            if (score := score * odds.sum()) >= self.threshold:
                corners, best = tuple(np.rint(box).astype(int).tolist()), int(odds.argmax())
                faces.append(
                    Face(corners, LABELS[best], round(float(score), 4), round(float(odds[best] / odds.sum()), 4))
                )
        return sorted(faces, key=lambda face: -face.score)

    def _odds(self, picture: Pixels, box: Array) -> Array:
        """Averaged with the mirror image."""
        square = standardized(portrait(picture, box, self._side, self._upscaler))
        return softmax(self._classifier(np.array([square, square[:, ::-1]])).mean(axis=0))
