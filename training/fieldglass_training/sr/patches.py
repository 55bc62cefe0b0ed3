"""Training patches: pictures at several zooms, shrunk, cut at random, turned and mirrored."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fieldglass.arrays import Array, Pixels, size_of
from fieldglass.errors import InputError
from fieldglass.pictures.files import read_rgb
from fieldglass.pictures.resize import lanczos, shrunk_pair
from fieldglass.upscaling.styles import Style, ideal_answer, question
from fieldglass_training.wear import coded

Degrade = Callable[[Pixels, int], tuple[Pixels, Pixels]]
"""Given a picture and a scale: the small copy that arrives, and the picture cropped to match."""

_ZOOMS = (1.0, 0.85, 0.7, 0.55)
_MOST_PIXELS = 150_000_000  # keeps a large photo folder within a few gigabytes of memory

_QUANTIZERS = range(20, 63)


def coded_pair(picture: Pixels, scale: int) -> tuple[Pixels, Pixels]:
    """Like `shrunk_pair`, but the small copy has crossed our codec, at a quantizer that the picture itself seeds."""
    small, large = shrunk_pair(picture, scale)
    quantizer = _QUANTIZERS[zlib.crc32(small.tobytes()) % len(_QUANTIZERS)]
    return coded(large, size_of(small), quantizer), large


class Patches:
    def __init__(self, paths: Sequence[Path], style: Style, scale: int, degrade: Degrade) -> None:
        self._growth = 1 if style == "refine" else scale
        self._side = 48 if style == "refine" else 32
        self._pairs: list[tuple[Array, Array]] = []
        smallest = self._side * self._growth
        for picture in _zoomed(paths, smallest + scale):
            small, large = degrade(picture, scale)
            pair = question(style, small, scale), ideal_answer(style, small, large, scale)
            self._pairs.append((pair[0].astype(np.float16), pair[1].astype(np.float16)))
        if not self._pairs:
            raise InputError(f"the pictures are too small to learn from; use some over {smallest + scale} px a side")
        # Between equal odds and odds by area, so neither thumbnails nor panoramas dominate.
        odds = np.sqrt([given.size for given, _ in self._pairs])
        self._odds = odds / odds.sum()

    def draw(self, rng: np.random.Generator, count: int) -> tuple[Array, Array]:
        chosen = rng.choice(len(self._pairs), count, p=self._odds)
        inputs, targets = zip(*(self._cut(rng, *self._pairs[index]) for index in chosen), strict=True)
        return np.array(inputs, np.float32), np.array(targets, np.float32)

    def _cut(self, rng: np.random.Generator, given: Array, wanted: Array) -> tuple[Array, Array]:
        top, left = (rng.integers(side - self._side + 1) for side in given.shape[:2])
        turns, direction = int(rng.integers(4)), rng.choice((1, -1))

        def patch(picture: Array, growth: int) -> Array:
            square = picture[top * growth :, left * growth :][: self._side * growth, : self._side * growth]
            return np.rot90(square, turns)[::direction]

        return patch(given, 1), patch(wanted, self._growth)


def _zoomed(paths: Sequence[Path], smallest: int) -> Iterator[Pixels]:
    rng = np.random.default_rng(0)
    largest = max(int((_MOST_PIXELS / len(paths) / len(_ZOOMS)) ** 0.5 * 1.5), 2 * smallest)
    for path in paths:
        picture = read_rgb(path)
        for zoom in _ZOOMS:
            width, height = (round(side * zoom) for side in size_of(picture))
            if min(width, height) >= smallest:
                top, left = (rng.integers(max(side - largest, 0) + 1) for side in (height, width))
                yield lanczos(picture, (width, height))[top : top + largest, left : left + largest]
