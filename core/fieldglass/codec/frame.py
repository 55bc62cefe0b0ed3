"""A coded frame and its bytes. docs/wire-format.md describes the layout."""

import io
from dataclasses import dataclass
from enum import IntEnum
from typing import BinaryIO

from fieldglass.arrays import Size
from fieldglass.codec.spots import SIDES_PX, Spot
from fieldglass.errors import InputError
from fieldglass.tasks import Task
from fieldglass.varint import read_exactly, read_varint, varint

MAX_SIDE = 4096
MAX_SPOTS = 64
CHECK_BYTES = 3

_HAS_SIZES, _HAS_SPOTS, _MEASURED, _RESERVED = 0x04, 0x08, 0x10, 0x80
_TASK_BITS: dict[Task, int] = {"masks": 0x20, "retina": 0x40}


class Coding(IntEnum):
    KEY = 0
    """Stands alone, and becomes both references."""
    INTER = 1
    ANCHOR = 2
    """An inter frame that also replaces the anchor."""
    WEBP = 3
    """From a node with no libaom, or for a gateway with none."""


@dataclass(frozen=True)
class Sizes:
    full: Size
    coded: Size


def check_size(size: Size) -> Size:
    if not all(0 < side <= MAX_SIDE for side in size):
        raise InputError(f"a frame of {size[0]}x{size[1]} is past the limit of {MAX_SIDE} px a side; shrink it")
    return size


@dataclass(frozen=True)
class CodedFrame:
    coding: Coding
    sizes: Sizes | None
    """None where they are those of the references."""
    data: bytes
    """Empty where the recent picture is good enough as it is."""
    spots: tuple[Spot, ...] = ()
    check: bytes = bytes(CHECK_BYTES)
    """Of the decoded picture, since a wrong reference decodes without any error."""
    measured: bool = False
    """The node promised a PSNR for the Lanczos enlargement of this frame."""
    tasks: tuple[Task, ...] = ()

    def to_bytes(self) -> bytes:
        head = self.coding | _HAS_SIZES * bool(self.sizes) | _HAS_SPOTS * bool(self.spots) | _MEASURED * self.measured
        head |= sum(bit for task, bit in _TASK_BITS.items() if task in self.tasks)
        sides = (*self.sizes.full, *self.sizes.coded) if self.sizes else ()
        spots = [bytes([len(self.spots)]), *map(_spot_bytes, self.spots)] if self.spots else []
        return b"".join([bytes([head]), self.check, *map(varint, sides), *spots, self.data])

    @classmethod
    def from_bytes(cls, data: bytes) -> "CodedFrame":
        source = io.BytesIO(data)
        [head], check = read_exactly(source, 1), read_exactly(source, CHECK_BYTES)
        if head & _RESERVED:
            raise InputError("the frame is of a newer format; upgrade the gateway")
        sizes = Sizes(_read_size(source), _read_size(source)) if head & _HAS_SIZES else None
        spots = tuple(_read_spot(source) for _ in range(read_exactly(source, 1)[0] if head & _HAS_SPOTS else 0))
        tasks = tuple(task for task, bit in _TASK_BITS.items() if head & bit)
        return cls(Coding(head & 3), sizes, source.read(), spots, check, bool(head & _MEASURED), tasks)


def _spot_bytes(spot: Spot) -> bytes:
    place = (spot.position * 3 + spot.plane) * len(SIDES_PX) + spot.size
    return varint(place) + spot.levels.to_bytes(1, "big", signed=True)


def _read_spot(source: BinaryIO) -> Spot:
    place, size = divmod(read_varint(source), len(SIDES_PX))
    position, plane = divmod(place, 3)
    return Spot(plane, size, position, int.from_bytes(read_exactly(source, 1), "big", signed=True))


def _read_size(source: BinaryIO) -> Size:
    return check_size((read_varint(source), read_varint(source)))
