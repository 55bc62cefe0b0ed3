"""Resizing with plain filters."""

import numpy as np
from PIL import Image

from fieldglass.arrays import Pixels, Size, size_of


def lanczos(picture: Pixels, size: Size) -> Pixels:
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))


def bicubic(picture: Pixels, size: Size) -> Pixels:
    """Antialiased when shrinking, with the kernel of MATLAB's `imresize`, which the benchmarks use."""
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))


def shrunk_pair(picture: Pixels, scale: int) -> tuple[Pixels, Pixels]:
    """A copy `scale` times smaller, and the picture cropped to match it."""
    width, height = (side // scale for side in size_of(picture))
    cropped = picture[: height * scale, : width * scale]
    return bicubic(cropped, (width, height)), cropped
