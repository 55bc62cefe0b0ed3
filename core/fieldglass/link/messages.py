"""What a node's messages hold: a coded frame, or lines of text from its sensors."""

import io
import zlib
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from fieldglass.errors import InputError
from fieldglass.varint import read_exactly, read_varint, varint

HEALTH = ""
"""The source of the lines that a node writes about itself."""

_MAX_LINES_BYTES = 4_000_000
_BARE_DEFLATE = -15


class Subject(IntEnum):
    FRAME = 0
    LINES = 1


class Line(NamedTuple):
    age_ms: int
    """Its age when the message was made."""
    source: str
    text: bytes


def wrap(subject: Subject, serial: int, content: bytes) -> bytes:
    """The serial number tells a message sent twice from two that happen to be alike."""
    return bytes([subject << 6 | serial % 64]) + content


def unwrap(message: bytes) -> tuple[Subject, bytes]:
    if not message or message[0] >> 6 > Subject.LINES:
        raise InputError("the message is of a newer format; upgrade the gateway")
    return Subject(message[0] >> 6), message[1:]


def pack_lines(lines: Iterable[Line]) -> bytes:
    def counted(data: bytes) -> bytes:
        return varint(len(data)) + data

    plain = b"".join(varint(line.age_ms) + counted(line.source.encode()) + counted(line.text) for line in lines)
    packer = zlib.compressobj(9, wbits=_BARE_DEFLATE)
    return packer.compress(plain) + packer.flush()


def unpack_lines(content: bytes) -> list[Line]:
    unpacker = zlib.decompressobj(_BARE_DEFLATE)
    try:
        plain = unpacker.decompress(content, _MAX_LINES_BYTES)
    except zlib.error as error:
        raise InputError(f"the lines do not unpack: {error}") from None
    if not unpacker.eof:
        raise InputError("the lines are cut short, or over the size limit")
    source, lines = io.BytesIO(plain), []
    while source.tell() < len(plain):
        age_ms = read_varint(source)
        name, text = (read_exactly(source, read_varint(source)) for _ in range(2))
        lines.append(Line(age_ms, name.decode(errors="replace"), text))
    return lines
