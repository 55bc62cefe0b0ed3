"""Between RGB pictures and the planes that AV1 codes."""

from collections.abc import Mapping

import numpy as np
from PIL import Image

from fieldglass.arrays import Array, Pixels, Size

Planes = tuple[Pixels, Pixels, Pixels]
"""Y, Cb and Cr; the last two at half the width and height."""

# libaom weighs a chroma sample like a luma sample, though it colours four pixels. Stretching the pale colours,
# which most scenes consist of, makes it spend its bits where RGB error falls fastest.
_PLAIN, _STRETCHED = (0, 96, 160, 255), (0, 76, 180, 255)
_STRETCH = np.interp(range(256), _PLAIN, _STRETCHED).round().astype(int).tolist()
_RELAX = np.interp(range(256), _STRETCHED, _PLAIN).round().astype(int).tolist()

# Full-range BT.601. Pillow's own YCbCr mode truncates, which would darken every picture by half a level.
_TO_YCBCR = (0.299, 0.587, 0.114, 0, -0.168736, -0.331264, 0.5, 128, 0.5, -0.418688, -0.081312, 128)
_TO_RGB = (1, 0, 1.402, -179.456, 1, -0.344136, -0.714136, 135.458816, 1, 1.772, 0, -226.816)


def to_planes(rgb: Pixels, size: Size) -> Planes:
    y, cb, cr = Image.fromarray(rgb).convert("RGB", _TO_YCBCR).split()
    cb, cr = (plane.resize(plane_sizes(size)[1], Image.Resampling.LANCZOS).point(_STRETCH) for plane in (cb, cr))
    return np.asarray(y.resize(size, Image.Resampling.LANCZOS)), np.asarray(cb), np.asarray(cr)


def to_rgb(planes: Planes) -> Pixels:
    y, cb, cr = map(Image.fromarray, planes)
    cb, cr = (plane.point(_RELAX).resize(y.size, Image.Resampling.LANCZOS) for plane in (cb, cr))
    return np.asarray(Image.merge("RGB", (y, cb, cr)).convert("RGB", _TO_RGB))


def resized(planes: Planes, size: Size) -> Planes:
    """Bicubic, as both ends must get the same pixels and its weights need no trigonometry."""
    y, cb, cr = (
        np.asarray(Image.fromarray(plane).resize(wanted, Image.Resampling.BICUBIC))
        for plane, wanted in zip(planes, plane_sizes(size), strict=True)
    )
    return y, cb, cr


def plane_sizes(size: Size) -> tuple[Size, Size, Size]:
    half = (size[0] + 1) // 2, (size[1] + 1) // 2
    return size, half, half


def named(name: str, planes: Planes) -> dict[str, Array]:
    return {f"{name}_y": planes[0], f"{name}_cb": planes[1], f"{name}_cr": planes[2]}


def by_name(name: str, arrays: Mapping[str, Array]) -> Planes:
    return arrays[f"{name}_y"], arrays[f"{name}_cb"], arrays[f"{name}_cr"]
