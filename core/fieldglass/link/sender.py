"""The node's end: sends one message at a time, in bursts of the chunks that the gateway still lacks."""

import math
import random
import secrets
from collections import deque
from contextlib import suppress

from fieldglass.errors import InputError
from fieldglass.link import packets
from fieldglass.link.airtime import Medium
from fieldglass.link.duty import DutyCycle
from fieldglass.link.packets import Answer, Chunk, Header, Kind, Session, Verdict
from fieldglass.link.station import TURNAROUND_S, Reception, answer_wait_s, chunks_per_burst

_SILENCES_BEFORE_HELLO = 8  # the gateway may have restarted and forgotten the session
_SESSION_S = 86_400  # a greeting also compares the clocks, which drift by seconds a day
_WIDEST_BACKOFF = 128  # full packets


class Sender:
    def __init__(self, address: int, key: bytes, medium: Medium, duty: DutyCycle, rng: random.Random) -> None:
        self.due_at = math.inf
        self.verdict = Verdict.INCOMPLETE
        self.silences = 0
        """Requests in a row that got no answer."""
        self._address, self._key, self._medium, self._duty, self._rng = address, key, medium, duty, rng

        self._session: Session | None = None
        self._session_ends_at, self._counter, self._hello = 0.0, 0, b""
        self._gateway_follows = False  # it has answered since we last started afresh, so it holds no stale chunks

        self._message: bytes | None = None
        self._number = 0
        self._chunks: list[bytes] = []
        self._burst: deque[int] = deque()
        self._awaiting = False
        self._backoff = 1

    def submit(self, message: bytes, age_s: float, now: float) -> None:
        """Starts on `message`, or carries on if it is the one under way. Then run until `verdict` changes."""
        if message == self._message:
            return
        if self._message is not None:  # abandoned half-way, so its chunks must not count for a later one
            self._session, self._hello, self._gateway_follows = None, b"", False
        data = packets.clock_bytes(now - age_s) + message
        step = self._medium.packet_bytes - packets.CHUNK_OVERHEAD
        self._chunks = [data[start : start + step] for start in range(0, len(data), step)]
        self._message, self._number = message, (self._number + 1) % packets.MESSAGE_NUMBERS
        self.verdict, self._awaiting = Verdict.INCOMPLETE, False
        self._plan_burst(Answer(Verdict.INCOMPLETE))
        self._back_off(now)

    def speak(self, now: float) -> bytes | None:
        if self._awaiting:
            self._met_silence(now)
            return None
        if self._counter == packets.COUNTERS - 1 or now > self._session_ends_at:
            self._session = None
        packet = self._request(self._session) if self._session else self._greeting(now)
        if wait_s := self._duty.take(self._medium.airtime_s(len(packet)), now):
            self._back_off(now + wait_s)
            return None
        if self._session:
            self._counter += 1
            if self._burst:
                self._burst.popleft()
        else:
            self._hello = packet
        self._awaiting = not (self._session and self._burst)
        return packet

    def spoke(self, now: float) -> None:
        self.due_at = now + (answer_wait_s(self._medium) if self._awaiting else TURNAROUND_S)

    def hear(self, reception: Reception, now: float) -> None:
        with suppress(InputError):
            header = Header.of(reception.packet)
            if header == Header(Kind.WELCOME, self._address) and self._hello:
                self._welcomed(reception.packet, now)
            elif header == Header(Kind.ANSWER, self._address, self._number) and self._session and self._awaiting:
                self._answered(Answer.from_bytes(self._session.open(reception.packet, self._counter)), now)
            elif header.address != self._address and self.due_at < now + self._quiet_s():
                self.give_way(now)

    def give_way(self, now: float) -> None:
        self._back_off(now + self._quiet_s())

    def _greeting(self, now: float) -> bytes:
        header = Header(Kind.HELLO_AGAIN if self._gateway_follows else Kind.HELLO, self._address)
        nonce = secrets.token_bytes(packets.NONCE_BYTES)
        return packets.signed(self._key, header.to_bytes() + nonce + packets.clock_bytes(now))

    def _request(self, session: Session) -> bytes:
        if not self._burst:
            return session.seal(Header(Kind.POLL, self._address, self._number), self._counter + 1, b"")
        place = self._burst[0]
        chunk = Chunk(place, place == len(self._chunks) - 1, len(self._burst) == 1, self._chunks[place])
        return session.seal(Header(Kind.CHUNK, self._address, self._number), self._counter + 1, chunk.to_bytes())

    def _welcomed(self, welcome: bytes, now: float) -> None:
        packets.verify(self._key, welcome, in_reply_to=self._hello)
        self._session, self._hello = Session(self._key, self._hello, welcome), b""
        self._counter, self._session_ends_at = 0, now + _SESSION_S
        self._awaiting, self.silences, self.due_at = False, 0, now + TURNAROUND_S
        self._backoff = max(self._backoff // 2, 1)

    def _answered(self, answer: Answer, now: float) -> None:
        self._awaiting, self.silences, self._gateway_follows = False, 0, True
        self._backoff, self.verdict = max(self._backoff // 2, 1), answer.verdict
        if answer.verdict is Verdict.INCOMPLETE:
            self._plan_burst(answer)
            self._back_off(now)
        else:
            self._message, self.due_at = None, math.inf

    def _met_silence(self, now: float) -> None:
        """The burst is used up, so the next request is a poll: the chunks may well have arrived."""
        self._awaiting, self.silences = False, self.silences + 1
        self._backoff = min(self._backoff * 2, _WIDEST_BACKOFF)
        if self.silences >= _SILENCES_BEFORE_HELLO:
            self._session = None
        self._back_off(now)

    def _plan_burst(self, answer: Answer) -> None:
        reported = range(answer.first_missing, min(answer.first_missing + packets.WINDOW, len(self._chunks)))
        self._burst = deque([*filter(answer.lacks, reported)][: chunks_per_burst(self._medium)])

    def _back_off(self, now: float) -> None:
        full_packet_s = self._medium.airtime_s(self._medium.packet_bytes)
        self.due_at = now + TURNAROUND_S + self._rng.random() * self._backoff * full_packet_s

    def _quiet_s(self) -> float:
        """Long enough for another node's next chunk, or the gateway's answer to it, to begin."""
        return 5 * TURNAROUND_S + self._medium.airtime_s(0)
