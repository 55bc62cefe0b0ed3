"""What WebP, AVIF and JPEG stills need for a picture, each at its best downscale."""

import bisect
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

from fieldglass.arrays import Pixels, size_of
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.resize import lanczos

WEBP = {"format": "WEBP", "method": 6}
AVIF = {"format": "AVIF", "speed": 4, "max_threads": 1, "advanced": {"tune": "psnr"}}
JPEG = {"format": "JPEG", "optimize": True}
SCALES = (1, 0.8, 0.63, 0.5, 0.4, 0.31, 0.25, 0.2)


def coded(picture: Pixels, codec: dict[str, Any], scale: float, quality: int) -> tuple[int, Pixels]:
    """The file's size, and the picture enlarged again."""
    width, height = size = size_of(picture)
    file = io.BytesIO()
    Image.fromarray(lanczos(picture, (round(width * scale), round(height * scale)))).save(
        file, quality=quality, **codec
    )
    return len(file.getvalue()), lanczos(np.asarray(Image.open(file).convert("RGB")), size)


def lowest_quality(enough: Callable[[int], bool]) -> int:
    """The lowest setting from 0 to 100 that is `enough`, or 101."""
    return bisect.bisect_left(range(101), True, key=enough)


def best_within(picture: Pixels, codec: dict[str, Any], budget: int, scales: tuple[float, ...] = SCALES) -> Pixels:
    def at(scale: float) -> Pixels | None:
        quality = lowest_quality(lambda quality: coded(picture, codec, scale, quality)[0] > budget) - 1
        return coded(picture, codec, scale, quality)[1] if quality >= 0 else None

    return max((copy for copy in map(at, scales) if copy is not None), key=lambda copy: psnr_db(picture, copy))


def fewest_bytes(picture: Pixels, codec: dict[str, Any], target_db: float) -> tuple[int, Pixels]:
    """Goes from small to large, and stops once larger has become dearer."""
    found: list[tuple[int, Pixels]] = []
    for scale in reversed(SCALES):
        if psnr_db(picture, coded(picture, JPEG, scale, 100)[1]) < target_db and scale < 1:
            continue
        quality = lowest_quality(
            lambda q, scale=scale: psnr_db(picture, coded(picture, codec, scale, q)[1]) >= target_db
        )
        if quality <= 100:
            found.append(coded(picture, codec, scale, quality))
        if len(found) > 1 and found[-1][0] > found[-2][0]:
            break
    return min(found, key=lambda result: result[0], default=(10**9, picture))
