"""Decides whether a picture can be graded at all."""

import cv2

from fieldglass.arrays import Array
from fieldglass.retina.fundus import Window

VERDICTS = (None, "not a fundus photo", "too blurred", "too compressed")
"""What the gate's network chooses from. The first lets a picture through."""

_DARKEST, _BRIGHTEST = 16, 245


def exposure_fault(window: Window) -> str | None:
    """The networks are never told how bright a picture is, so this is judged apart."""
    means = cv2.mean(window.pixels, window.shown.view("uint8"))[:3]
    return "too dark" if max(means) < _DARKEST else "too bright" if min(means) > _BRIGHTEST else None


def verdict_from(odds: Array) -> str | None:
    return None if odds[0] >= 0.5 else VERDICTS[1 + int(odds[1:].argmax())]
