"""Finds faces. For each cell of 8 px the network answers whether a face is centred near it, and where its box is."""

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels, size_of
from fieldglass.masks.boxes import around, merged
from fieldglass.models.card import DetectorContract
from fieldglass.models.runner import Runner
from fieldglass.pictures.levels import MEAN_LEVEL, standardized

CELL, USUAL_FACE = 8, 32
USUAL_SIDE = 512
"""Every picture is searched at this size, and a much larger one at up to `_LARGEST_SIDE` too."""
LOGIT_UNIT = 4  # all five answers share one int8 scale, so their ranges must be alike

_LARGEST_SIDE, _MUCH_LARGER = 1280, 1.4
_MOST_ZOOM = 4
_COARSEST_STRIDE = 32
_FAINTEST, _MOST_CELLS = 0.05, 2000


class Detector:
    def __init__(self, model: Runner) -> None:
        self._run, self.threshold = model, model.contract(DetectorContract).threshold

    def __call__(self, picture: Pixels, threshold: float | None = None) -> tuple[Array, Array]:
        """Boxes and their scores, best first."""
        side = max(size_of(picture))
        zooms = [min(USUAL_SIDE / side, _MOST_ZOOM)]
        if side > _MUCH_LARGER * USUAL_SIDE:
            zooms.append(min(_LARGEST_SIDE / side, 1))
        found = np.concatenate([self._candidates(picture, zoom) for zoom in zooms])
        found = found[np.argsort(-found[:, 4])[:_MOST_CELLS]]
        boxes, scores = merged(found[:, :4], found[:, 4], self.threshold if threshold is None else threshold)
        return boxes.clip(0, size_of(picture) * 2), scores

    def _candidates(self, picture: Pixels, zoom: float) -> Array:
        width, height = (max(round(side * zoom), 1) for side in size_of(picture))
        zoomed = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
        margins = 0, -height % _COARSEST_STRIDE, 0, -width % _COARSEST_STRIDE
        padded: Array = np.asarray(cv2.copyMakeBorder(zoomed, *margins, cv2.BORDER_CONSTANT, value=(MEAN_LEVEL,) * 3))
        cells = self._run(standardized(padded)[None])[0, : -(-height // CELL), : -(-width // CELL)]
        scores = 1 / (1 + np.exp(-LOGIT_UNIT * cells[..., 0]))
        rows, columns = np.nonzero(scores > _FAINTEST)
        shifts, sizes = cells[rows, columns, 1:3], USUAL_FACE * np.exp(cells[rows, columns, 3:])
        centres = (np.column_stack([columns, rows]) + 0.5) * CELL + shifts * sizes
        return np.column_stack([around(centres, sizes) / zoom, scores[rows, columns]])
