"""The radio channel: airtime, collisions, half duplex and loss. It keeps no clock of its own."""

import math
import random
from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass

from fieldglass.link.airtime import Lora

_NOISE_FIGURE_DB = 6
_HIGHEST_SNR_DB = 12  # a modem's estimate levels off, however strong the signal
_SYMBOLS_TO_DETECT = 4
_LONGEST_PACKET_S = 20


@dataclass(eq=False)
class Transmission:
    sender: Hashable
    packet: bytes
    modulation: Lora
    starts_at: float
    ends_at: float
    snr_db: float
    faded: bool


class Air:
    """`loss` is the share of packets that fade, in runs of `burst` packets on average, or independently if 1."""

    def __init__(self, loss: float = 0.0, burst: float = 1.0, seed: int = 0, rssi_dbm: float = -105.0) -> None:
        self.rssi_dbm = rssi_dbm
        self.hidden: set[Hashable] = set()
        """Stations that cannot hear one another."""
        self._loss, self._burst, self._rng = loss, burst, random.Random(seed)
        self._fading = False
        self._recent: deque[Transmission] = deque()

    def transmit(self, sender: Hashable, packet: bytes, modulation: Lora, now: float) -> Transmission:
        while self._recent and self._recent[0].ends_at < now - _LONGEST_PACKET_S:
            self._recent.popleft()
        noise_dbm = -174 + 10 * math.log10(modulation.bandwidth_hz) + _NOISE_FIGURE_DB
        snr_db = min(self.rssi_dbm - noise_dbm + self._rng.gauss(0, 1), _HIGHEST_SNR_DB)
        faded = self._fades() or snr_db < modulation.least_snr_db
        sent = Transmission(sender, packet, modulation, now, now + modulation.airtime_s(len(packet)), snr_db, faded)
        self._recent.append(sent)
        return sent

    def reaches(self, sent: Transmission, listener: Hashable) -> bool:
        """Ask once it has ended. Any overlap destroys it, the listener's own sending included."""
        if sent.faded or sent.sender == listener or not self._in_earshot(sent, listener):
            return False
        overlapping = (
            other for other in self._recent if other.starts_at < sent.ends_at and sent.starts_at < other.ends_at
        )
        return not any(other is not sent and self._in_earshot(other, listener) for other in overlapping)

    def carrier_at(self, listener: Hashable, now: float) -> bool:
        return any(
            sent.starts_at + _SYMBOLS_TO_DETECT * sent.modulation.symbol_s <= now < sent.ends_at
            and self._in_earshot(sent, listener)
            for sent in self._recent
        )

    def _in_earshot(self, sent: Transmission, listener: Hashable) -> bool:
        return sent.sender == listener or not (sent.sender in self.hidden and listener in self.hidden)

    def _fades(self) -> bool:
        """Gilbert's two-state model."""
        chance = self._loss
        if self._burst > 1 and self._loss < 1:
            chance = 1 - 1 / self._burst if self._fading else self._loss / (1 - self._loss) / self._burst
        self._fading = self._rng.random() < chance
        return self._fading
