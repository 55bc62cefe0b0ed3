"""What the two ends of the link have in common, and the timing that they agree on."""

import bisect
import math
from functools import partial
from typing import NamedTuple, Protocol

from fieldglass.link.airtime import Medium
from fieldglass.link.packets import CHUNK_OVERHEAD, CLOCK_BYTES, LONGEST_ANSWER, MAX_MESSAGE_BYTES, SHORTEST_ANSWER

TURNAROUND_S = 0.04
"""Silence after each packet. The other radio is deaf until it has been polled and read."""
STORING_S = 1.5
"""How long a gateway may take to decode and store a message before it answers."""
_LONGEST_BURST_S, _MOST_CHUNKS_PER_BURST = 8, 16


class Reception(NamedTuple):
    packet: bytes
    rssi_dbm: float | None = None
    snr_db: float | None = None


class Station(Protocol):
    @property
    def due_at(self) -> float:
        """When to call `speak`; infinite while there is nothing to say."""

    def speak(self, now: float) -> bytes | None:
        """A packet to send at once. Call `spoke` when it has gone."""

    def spoke(self, now: float) -> None: ...

    def hear(self, reception: Reception, now: float) -> None: ...

    def give_way(self, now: float) -> None:
        """Called in place of `speak` while someone else is on air."""


def answer_wait_s(medium: Medium) -> float:
    return STORING_S + medium.airtime_s(LONGEST_ANSWER) + 2 * TURNAROUND_S


def chunks_per_burst(medium: Medium) -> int:
    return min(math.ceil(_LONGEST_BURST_S / medium.airtime_s(medium.packet_bytes)), _MOST_CHUNKS_PER_BURST)


def message_airtime_s(medium: Medium, length: int) -> float:
    """In both directions, with nothing lost."""
    full, rest = divmod(length + CLOCK_BYTES, medium.packet_bytes - CHUNK_OVERHEAD)
    answers = math.ceil((full + bool(rest)) / chunks_per_burst(medium))
    chunks_s = full * medium.airtime_s(medium.packet_bytes) + bool(rest) * medium.airtime_s(rest + CHUNK_OVERHEAD)
    return chunks_s + answers * medium.airtime_s(SHORTEST_ANSWER)


def bytes_within(medium: Medium, airtime_s: float) -> int:
    """The longest message that takes no more than `airtime_s`."""
    return bisect.bisect(range(1, MAX_MESSAGE_BYTES), airtime_s, key=partial(message_airtime_s, medium))
