"""The changes that PSNR hides: a small thing that came or went, and a different view altogether."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from fieldglass.arrays import Array, Pixels
from fieldglass.codec.av1 import References
from fieldglass.codec.planes import Planes
from fieldglass.codec.spots import FROM_ANCHOR, SIDES_PX, Spot, paint, side_in

_FAINTEST_LEVELS = 6
_UNNOTICED_LEVELS = 3
_OVER_BUSTLE = 3
_MOST_CANDIDATES = 1500


class _Candidate(NamedTuple):
    worth: float
    size: int
    top: int
    left: int
    allowed_error: float


def likeness(picture: Planes, other: Planes) -> float:
    """How well the edges of two pictures line up, whatever the light: 1 for the same view, near 0 for another."""
    edges = []
    for luma, *_ in (picture, other):
        small = np.asarray(Image.fromarray(luma).resize((48, 36), Image.Resampling.BOX), np.float32)
        edges.append(np.arcsinh((small - _Squares(small).means(1, margin=2)).ravel() / 2))
    return float((edges[0] @ edges[1] + 1) / (np.linalg.norm(edges[0]) * np.linalg.norm(edges[1]) + 1))


def needed_spots(
    seen: Planes, shown: Planes, seen_before: Planes, references: References, full_width: int, noise: float
) -> list[Spot]:
    """What it takes for `shown`, whose RMS error is `noise`, to hide nothing in `seen`. The most needed come first."""
    found: list[tuple[float, Spot]] = []
    for index in range(3):
        error = np.subtract(seen[index], shown[index], dtype=np.int16)
        change = np.subtract(seen[index], seen_before[index], dtype=np.int16)
        # The error also grows where nothing changed, if AV1 drops a thing that it showed before.
        growth = error - np.subtract(seen_before[index], references.recent[index], dtype=np.int16)
        candidates = sorted(_candidates(error, (change, growth), full_width, noise), reverse=True)
        found += _mend(index, seen[index], shown[index].copy(), references.anchor[index], candidates, full_width)
    return [spot for _, spot in sorted(found, key=lambda entry: -entry[0])]


def _candidates(error: Array, events: tuple[Array, ...], full_width: int, noise: float) -> Iterator[_Candidate]:
    """Any square may be off by about as much as the worst of a still; one where an event stands out may not."""
    errors, event_squares = _Squares(error), [_Squares(event) for event in events]
    for size in range(len(SIDES_PX)):
        side = side_in(error, size, full_width)
        if side >= min(error.shape):
            return
        mean_error = errors.means(side)
        allowed = np.full_like(mean_error, 6 + 1.5 * noise)
        for event in event_squares:
            # The wider square holds the narrower one as a quarter of its area.
            contrast = (event.means(side) - event.means(side, margin=side // 2 + 1)) * 4 / 3
            strength = np.abs(contrast)
            bustle = _Squares(strength).means(1, margin=3 * side)
            missed = (strength > _FAINTEST_LEVELS + _OVER_BUSTLE * bustle) & (contrast * mean_error > 0)
            allowed[missed] = np.minimum(allowed[missed], np.maximum(strength[missed] / 4, _UNNOTICED_LEVELS))
        tops, lefts = np.nonzero(np.abs(mean_error) > allowed)
        worths = np.abs(mean_error[tops, lefts]) * side
        for best in np.argsort(-worths)[:_MOST_CANDIDATES]:
            top, left = int(tops[best]), int(lefts[best])
            yield _Candidate(float(worths[best]), size, top, left, float(allowed[top, left]))


def _mend(
    index: int, seen: Pixels, shown: Pixels, anchor: Pixels, candidates: list[_Candidate], full_width: int
) -> Iterator[tuple[float, Spot]]:
    """Paints on `shown` as it goes, so one spot settles all the candidates that overlap it."""

    def gain(spot: Spot) -> int:
        area, pixels = paint(shown, anchor, spot, full_width)
        wanted = seen[area].astype(int)
        return int(np.square(wanted - shown[area]).sum() - np.square(wanted - pixels).sum())

    for worth, size, top, left, allowed_error in candidates:
        side = side_in(seen, size, full_width)
        square = np.s_[top : top + side, left : left + side]
        error = (int(seen[square].sum()) - int(shown[square].sum())) / side**2
        if abs(error) > allowed_error:
            choices = min(max(round(error), -128), 127), FROM_ANCHOR
            spot = max((Spot(index, size, top * seen.shape[1] + left, levels) for levels in choices), key=gain)
            area, pixels = paint(shown, anchor, spot, full_width)
            shown[area] = pixels
            yield worth, spot


class _Squares:
    """Means over every square of an array, from one table of sums."""

    def __init__(self, values: Array) -> None:
        """`values` are rounded. The sums may wrap around, which leaves their differences right."""
        self._sums = np.zeros((values.shape[0] + 1, values.shape[1] + 1), np.int32)
        self._sums[1:, 1:] = np.rint(values)
        for axis in (0, 1):
            np.cumsum(self._sums, axis, np.int32, out=self._sums)

    def means(self, side: int, margin: int = 0) -> Array:
        """By top left corner. `margin` widens each square, as far as the array reaches."""
        (tops, bottoms), (lefts, rights) = (
            (np.arange(edges - side) + np.array([[-margin], [side + margin]])).clip(0, edges - 1)
            for edges in self._sums.shape
        )
        bands = self._sums[bottoms] - self._sums[tops]
        means = np.divide(bands[:, rights] - bands[:, lefts], rights - lefts, dtype=np.float32)
        means /= (bottoms - tops)[:, None]
        return np.asarray(means)
