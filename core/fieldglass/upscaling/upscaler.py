"""Enlarges pictures with a super-resolution model."""

import itertools
import math
from pathlib import Path

import cv2
import numpy as np

from fieldglass.arrays import Pixels, checked
from fieldglass.errors import InputError
from fieldglass.models.card import UpscalerContract
from fieldglass.models.file import locate
from fieldglass.models.runner import Compute, Runner
from fieldglass.upscaling.styles import enlarge, picture_from, question

SCALES = (2, 3, 4)
MAX_OUTPUT_PIXELS = 250_000_000
_TILE = 256  # small enough for a layer to stay in the cache


class Upscaler:
    """`Upscaler(4)(picture)` takes and returns 8-bit grey, RGB or RGBA arrays. Use one for each thread."""

    def __init__(
        self, scale: int | None = None, model: str | Path | Runner | None = None, compute: Compute = Compute()
    ):
        if model is None and scale not in (None, *SCALES):
            raise InputError(f"no model is shipped for a scale of {scale}; choose 2, 3 or 4")
        if not isinstance(model, Runner):
            model = Runner.load(locate(model or "fast", f"-x{scale or SCALES[-1]}"), compute)
        self._run = model
        self._contract = self._run.contract(UpscalerContract)
        self.name, self.scale = self._run.card.name, self._contract.scale
        if scale not in (None, self.scale):
            raise InputError(f"{self.name} enlarges by {self.scale}, not {scale}; change the scale or the model")

    def __call__(self, picture: Pixels) -> Pixels:
        height, width = checked(picture).shape[:2]
        if height * width * self.scale**2 > MAX_OUTPUT_PIXELS:
            raise InputError(f"the result would be over {MAX_OUTPUT_PIXELS // 10**6} megapixels; crop the picture")
        if max(height, width) <= _TILE:
            return self._enlarged(picture)
        large = np.empty((height * self.scale, width * self.scale, *picture.shape[2:]), np.uint8)
        for rows, columns in itertools.product(self._spans(height), self._spans(width)):
            read, keep, write = zip(rows, columns, strict=True)
            large[write] = self._enlarged(picture[read])[keep]
        return large

    def _spans(self, length: int) -> list[tuple[slice, slice, slice]]:
        """What to read, what to keep of its result, and where that goes. Tiles overlap by the network's reach."""
        margin, scale = self._contract.reach + 2, self.scale  # bicubic reaches two pixels further
        edges = np.linspace(0, length, math.ceil(length / _TILE) + 1).astype(int).tolist()
        spans = []
        for start, end in itertools.pairwise(edges):
            first = max(start - margin, 0)
            keep = slice((start - first) * scale, (end - first) * scale)
            spans.append((slice(first, end + margin), keep, slice(start * scale, end * scale)))
        return spans

    def _enlarged(self, small: Pixels) -> Pixels:
        if small.ndim == 2:
            return np.asarray(cv2.cvtColor(self._enlarged(np.dstack([small] * 3)), cv2.COLOR_RGB2GRAY))
        if small.shape[2] == 4:
            return np.dstack([self._enlarged(small[..., :3]), enlarge(small[..., 3], self.scale)])
        style = self._contract.style
        return picture_from(style, self._run.unconverted(question(style, small, self.scale)[None]), small, self.scale)
