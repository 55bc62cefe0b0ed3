"""How pixel levels enter a classifier."""

import numpy as np

from fieldglass.arrays import Array, Pixels

MEAN_LEVEL, LEVEL_DEVIATION = 114.0, 58.0  # of ImageNet, over all three channels


def standardized(pixels: Pixels) -> Array:
    values = np.subtract(pixels, MEAN_LEVEL, dtype=np.float32)
    values /= LEVEL_DEVIATION
    return np.asarray(values)
