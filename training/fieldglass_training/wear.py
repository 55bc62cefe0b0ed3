"""What other cameras, other light and our link do to a picture."""

import zlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels, Size, size_of
from fieldglass.codec import av1, encoder, planes
from fieldglass.codec.budget import Budget
from fieldglass.codec.decoder import decode
from fieldglass.pictures.resize import lanczos
from fieldglass.upscaling.restorer import restore
from fieldglass.upscaling.upscaler import Upscaler

Rng = np.random.Generator
Item = TypeVar("Item")

_QUICK_SEARCH = 4


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def one_of(rng: Rng, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]


def slight_turn(rng: Rng, deviation_radians: float) -> Array:
    angle = rng.normal(0, deviation_radians)
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def seeded_by(path: Path) -> Rng:
    return np.random.default_rng(zlib.crc32(path.name.encode()))


def scaled(size: Size, zoom: float) -> Size:
    return max(round(size[0] * zoom), 1), max(round(size[1] * zoom), 1)


def coded(picture: Pixels, size: Size, quantizer: int, speed: int = 3) -> Pixels:
    """As a key picture of our codec at that size."""
    frame = av1.encode_key(planes.to_planes(picture, size), quantizer, speed)
    return planes.to_rgb(av1.decode_key(frame, size))


def through_link(picture: Pixels, zoom: float, quantizer: int) -> Pixels:
    return lanczos(coded(picture, scaled(size_of(picture), zoom), quantizer, _QUICK_SEARCH), size_of(picture))


def link_of(most_bytes: int | None) -> Callable[[Pixels], Pixels]:
    """What the gateway makes of a node's first frame under that cap. With no cap, there is no link."""
    upscalers = cache(lambda name: Upscaler(model=name))

    def send(picture: Pixels) -> Pixels:
        if most_bytes is None:
            return picture
        frame, _ = encoder.encode(picture, Budget(max_bytes=most_bytes), None)
        received = decode(frame, None)
        return restore(received.picture, received.full_size, frame.measured, upscalers)[0]

    return send


def through_jpeg(picture: Pixels, quality: int) -> Pixels:
    _, data = cv2.imencode(".jpg", picture[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, quality))
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_COLOR_RGB))


def softened(picture: Pixels, across: float, down: float) -> Pixels:
    """As from a sensor with that share of the pixels each way."""
    width, height = size_of(picture)
    size = max(round(width * across), 1), max(round(height * down), 1)
    small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, (width, height), interpolation=cv2.INTER_CUBIC))


def relit(rng: Rng, picture: Pixels, strength: float = 1.0) -> Pixels:
    """Another saturation, white balance, exposure, contrast and gamma."""
    saturation = np.exp(rng.normal(0, 0.3 * strength))
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    gains = np.exp(rng.normal(0, 0.15 * strength) + rng.normal(0, 0.06 * strength, 3))
    levels = (np.arange(256) / 255)[:, None] ** np.exp(rng.normal(0, 0.2 * strength)) * gains
    haze = rng.uniform(0, 0.2 * strength) * (rng.random() < 0.4)
    table = (255 * (haze / 2 + (1 - haze) * levels)).clip(0, 255).round().astype(np.uint8)
    return np.asarray(cv2.LUT(cv2.transform(picture, mix), table[None]))


def grainy(rng: Rng, picture: Pixels, levels: float) -> Pixels:
    grain = rng.standard_normal(picture.shape, np.float32) * levels
    return np.asarray(cv2.add(picture, grain, dtype=cv2.CV_8U))
