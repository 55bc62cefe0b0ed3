"""What a super-resolution network is given and what it answers. Training and inference both read it here."""

from typing import Literal

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels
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


def picture_from(style: Style, answer: Array, small: Pixels, scale: int) -> Pixels:
    if style != "detail":
        return np.asarray(np.rint(answer * LEVELS_PER_UNIT + MID_GREY).clip(0, 255).astype(np.uint8))
    detail = np.rint(answer[..., 0] * LEVELS_PER_UNIT).astype(np.int16)
    return np.asarray(cv2.add(enlarge(small, scale), cv2.merge([detail] * 3), dtype=cv2.CV_8U))


def _to_units(pixels: Array) -> Array:
    return (pixels.astype(np.float32) - MID_GREY) / LEVELS_PER_UNIT
