"""The arrays that cross module boundaries: their names, and their form on disk."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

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


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def unpack_arrays(data: bytes) -> dict[str, Array]:
    with np.load(io.BytesIO(data)) as arrays:
        return dict(arrays)
