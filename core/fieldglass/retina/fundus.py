"""Finds the fundus in a photo, and cuts the same window out of it whatever the camera.

Cameras differ in how round, how large and how cropped their fundus is. In the training data that outline alone gives
the diagnosis away, so no model may see it.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels, Size, size_of

# In radii of the fundus. Every common camera shows at least this much.
_REACH, _REACH_DOWN = 0.94, 0.705
_SKETCH = 128
_FARTHEST_RIM = 0.75  # in picture widths; taken for a photo that is cropped to show no rim
_ROUNDS = 4


@dataclass(frozen=True)
class Outline:
    """An upright ellipse, in shares of the photo's width and height, so that squeezing the photo changes nothing."""

    centre: Array
    radii: Array


@dataclass(frozen=True)
class Window:
    pixels: Pixels
    shown: Array
    """True where the pixels are the fundus's own."""


def window_size(width: int) -> Size:
    return width, round(width * _REACH_DOWN / _REACH)


@cache
def window_places(width: int) -> Array:
    """Where each pixel of the window lies, in radii from the centre, as (across, down)."""
    across, down = ((np.arange(side) + 0.5 - side / 2) * 2 * _REACH / width for side in window_size(width))
    return np.stack(np.meshgrid(across, down), axis=-1).astype(np.float32)


def handy(picture: Pixels, width: int) -> Pixels:
    """Halved, which is quick, while it stays ample for a window of that width."""
    while min(size_of(picture)) >= 3 * width:
        picture = np.asarray(cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return picture


def find_outline(picture: Pixels) -> Outline:
    width, height = size_of(picture)
    points = _rim_points(picture)
    whole = Outline(np.full(2, 0.5), _FARTHEST_RIM * np.array([1, width / height]))
    if len(points) < 8:
        return whole
    # Fits a x² + b y² + c x + d y = 1. The faint wish for a circle decides only where little of the rim shows.
    rows, circle = np.hstack([points**2, points]), 0.03 * np.array([height / width, -width / height, 0, 0])
    trust = np.ones(len(rows))
    for _ in range(_ROUNDS):
        fit = np.linalg.lstsq(np.vstack([rows * trust[:, None], circle]), np.append(trust, 0), rcond=None)[0]
        trust = 1 / np.hypot(1, (rows @ fit - 1) / 0.03)
    if fit[:2].min() <= 0:
        return whole
    centre = -fit[2:] / (2 * fit[:2])
    radii = np.sqrt((1 + fit[:2] @ centre**2) / fit[:2])
    return Outline(centre + 0.5, radii) if radii.max() < 2 * _FARTHEST_RIM else whole


def cut_window(picture: Pixels, outline: Outline, places: Array) -> Window:
    """`places` are those of `window_places`, which training bends."""
    wanted = np.ceil(places.shape[1] / _REACH / (2 * outline.radii))
    size = np.minimum(size_of(picture), wanted).astype(int)
    picture = np.asarray(cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA))
    across, down = places[..., 0], places[..., 1]
    x, y = (
        side * np.float32(outline.radii[axis] * size[axis]) + np.float32(outline.centre[axis] * size[axis] - 0.5)
        for axis, side in enumerate((across, down))
    )
    shown = (across**2 + down**2 < _REACH**2) & (np.abs(down) < _REACH_DOWN)
    shown &= (x > 0) & (x < size[0] - 1) & (y > 0) & (y < size[1] - 1)
    return Window(np.asarray(cv2.remap(picture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)), shown)


def _rim_points(picture: Pixels) -> Array:
    """From the photo's centre, in shares of its sides. Without the flat edges that a camera or a crop leaves."""
    light = np.max(cv2.split(cv2.resize(picture, (_SKETCH, _SKETCH), interpolation=cv2.INTER_AREA)), axis=0)
    border = float(np.median(light[[1, 1, -2, -2], [1, -2, 1, -2]]))
    middle = float(np.median(light[_SKETCH // 3 : -_SKETCH // 3, _SKETCH // 3 : -_SKETCH // 3]))
    lit = light > border + max(0.06 * (middle - border), 3)
    contours, _ = cv2.findContours(lit.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours or border > 0.6 * middle:
        return np.empty((0, 2))
    points = max(contours, key=cv2.contourArea)[:, 0]
    curved = ((points > points.min(axis=0) + 1) & (points < points.max(axis=0) - 1)).all(axis=1)
    return np.asarray((points[curved] + 0.5) / _SKETCH - 0.5)
