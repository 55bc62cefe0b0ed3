"""Decoding. The node decodes its own frames here too, so both ends come to hold the same references."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array, Pixels, Size, size_of
from fieldglass.codec import av1, planes, webp
from fieldglass.codec.av1 import References
from fieldglass.codec.frame import CHECK_BYTES, CodedFrame, Coding, Sizes
from fieldglass.codec.planes import Planes
from fieldglass.codec.spots import with_spots
from fieldglass.errors import InputError


@dataclass(frozen=True)
class Scene:
    """What both ends remember of a camera's view."""

    full_size: Size
    references: References

    @property
    def sizes(self) -> Sizes:
        return Sizes(self.full_size, size_of(self.references.recent[0]))

    def references_at(self, size: Size) -> References:
        return References(*(planes.resized(picture, size) for picture in self.references))

    def to_arrays(self) -> dict[str, Array]:
        recent, anchor = self.references
        return {"full_size": np.array(self.full_size)} | planes.named("recent", recent) | planes.named("anchor", anchor)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Scene":
        width, height = arrays["full_size"].tolist()
        return cls((width, height), References(planes.by_name("recent", arrays), planes.by_name("anchor", arrays)))


@dataclass(frozen=True)
class Decoded:
    picture: Pixels
    """RGB, at the coded size."""
    full_size: Size
    scene: Scene | None
    """To decode the next frame with."""


def decode(frame: CodedFrame, scene: Scene | None) -> Decoded:
    """Raises InputError unless the result is, pixel for pixel, the picture that the node saw."""
    if frame.coding is Coding.WEBP and frame.sizes:
        return Decoded(webp.decode(frame.data, frame.sizes.coded), frame.sizes.full, None)
    if frame.coding is Coding.KEY and frame.sizes:
        sizes = frame.sizes
        picture = anchor = av1.decode_key(frame.data, sizes.coded)
    elif scene is not None:
        sizes = frame.sizes or scene.sizes
        references = scene.references_at(sizes.coded)
        picture, anchor = (
            av1.decode_inter(frame.data, references) if frame.data else references.recent,
            references.anchor,
        )
        picture = with_spots(picture, anchor, frame.spots, sizes.full[0])
    else:
        raise InputError("the frame refers to a picture that we do not hold")
    if check_of(picture) != frame.check:
        raise InputError("the frame decodes to another picture than the node saw; our references differ")
    references = References(picture, picture if frame.coding is Coding.ANCHOR else anchor)
    return Decoded(planes.to_rgb(picture), sizes.full, Scene(sizes.full, references))


def check_of(picture: Planes) -> bytes:
    return zlib.crc32(b"".join(plane.tobytes() for plane in picture)).to_bytes(4, "big")[:CHECK_BYTES]
