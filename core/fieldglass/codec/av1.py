"""Single AV1 frames that need no codec state: only the two pictures they refer to.

libaom will not code an inter frame first, so both ends begin with two grey frames that are never sent, then
overwrite the buffers those left with the real references. Section numbers are the AV1 specification's.
"""

import io
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Size, size_of
from fieldglass.codec import libaom
from fieldglass.codec.planes import Planes, plane_sizes
from fieldglass.errors import InputError, SetupError
from fieldglass.varint import read_varint, varint

FINEST, COARSEST = 1, 63

# These fix the sequence header, which is never sent, across libaom releases and speeds. With no order hints, a
# frame depends on nothing but the pixels of its references.
_OPTIONS = {
    "enable-order-hint": 0,
    "enable-dual-filter": 0,
    "enable-global-motion": 0,
    "enable-tpl-model": 0,
    "sb-size": 64,
    "cpu-used": 3,
}
_SEQUENCE_HEADER, _FRAME = 1, 6  # OBU types (6.2.2)

# With that sequence header, an inter frame's header (5.9.2) opens with exactly five bytes: 11 constant bits, 8 that
# name the slots to refresh, and seven slot numbers. We send one bit for each of the seven in their place.
_OPENING_BYTES, _CONSTANT_BITS, _NAMED_REFERENCES = 5, 0b0_01_1_0_0_0_0_111, 7
_UNKNOWN_RELEASE = f"this libaom lays out its frames in a way that we do not know; install {libaom.KNOWN_RELEASES}"


class References(NamedTuple):
    recent: Planes
    anchor: Planes
    """The scene as it looked in a finer picture, which shows what a passer-by has uncovered."""


def encode_key(picture: Planes, quantizer: int, speed: int = 3) -> bytes:
    """`speed` is from 1 to 4, whose sequence headers differ only in tools that a key frame does not use."""
    encoder = libaom.Encoder(_whole_blocks(size_of(picture[0])), _OPTIONS | {"cpu-used": speed})
    return _split_obus(encoder.encode(_padded(picture), quantizer))[_FRAME]


def decode_key(frame: bytes, size: Size) -> Planes:
    header = _split_obus(_local_primer(_whole_blocks(size)).key)[_SEQUENCE_HEADER]
    return _cropped(libaom.Decoder().decode(_obu(_SEQUENCE_HEADER, header) + _obu(_FRAME, frame)), size)


def encode_inter(picture: Planes, references: References, quantizer: int) -> bytes:
    size = _whole_blocks(size_of(picture[0]))
    primer, encoder = _local_primer(size), libaom.Encoder(size, _OPTIONS)
    _encode_grey(encoder, size, count=2)
    primer.overwrite(encoder, references)
    frame = _split_obus(encoder.encode(_padded(picture), quantizer, libaom.INHERIT_NOTHING))[_FRAME]
    names_recent = sum((slot == primer.recent_slot) << n for n, slot in enumerate(_named_slots(frame)))
    return bytes([names_recent]) + frame[_OPENING_BYTES:]


def decode_inter(frame: bytes, references: References) -> Planes:
    size = size_of(references.recent[0])
    primer, decoder = _local_primer(_whole_blocks(size)), libaom.Decoder()
    decoder.decode(primer.key)
    decoder.decode(primer.inter)
    primer.overwrite(decoder, references)
    opening = _CONSTANT_BITS << 8  # refreshes no slot
    for n in range(_NAMED_REFERENCES):
        opening = opening << 3 | (primer.recent_slot if frame[0] >> n & 1 else primer.anchor_slot)
    return _cropped(decoder.decode(_obu(_FRAME, opening.to_bytes(_OPENING_BYTES, "big") + frame[1:])), size)


class _Primer(NamedTuple):
    key: bytes
    inter: bytes
    recent_slot: int
    anchor_slot: int

    def overwrite(self, codec: libaom.Encoder | libaom.Decoder, references: References) -> None:
        codec.set_reference(self.recent_slot, _padded(references.recent))
        codec.set_reference(self.anchor_slot, _padded(references.anchor))


@lru_cache(maxsize=256)
def _local_primer(size: Size) -> _Primer:
    key, inter, probe = _encode_grey(libaom.Encoder(size, _OPTIONS), size, count=3)
    # Releases differ in which slot a third frame names first. That name is the cheapest, so it gets `recent`.
    slots = list(dict.fromkeys(_named_slots(_split_obus(probe)[_FRAME])))
    if len(slots) != 2:
        raise SetupError(_UNKNOWN_RELEASE)
    return _Primer(key, inter, *slots)


def _encode_grey(encoder: libaom.Encoder, size: Size, count: int) -> list[bytes]:
    luma = np.full(size[::-1], 128, np.uint8)
    chroma = luma[: size[1] // 2, : size[0] // 2]
    return [encoder.encode((luma, chroma, chroma), COARSEST, libaom.INHERIT_NOTHING) for _ in range(count)]


def _named_slots(frame: bytes) -> list[int]:
    opening = int.from_bytes(frame[:_OPENING_BYTES], "big")
    if opening >> 29 != _CONSTANT_BITS:
        raise SetupError(_UNKNOWN_RELEASE)
    return [opening >> 3 * n & 7 for n in reversed(range(_NAMED_REFERENCES))]


def _whole_blocks(size: Size) -> Size:
    """libaom replaces a reference only if its sides are multiples of 8."""
    width, height = (max(side + -side % 8, 16) for side in size)
    return width, height


def _padded(picture: Planes) -> Planes:
    y, cb, cr = (
        np.pad(plane, ((0, height - plane.shape[0]), (0, width - plane.shape[1])), mode="edge")
        for plane, (width, height) in zip(picture, plane_sizes(_whole_blocks(size_of(picture[0]))), strict=True)
    )
    return y, cb, cr


def _cropped(picture: Planes, size: Size) -> Planes:
    if size_of(picture[0]) != _whole_blocks(size):
        raise InputError("the AV1 frame is not of the size that its header states")
    y, cb, cr = (plane[:height, :width] for plane, (width, height) in zip(picture, plane_sizes(size), strict=True))
    return y, cb, cr


def _split_obus(stream: bytes) -> dict[int, bytes]:
    payloads, source = {}, io.BytesIO(stream)
    while header := source.read(1):
        payloads[header[0] >> 3 & 15] = source.read(read_varint(source))
    return payloads


def _obu(kind: int, payload: bytes) -> bytes:
    has_size_field = 2
    return bytes([kind << 3 | has_size_field]) + varint(len(payload)) + payload
