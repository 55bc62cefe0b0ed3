"""What the networks see of a fundus: its colours, and its fine detail after a Fourier high-pass."""

from functools import cache

import cv2
import numpy as np

from fieldglass.arrays import Array, Size, size_of
from fieldglass.retina.fundus import Window

_COARSE = 8
_COLOUR_GAIN, _LIMIT = 3.0, 5.0
_FAINTEST_DETAIL = 0.01  # keeps the noise of a featureless picture from being blown up into detail
_WEAKEST_CHANNEL = 0.35  # blue is often nothing but noise


def streams(window: Window, cutoff: float) -> Array:
    """Three channels of colour, then three of detail, both free of the camera's exposure and white balance.

    `cutoff` is the D0 of Huong et al., in cycles across the window.
    """
    shown = window.shown.astype(np.uint8)
    means = np.array(cv2.mean(window.pixels, shown)[:3])
    units = np.maximum(means, _WEAKEST_CHANNEL * means.max() + 1)
    relative = cv2.transform(window.pixels.astype(np.float32), np.column_stack([np.eye(3), -means]) / units[:, None])
    # An edge at the rim would ring through the whole high-pass, so the fundus is first continued past it.
    continued = cv2.copyTo(relative, shown, _continued(cv2.copyTo(relative, shown), shown))
    planes = [np.asarray(plane) for plane in cv2.split(continued)]
    details = [_high_pass(plane, cutoff) for plane in planes]
    details = [plane * (0.5 / max(cv2.mean(np.abs(plane), shown)[0], _FAINTEST_DETAIL)) for plane in details]
    both = cv2.merge([*(plane * _COLOUR_GAIN for plane in planes), *details])
    return np.asarray(cv2.copyTo(both.clip(-_LIMIT, _LIMIT, out=both), shown))


def _continued(values: Array, shown: Array) -> Array:
    def blurred(plane: Array) -> Array:
        small = cv2.resize(plane, None, fx=1 / _COARSE, fy=1 / _COARSE, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.GaussianBlur(small, (0, 0), 0.7) + 0.01 * cv2.GaussianBlur(small, (0, 0), 3))

    weight = blurred(shown.astype(np.float32))[..., None]
    return np.asarray(cv2.resize(blurred(values) / (weight + 1e-5), size_of(values)))


def _high_pass(plane: Array, cutoff: float) -> Array:
    """By the cosine transform, which is Fourier's of the mirrored picture and so has no step where its edges meet.

    Only the few slow waves are worked out, and taken away.
    """
    down, across, is_slow = _slow_waves(size_of(plane), cutoff)
    return np.asarray(plane - down.T @ (down @ plane @ across.T * is_slow) @ across)


@cache
def _slow_waves(size: Size, cutoff: float) -> tuple[Array, Array, Array]:
    """Cosines down and across, one to a row, and which of their products have fewer than `cutoff` cycles."""
    cycles = [np.arange(side) / side * size[0] / 2 for side in size]
    cycles = [some[some < cutoff] for some in cycles]
    across, down = (
        cv2.dct(np.eye(side, dtype=np.float32), flags=cv2.DCT_ROWS).T[: len(some)].copy()
        for side, some in zip(size, cycles, strict=True)
    )
    return down, across, np.hypot(*np.meshgrid(*cycles)) < cutoff
