"""Brings a received frame back to its full size."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from fieldglass.arrays import Pixels, Size, size_of
from fieldglass.pictures.resize import lanczos
from fieldglass.upscaling.upscaler import SCALES, Upscaler

# Some Lanczos costs nothing on average, and covers the model where too little arrived for it to go on.
_TRUST = 0.75


def restore(
    received: Pixels, full_size: Size, measured: bool, upscaler: Callable[[str], Upscaler]
) -> tuple[Pixels, str]:
    """The picture, and the name of what enlarged it.

    A frame whose PSNR the node `measured` and promised gets the very filter that it was measured with.
    """
    plain = lanczos(received, full_size)
    if measured or size_of(received) == full_size:
        return plain, "lanczos"
    shrink = full_size[0] / received.shape[1]
    model = upscaler(f"restore-x{min(max(math.ceil(shrink - 0.1), SCALES[0]), SCALES[-1])}")
    sharp = lanczos(model(received), full_size)
    return np.asarray(cv2.addWeighted(sharp, _TRUST, plain, 1 - _TRUST, 0)), model.name
