"""How close one picture is to another."""

import math

import numpy as np

from fieldglass.arrays import Array

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


def luma(picture: Array) -> Array:
    """Brightness from 0 to 255, unrounded."""
    return picture.astype(np.float32) if picture.ndim == 2 else picture[..., :3] @ LUMA_WEIGHTS


def psnr_db(original: Array, copy: Array) -> float:
    error = np.subtract(original, copy, dtype=np.float32)
    mean_square = float(np.square(error, out=error).mean())
    return 10 * math.log10(255**2 / max(mean_square, 1e-10))


def benchmark_luma(picture: Array, scale: int) -> Array:
    """What super-resolution papers score: luma from 16 to 235, without a border of `scale` pixels."""
    inside = luma(picture[scale:-scale, scale:-scale])
    return inside if picture.ndim == 2 else 16 + inside * (219 / 255)  # a grey picture is taken as luma already
