"""What a super-resolution network is given and what it answers. Training and inference both read it here."""

from typing import Literal

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels, Scaled
from fieldglass.pictures.quality import luma

Style = Literal["detail", "direct", "refine"]
"""
detail: small brightness in; out, the brightness that bicubic enlargement misses.
direct: small RGB in, large RGB out (ESPCN, SRResNet).
refine: bicubically enlarged RGB in, RGB of that size out (SRCNN).
"""

MID_GREY = 128
LEVELS_PER_UNIT = 64
"""Networks work in units of 64 pixel levels, with mid-grey at zero."""


def enlarge(small: Pixels, scale: int) -> Pixels:
    return np.asarray(cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC))


def question(style: Style, small: Pixels, scale: int) -> Array:
    """The network's input for an RGB picture, as (height, width, channels)."""
    if style == "detail":
        return _to_units(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)[..., None])
    return _to_units(enlarge(small, scale) if style == "refine" else small)


def ideal_answer(style: Style, small: Pixels, large: Pixels, scale: int) -> Array:
    if style == "detail":
        return np.asarray((luma(large) - luma(enlarge(small, scale)))[..., None] / LEVELS_PER_UNIT)
    return _to_units(large)


def picture_from(style: Style, answer: Scaled, small: Pixels, scale: int) -> Pixels:
    """It stays in bytes throughout: wider copies of the large picture would cost half the network's time."""
    values, gain = answer.values[0], answer.step * LEVELS_PER_UNIT
    pixels = np.asarray(cv2.addWeighted(values, gain, values, 0, MID_GREY - answer.zero * gain, dtype=cv2.CV_8U))
    if style != "detail":
        return pixels
    large = enlarge(small, scale)
    cv2.addWeighted(large, 1, cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), 1, -MID_GREY, dst=large)
    return large


def _to_units(pixels: Array) -> Array:
    return (pixels.astype(np.float32) - MID_GREY) / LEVELS_PER_UNIT
