"""Whether something moved between two looks."""

import numpy as np
from PIL import Image

from fieldglass.arrays import Array, Pixels

_CELL_PX, _LEVELS = 8, 16


def moved(before: Pixels, after: Pixels) -> bool:
    """True if some small area changed by more than a change of light or exposure explains."""
    if before.shape != after.shape:
        return True
    old, new = _cells(before), _cells(after)
    return bool(np.abs(new - old * np.median((new + 1) / (old + 1))).max() > _LEVELS)


def _cells(picture: Pixels) -> Array:
    return np.asarray(Image.fromarray(picture).reduce(_CELL_PX), np.float32)
