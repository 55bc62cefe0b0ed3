"""The gateway's end: greets nodes, gathers their chunks into messages and answers them."""

import math
import secrets
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fieldglass.errors import InputError
from fieldglass.link import packets
from fieldglass.link.airtime import Medium
from fieldglass.link.duty import DutyCycle
from fieldglass.link.packets import Answer, Chunk, Header, Kind, Session, Verdict
from fieldglass.link.station import STORING_S, TURNAROUND_S, Reception


@dataclass(eq=False)
class Transfer:
    """One message on its way in. Once it is whole, store it, then set `verdict`: any thread may."""

    address: int
    number: int
    chunks: dict[int, bytes] = field(default_factory=dict)
    last_place: int | None = None
    byte_count: int = 0
    airtime_s: float = 0.0
    rssi_dbm: float | None = None
    snr_db: float | None = None
    message: bytes | None = None
    age_s: float = 0.0
    verdict: Verdict = Verdict.INCOMPLETE

    def answer(self) -> Answer:
        if self.verdict is not Verdict.INCOMPLETE:
            return Answer(self.verdict)
        first = next(place for place in range(len(self.chunks) + 1) if place not in self.chunks)
        return Answer(self.verdict, first, sum((first + 1 + n in self.chunks) << n for n in range(packets.WINDOW)))


class _Offer(NamedTuple):
    session: Session
    clock_offset_s: float
    afresh: bool


@dataclass
class _Node:
    key: bytes
    current: _Offer | None = None
    counter: int = 0
    # A greeting alone proves nothing, as it may be a recording. A session counts once a packet is sealed with it.
    offers: deque[_Offer] = field(default_factory=lambda: deque(maxlen=4))
    greetings: deque[bytes] = field(default_factory=lambda: deque(maxlen=1024))
    transfer: Transfer | None = None


class _Debt(NamedTuple):
    asked_at: float
    welcome: bytes | None = None


class Receiver:
    def __init__(self, keys: Mapping[int, bytes], medium: Medium, duty: DutyCycle) -> None:
        self.arrived: deque[Transfer] = deque()
        self.counts: Counter[str] = Counter()
        self._nodes = {address: _Node(key) for address, key in keys.items()}
        self._medium, self._duty = medium, duty
        self._debts: dict[int, _Debt] = {}
        self._quiet_until = -math.inf

    @property
    def due_at(self) -> float:
        return self._quiet_until if any(map(self._can_answer, self._debts)) else math.inf

    def hear(self, reception: Reception, now: float) -> None:
        self._quiet_until = now + TURNAROUND_S
        try:
            header = Header.of(reception.packet)
            if header.address not in self._nodes or header.kind in (Kind.WELCOME, Kind.ANSWER):
                raise InputError("not from a node of ours")
            greets = header.kind in (Kind.HELLO, Kind.HELLO_AGAIN)
            is_new = (self._greeted if greets else self._requested)(header, reception, now)
            self.counts["accepted" if is_new else "replayed"] += 1
        except InputError:
            self.counts["unauthentic"] += 1

    def speak(self, now: float) -> bytes | None:
        for address in [*filter(self._can_answer, self._debts)]:
            debt = self._debts.pop(address)
            if now - debt.asked_at > STORING_S:  # the node has stopped waiting, and will ask again
                continue
            packet = debt.welcome or self._sealed_answer(self._nodes[address])
            if not self._duty.take(self._medium.airtime_s(len(packet)), now):
                return packet
            self.counts["withheld_by_duty_cycle"] += 1
        return None

    def spoke(self, now: float) -> None:
        self._quiet_until = now + TURNAROUND_S

    give_way = spoke

    def _greeted(self, header: Header, reception: Reception, now: float) -> bool:
        node, hello = self._nodes[header.address], reception.packet
        packets.verify(node.key, hello)
        if hello in node.greetings:
            return False
        node.greetings.append(hello)
        reply = Header(Kind.WELCOME, header.address).to_bytes() + secrets.token_bytes(packets.NONCE_BYTES)
        welcome = packets.signed(node.key, reply, in_reply_to=hello)
        node_clock_s = int.from_bytes(hello[2 + packets.NONCE_BYTES : -packets.TAG_BYTES], "big")
        offset_s = node_clock_s + self._medium.airtime_s(len(hello)) - now
        node.offers.appendleft(_Offer(Session(node.key, hello, welcome), offset_s, header.kind is Kind.HELLO))
        self._debts[header.address] = _Debt(now, welcome)
        return True

    def _requested(self, header: Header, reception: Reception, now: float) -> bool:
        node, counter = self._nodes[header.address], packets.counter_of(reception.packet)
        content = self._open(node, reception.packet, counter)
        if counter <= node.counter:
            return False
        node.counter = counter
        self._debts.pop(header.address, None)
        if node.transfer is None or node.transfer.number != header.number:
            node.transfer = Transfer(header.address, header.number)
        node.transfer.airtime_s += self._medium.airtime_s(len(reception.packet))
        node.transfer.rssi_dbm, node.transfer.snr_db = reception.rssi_dbm, reception.snr_db
        chunk = Chunk.from_bytes(content) if header.kind is Kind.CHUNK else None
        if chunk:
            self._gather(node, node.transfer, chunk, now)
        if chunk is None or chunk.wants_answer:
            self._debts[header.address] = _Debt(now)
        return True

    def _open(self, node: _Node, packet: bytes, counter: int) -> bytes:
        for offer in node.offers:
            try:
                content = offer.session.open(packet, counter)
            except InputError:
                continue
            node.current, node.counter = offer, 0
            # Older offers lapse, or a packet delayed from one of them could bring it back.
            while node.offers.pop() is not offer:
                pass
            if offer.afresh:
                node.transfer = None
            return content
        if node.current is None:
            raise InputError("the node has no session")
        return node.current.session.open(packet, counter)

    def _gather(self, node: _Node, transfer: Transfer, chunk: Chunk, now: float) -> None:
        if transfer.message is not None or chunk.place in transfer.chunks:
            return
        transfer.byte_count += len(chunk.data)
        if transfer.byte_count > packets.MAX_MESSAGE_BYTES:
            transfer.verdict = Verdict.REFUSED
            return
        transfer.chunks[chunk.place] = chunk.data
        if chunk.is_last:
            transfer.last_place = chunk.place
        if transfer.last_place == len(transfer.chunks) - 1:
            assert node.current is not None
            data = b"".join(data for _, data in sorted(transfer.chunks.items()))
            made_at, transfer.message = int.from_bytes(data[: packets.CLOCK_BYTES], "big"), data[packets.CLOCK_BYTES :]
            slack_s = 60  # rounding and drift can put a fresh message slightly in the future
            age_s = (now + node.current.clock_offset_s - made_at + slack_s) % packets.CLOCK_RANGE_S - slack_s
            transfer.age_s = max(age_s, 0)
            self.arrived.append(transfer)

    def _can_answer(self, address: int) -> bool:
        transfer = self._nodes[address].transfer
        being_stored = transfer and transfer.message is not None and transfer.verdict is Verdict.INCOMPLETE
        return bool(self._debts[address].welcome) or not being_stored

    def _sealed_answer(self, node: _Node) -> bytes:
        """Each request is answered at most once, which keeps its counter unique as a nonce."""
        assert node.current and node.transfer
        header = Header(Kind.ANSWER, node.transfer.address, node.transfer.number)
        packet = node.current.session.seal(header, node.counter, node.transfer.answer().to_bytes())
        node.transfer.airtime_s += self._medium.airtime_s(len(packet))
        return packet
