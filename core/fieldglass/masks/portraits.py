"""The square around a face that the classifier is shown, and the labels it chooses from."""

from collections.abc import Callable

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels
from fieldglass.masks.boxes import centres_of, sizes_of

LABELS = ("with_mask", "without_mask", "mask_worn_incorrectly")
"""The classifier has one more answer, after these: that it sees no face."""

SMALL_FACE = 32
_CONTEXT = 1.45  # a mask under the chin lies outside the box


def portrait(picture: Pixels, box: Array, side: int, enlarge: Callable[[Pixels], Pixels] | None = None) -> Pixels:
    """`enlarge` is used on small faces only."""
    extent = max(round(_CONTEXT * float(sizes_of(box).max())), 2)
    square: Array = np.asarray(cv2.getRectSubPix(picture, (extent, extent), (centres_of(box) - 0.5).tolist()))
    if enlarge and sizes_of(box)[0] < SMALL_FACE:
        square = enlarge(square)
    method = cv2.INTER_AREA if len(square) > side else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(square, (side, side), interpolation=method))
