"""Unsigned LEB128 numbers: seven bits a byte, lowest first. AV1 and our own wire format both use them."""

from typing import BinaryIO

from fieldglass.errors import InputError


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def read_varint(source: BinaryIO) -> int:
    number = 0
    for shift in range(0, 63, 7):
        [byte] = read_exactly(source, 1)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise InputError("a number in the message is too long")


def read_exactly(source: BinaryIO, count: int) -> bytes:
    data = source.read(count)
    if len(data) < count:
        raise InputError("the message is cut short")
    return data
