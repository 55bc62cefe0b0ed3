"""How long packets take."""

import math
from dataclasses import dataclass
from typing import Protocol

PREAMBLE_SYMBOLS = 8


class Medium(Protocol):
    @property
    def packet_bytes(self) -> int:
        """The size of a full packet."""

    def airtime_s(self, length: int) -> float: ...


@dataclass(frozen=True)
class Lora:
    spreading_factor: int = 7
    bandwidth_hz: int = 125_000
    coding_rate: int = 5
    """The n of 4/n."""
    packet_bytes = 255

    @property
    def symbol_s(self) -> float:
        return (1 << self.spreading_factor) / self.bandwidth_hz

    @property
    def low_data_rate(self) -> bool:
        """The modem needs this optimization for symbols over 16 ms."""
        return self.symbol_s > 0.016

    @property
    def least_snr_db(self) -> float:
        """Below this the modem cannot demodulate."""
        return 10 - 2.5 * self.spreading_factor

    def airtime_s(self, length: int) -> float:
        """The SX1276 datasheet's formula, with an explicit header and a CRC."""
        bits = 8 * length - 4 * self.spreading_factor + 44
        blocks = max(math.ceil(bits / (4 * (self.spreading_factor - 2 * self.low_data_rate))), 0)
        return (PREAMBLE_SYMBOLS + 4.25 + 8 + blocks * self.coding_rate) * self.symbol_s


class WiFi:
    """A cautious megabit a second; it only sets how long to wait for an answer."""

    packet_bytes = 16_384

    def airtime_s(self, length: int) -> float:
        return 8 * length / 1e6
