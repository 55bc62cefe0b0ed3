"""Spots: four-byte corrections that keep small things visible.

At our rates AV1 finds a faint bird not worth its bits, and leaves its ghost once it has flown; PSNR notices neither.
A spot brightens or darkens one small square of one plane, or puts the anchor's pixels back there.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array, Pixels
from fieldglass.codec.planes import Planes

SIDES_PX = (12, 18, 28, 44)
"""In the full-size picture."""
FROM_ANCHOR = 0


class Spot(NamedTuple):
    plane: int
    size: int
    """An index into SIDES_PX."""
    position: int
    """Of the top left corner, counting along the plane's rows."""
    levels: int
    """To add, or FROM_ANCHOR."""


def side_in(plane: Array, size: int, full_width: int) -> int:
    return max((SIDES_PX[size] * plane.shape[1] + full_width // 2) // full_width, 2)


def paint(plane: Pixels, anchor: Pixels, spot: Spot, full_width: int) -> tuple[tuple[slice, slice], Pixels]:
    """The area that the spot covers, and its new pixels."""
    side = side_in(plane, spot.size, full_width)
    top, left = divmod(spot.position, plane.shape[1])
    margin = side // 3 + 1 if spot.levels == FROM_ANCHOR else 0
    area = np.s_[max(top - margin, 0) : top + side + margin, max(left - margin, 0) : left + side + margin]
    if spot.levels == FROM_ANCHOR:
        return area, anchor[area]
    return area, (plane[area] + np.int16(spot.levels)).clip(0, 255).astype(np.uint8)


def with_spots(picture: Planes, anchor: Planes, spots: Iterable[Spot], full_width: int) -> Planes:
    result = picture[0].copy(), picture[1].copy(), picture[2].copy()
    for spot in spots:
        area, pixels = paint(result[spot.plane], anchor[spot.plane], spot, full_width)
        result[spot.plane][area] = pixels
    return result
