"""Packets and their sealing. docs/wire-format.md describes the layout and the reasons."""

import io
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import constant_time, hashes, hmac
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from fieldglass.errors import InputError
from fieldglass.varint import read_varint, varint

VERSION = 1
KEY_BYTES = 32
NONCE_BYTES = TAG_BYTES = 8
CLOCK_BYTES = 3
CLOCK_RANGE_S = 1 << 8 * CLOCK_BYTES
COUNTERS = 1 << 16
MESSAGE_NUMBERS = 8
MAX_MESSAGE_BYTES = 3_000_000
WINDOW = 64
"""How many chunks past the first missing one an answer can report."""

CHUNK_OVERHEAD = 2 + 2 + 2 + TAG_BYTES
SHORTEST_ANSWER = 2 + 1 + TAG_BYTES
LONGEST_ANSWER = 2 + 3 + WINDOW // 8 + TAG_BYTES


class Kind(IntEnum):
    HELLO = 0
    HELLO_AGAIN = 1
    """Like HELLO, but the chunks sent in the last session still count."""
    WELCOME = 2
    CHUNK = 3
    POLL = 4
    ANSWER = 5


class Header(NamedTuple):
    kind: Kind
    address: int
    number: int = 0
    """Of the message."""

    def to_bytes(self) -> bytes:
        return bytes([VERSION << 6 | self.kind << 3 | self.number, self.address])

    @classmethod
    def of(cls, packet: bytes) -> "Header":
        if len(packet) < SHORTEST_ANSWER or packet[0] >> 6 != VERSION or packet[0] >> 3 & 7 > Kind.ANSWER:
            raise InputError("not a packet of ours")
        return cls(Kind(packet[0] >> 3 & 7), packet[1], packet[0] & 7)


class Chunk(NamedTuple):
    place: int
    is_last: bool
    wants_answer: bool
    data: bytes

    def to_bytes(self) -> bytes:
        return (self.place << 2 | self.is_last << 1 | self.wants_answer).to_bytes(2, "big") + self.data

    @classmethod
    def from_bytes(cls, data: bytes) -> "Chunk":
        bits = int.from_bytes(data[:2], "big")
        return cls(bits >> 2, bool(bits & 2), bool(bits & 1), data[2:])


class Verdict(IntEnum):
    INCOMPLETE = 0
    STORED = 1
    REFUSED = 2
    """The message arrived whole, but the gateway cannot use it."""


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    first_missing: int = 0
    held_after: int = 0
    """A bit for each chunk after that one, lowest first."""

    def lacks(self, place: int) -> bool:
        return place >= self.first_missing and not (self.held_after << 1) >> (place - self.first_missing) & 1

    def to_bytes(self) -> bytes:
        bitmap = self.held_after.to_bytes(WINDOW // 8, "little").rstrip(b"\0")
        return varint(self.first_missing * len(Verdict) + self.verdict) + bitmap

    @classmethod
    def from_bytes(cls, data: bytes) -> "Answer":
        source = io.BytesIO(data)
        first_missing, verdict = divmod(read_varint(source), len(Verdict))
        return cls(Verdict(verdict), first_missing, int.from_bytes(source.read(), "little"))


def signed(key: bytes, packet: bytes, in_reply_to: bytes = b"") -> bytes:
    """For the greetings, which hold no secret and come before there is a session."""
    return packet + _digest(key, b"greeting" + in_reply_to + packet)[:TAG_BYTES]


def verify(key: bytes, packet: bytes, in_reply_to: bytes = b"") -> None:
    if not constant_time.bytes_eq(signed(key, packet[:-TAG_BYTES], in_reply_to), packet):
        raise InputError("the packet fails authentication")


class Session:
    """A key that both ends' random nonces make unique, so that counters can start from zero after any power cut."""

    def __init__(self, key: bytes, hello: bytes, welcome: bytes) -> None:
        self._cipher = AESCCM(_digest(key, b"session" + hello + welcome), TAG_BYTES)

    def seal(self, header: Header, counter: int, content: bytes) -> bytes:
        """An answer uses its request's counter, and does not repeat it on air."""
        head = header.to_bytes() + (b"" if header.kind is Kind.ANSWER else counter.to_bytes(2, "big"))
        return head + self._cipher.encrypt(_nonce(header, counter), content, head)

    def open(self, packet: bytes, counter: int) -> bytes:
        header = Header.of(packet)
        head = 2 if header.kind is Kind.ANSWER else 4
        try:
            return self._cipher.decrypt(_nonce(header, counter), packet[head:], packet[:head])
        except InvalidTag:
            raise InputError("the packet fails authentication") from None


def counter_of(request: bytes) -> int:
    return int.from_bytes(request[2:4], "big")


def clock_bytes(seconds: float) -> bytes:
    return (round(seconds) % CLOCK_RANGE_S).to_bytes(CLOCK_BYTES, "big")


def _nonce(header: Header, counter: int) -> bytes:
    return bytes([header.kind is Kind.ANSWER]) + counter.to_bytes(11, "big")


def _digest(key: bytes, data: bytes) -> bytes:
    mac = hmac.HMAC(key, hashes.SHA256())
    mac.update(data)
    return mac.finalize()
