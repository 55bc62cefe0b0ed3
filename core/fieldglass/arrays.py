"""The arrays that cross module boundaries: their names, and their form on disk."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fieldglass.errors import InputError

Array: TypeAlias = NDArray[Any]

Pixels: TypeAlias = NDArray[np.uint8]
"""(height, width) grey, or (height, width, channels) in R, G, B, A order."""

Size: TypeAlias = tuple[int, int]
"""Width and height, in pixels."""


class Scaled(NamedTuple):
    """Numbers as a quantized model gives them: each stands for `(value - zero) * step`."""

    values: Array
    step: float = 1.0
    zero: int = 0


def size_of(picture: Array) -> Size:
    return picture.shape[1], picture.shape[0]


def checked(picture: Pixels) -> Pixels:
    if picture.dtype != np.uint8 or picture.shape[2:] not in ((), (3,), (4,)) or picture.ndim < 2 or not picture.size:
        raise InputError(f"expected 8-bit grey, RGB or RGBA pixels, not {picture.dtype} of shape {picture.shape}")
    return picture


def as_rgb(picture: Pixels) -> Pixels:
    return np.dstack([picture] * 3) if checked(picture).ndim == 2 else np.ascontiguousarray(picture[..., :3])


def lengthened(array: Array, length: int) -> Array:
    """With zeros added at the end."""
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def copy_by_name(target: Array, saved: Array) -> Array:
    """Field by field, so that a stored layout can gain fields. One that is new, or has changed shape, is left alone."""
    for name in target.dtype.names or ():
        if name in (saved.dtype.names or ()):
            copy_by_name(target[name], saved[name])
    if not target.dtype.names and target.shape == saved.shape:
        target[...] = saved
    return target


def pack_arrays(arrays: Mapping[str, Any], compressed: bool = False) -> bytes:
    file = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(file, **arrays)
    return file.getvalue()


def unpack_arrays(data: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(data)) as arrays:
        return dict(arrays)
