"""The two ends of a field trial. The leader invites the echo to a spreading factor, then probes it in fixed slots."""

import math
import secrets
import struct
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field, replace

from fieldglass.errors import InputError
from fieldglass.link import packets
from fieldglass.link.airtime import Lora
from fieldglass.link.duty import DutyCycle
from fieldglass.link.station import TURNAROUND_S, Reception

_MARK = packets.VERSION << 6 | 6 << 3  # a kind of packet that nodes and gateways do not use
_INVITE, _ACCEPT, _PROBE, _ECHO = range(_MARK, _MARK + 4)
_LAYOUT = struct.Struct(">B4sBHHbb")
_SHORT_BYTES = _LAYOUT.size + packets.TAG_BYTES
_INVITATIONS = 5


@dataclass(frozen=True)
class _Note:
    kind: int
    run: bytes
    spreading_factor: int
    count: int
    """Probes to come; in an echo, the probes heard."""
    echoes_sent: int = 0
    rssi_plus_100: int = 0
    snr_quarters: int = 0


@dataclass
class Run:
    """What was measured at one setting. `signals` holds RSSI and SNR as the echo heard them."""

    modulation: Lora
    probes_sent: int = 0
    probes_heard: int = 0
    echoes_sent: int = 0
    signals: list[tuple[float, float]] = field(default_factory=list)


class _End:
    def __init__(self, keys: Iterable[bytes], configured: Lora, duty: DutyCycle) -> None:
        self.due_at = math.inf
        self.modulation = self._meeting_place = replace(configured, spreading_factor=12)
        self._keys, self._duty = list(keys), duty
        self._key = self._keys[0]

    def give_way(self, now: float) -> None:
        self.due_at = now + TURNAROUND_S

    def _read(self, packet: bytes) -> _Note | None:
        for key in self._keys if len(packet) >= _SHORT_BYTES and _INVITE <= packet[0] <= _ECHO else ():
            try:
                packets.verify(key, packet)
            except InputError:
                continue
            self._key = key
            return _Note(*_LAYOUT.unpack_from(packet))
        return None

    def _write(self, note: _Note, now: float) -> tuple[bytes | None, float]:
        """The packet, or else how long the duty cycle makes it wait."""
        length = Lora.packet_bytes if note.kind == _PROBE else _SHORT_BYTES
        wait_s = self._duty.take(self.modulation.airtime_s(length), now)
        body = _LAYOUT.pack(*astuple(note)).ljust(length - packets.TAG_BYTES, b"\x55")
        return None if wait_s else packets.signed(self._key, body), wait_s

    def _slot_s(self, spreading_factor: int) -> float:
        modulation = replace(self.modulation, spreading_factor=spreading_factor)
        return modulation.airtime_s(Lora.packet_bytes) + modulation.airtime_s(_SHORT_BYTES) + 8 * TURNAROUND_S


class Leader(_End):
    def __init__(
        self, key: bytes, configured: Lora, duty: DutyCycle, spreading_factors: Sequence[int], probes: int
    ) -> None:
        super().__init__([key], configured, duty)
        self.runs = [Run(replace(configured, spreading_factor=factor)) for factor in spreading_factors]
        self._to_do, self._probes = deque(self.runs), probes
        self._id, self._invitations, self._ends_at = b"", 0, 0.0
        self._slots: deque[float] | None = None
        self.due_at = 0.0

    @property
    def is_finished(self) -> bool:
        return not self._to_do

    def speak(self, now: float) -> bytes | None:
        run = self._to_do[0]
        factor = run.modulation.spreading_factor
        if self._slots is None and self._invitations < _INVITATIONS:
            self._id = secrets.token_bytes(4)
            packet, wait_s = self._write(_Note(_INVITE, self._id, factor, self._probes), now)
            self._invitations += packet is not None
            # If only the acceptance was lost, the echo is away for a whole run.
            self.due_at = now + (
                wait_s or (self._probes + 2) * self._slot_s(factor) + 3 * self.modulation.airtime_s(_SHORT_BYTES)
            )
            return packet
        if self._slots and now < self._ends_at - self._slot_s(factor):
            self._slots.popleft()
            packet, _ = self._write(_Note(_PROBE, self._id, factor, 0), now)
            run.probes_sent += packet is not None
            self.due_at = (
                max(self._slots[0], now + self._slot_s(factor) - 2 * TURNAROUND_S) if self._slots else self._ends_at
            )
            return packet
        self._to_do.popleft()
        self.modulation, self._slots, self._invitations = self._meeting_place, None, 0
        self.due_at = max(now, self._ends_at) + 1 if self._to_do else math.inf
        return None

    def spoke(self, now: float) -> None:
        pass

    def hear(self, reception: Reception, now: float) -> None:
        note = self._read(reception.packet)
        if note is None or note.run != self._id or self.is_finished:
            return
        run = self._to_do[0]
        if note.kind == _ACCEPT and self._slots is None:
            slot_s = self._slot_s(note.spreading_factor)
            self._slots = deque(now + (place + 0.5) * slot_s for place in range(self._probes))
            self.modulation, self.due_at, self._ends_at = (
                run.modulation,
                self._slots[0],
                now + (self._probes + 1) * slot_s,
            )
        elif note.kind == _ECHO:
            run.probes_heard, run.echoes_sent = note.count, note.echoes_sent
            run.signals.append((note.rssi_plus_100 - 100, note.snr_quarters / 4))


class Echo(_End):
    def __init__(self, keys: Iterable[bytes], configured: Lora, duty: DutyCycle) -> None:
        super().__init__(keys, configured, duty)
        self._reply: _Note | None = None
        self._accepted: _Note | None = None
        self._heard = self._sent = 0
        self._returns_at = math.inf

    def hear(self, reception: Reception, now: float) -> None:
        note = self._read(reception.packet)
        if note and note.kind == _INVITE:
            self._reply, self._heard, self._sent = replace(note, kind=_ACCEPT), 0, 0
        elif note and note.kind == _PROBE:
            self._heard += 1
            signal = round(reception.rssi_dbm or 0) + 100, round(4 * (reception.snr_db or 0))
            self._reply = _Note(_ECHO, note.run, note.spreading_factor, self._heard, self._sent + 1, *signal)
        else:
            return
        self.due_at = now + TURNAROUND_S

    def speak(self, now: float) -> bytes | None:
        reply, self._reply = self._reply, None
        if reply is None:
            self.modulation, self._returns_at = self._meeting_place, math.inf
        self.due_at = self._returns_at
        packet = self._write(reply, now)[0] if reply else None
        if reply and packet:
            self._sent += reply.kind == _ECHO
            self._accepted = reply if reply.kind == _ACCEPT else None
        return packet

    def spoke(self, now: float) -> None:
        if accepted := self._accepted:
            self.due_at = self._returns_at = now + (accepted.count + 1) * self._slot_s(accepted.spreading_factor)
            self.modulation = replace(self.modulation, spreading_factor=accepted.spreading_factor)
