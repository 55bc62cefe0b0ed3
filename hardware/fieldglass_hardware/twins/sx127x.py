"""An SX1276 in LoRa mode, register by register, behind the SPI interface that Adafruit's driver expects.

It raises `MisuseError` where the real chip would quietly misbehave.
"""

import threading
import time
from collections.abc import Callable
from typing import Any

from fieldglass.link.airtime import PREAMBLE_SYMBOLS, Lora
from fieldglass_hardware.rfm9x import Wiring
from fieldglass_hardware.twins.air import Air, Transmission

FIFO, OP_MODE, FREQUENCY, PA_CONFIG, LNA = 0x00, 0x01, 0x06, 0x09, 0x0C
FIFO_POINTER, TX_BASE, RX_BASE, RX_CURRENT, IRQ_FLAGS, RX_LENGTH = 0x0D, 0x0E, 0x0F, 0x10, 0x12, 0x13
MODEM_STATUS, PACKET_SNR, PACKET_RSSI, MODEM_1, MODEM_2 = 0x18, 0x19, 0x1A, 0x1D, 0x1E
PREAMBLE, PAYLOAD_LENGTH, MODEM_3, VERSION, PA_DAC = 0x20, 0x22, 0x26, 0x42, 0x4D
SLEEP, STANDBY, TRANSMIT, RECEIVE = 0, 1, 3, 5
LORA_MODE, TX_DONE, CRC_ERROR, RX_DONE = 0x80, 0x08, 0x20, 0x40

_AFTER_RESET = {
    OP_MODE: 0x09,
    PA_CONFIG: 0x4F,
    LNA: 0x20,
    TX_BASE: 0x80,
    MODEM_1: 0x72,
    MODEM_2: 0x70,
    VERSION: 0x12,
    PA_DAC: 0x84,
}
_SETTINGS = {FREQUENCY, FREQUENCY + 1, FREQUENCY + 2, MODEM_1, MODEM_2, MODEM_3, PREAMBLE, PREAMBLE + 1}
_READ_ONLY = {RX_CURRENT, RX_LENGTH, MODEM_STATUS, PACKET_SNR, PACKET_RSSI, VERSION}
_BANDWIDTHS_HZ = {7: 125_000, 8: 250_000, 9: 500_000}


class MisuseError(AssertionError):
    pass


class Ether:
    """Joins chips through one channel, in real time."""

    def __init__(self, air: Air) -> None:
        self.air, self.chips, self.lock = air, list[Sx127x](), threading.RLock()

    def catch_up(self) -> None:
        for sender in self.chips:
            if sender.sending and sender.sending.ends_at <= time.monotonic():
                sent = sender.finish_sending()
                for chip in self.chips:
                    if chip.frequency_hz == sender.frequency_hz and not sent.faded:
                        chip.pick_up(sent, is_intact=self.air.reaches(sent, chip))


class _Pin:
    def __init__(self, on_level: Callable[[bool], None]) -> None:
        self._on_level, self._level = on_level, True

    def switch_to_output(self, value: bool = False) -> None:
        self.value = value

    @property
    def value(self) -> bool:
        return self._level

    @value.setter
    def value(self, level: bool) -> None:
        self._level = level
        self._on_level(level)


class Sx127x:
    def __init__(self, ether: Ether) -> None:
        self._ether = ether
        self._fifo = bytearray(256)
        self._selected = self._writing = False
        self._address: int | None = None
        self._listening_since = 0.0
        self.wiring = Wiring(self, _Pin(self._select), _Pin(lambda level: None if level else self.reset()))
        self.reset()
        ether.chips.append(self)

    def reset(self) -> None:
        self.registers = bytearray(_AFTER_RESET.get(address, 0) for address in range(128))
        self.sending: Transmission | None = None

    @property
    def frequency_hz(self) -> int:
        return int.from_bytes(self.registers[FREQUENCY : FREQUENCY + 3], "big") * 32_000_000 >> 19

    @property
    def power_dbm(self) -> int:
        """On PA_BOOST, the only output that an RFM95 wires up."""
        return 2 + (self.registers[PA_CONFIG] & 15) + 3 * (self.registers[PA_DAC] & 7 == 7)

    @property
    def modulation(self) -> Lora:
        modem_1, modem_2 = self.registers[MODEM_1], self.registers[MODEM_2]
        return Lora(modem_2 >> 4, _BANDWIDTHS_HZ[modem_1 >> 4], 4 + (modem_1 >> 1 & 7))

    # The SPI bus

    def try_lock(self) -> bool:
        self._ether.lock.acquire()
        self._ether.catch_up()
        return True

    def unlock(self) -> None:
        self._ether.lock.release()

    def configure(self, *, baudrate: int, polarity: int, phase: int) -> None:
        _require(baudrate <= 10_000_000 and (polarity, phase) == (0, 0), "SPI must be mode 0, at up to 10 MHz")

    def write(self, buffer: Any, *, start: int = 0, end: int | None = None) -> None:
        _require(self._selected, "chip select is not low")
        for byte in buffer[start:end]:
            if self._address is None:
                self._address, self._writing = byte & 0x7F, byte >= 0x80
                continue
            _require(self._writing, "data was written after a read address")
            if self._address == FIFO:
                _require(self._mode == STANDBY, "the FIFO can be filled only in standby")
                self._fifo[self._advance_fifo()] = byte
            else:
                self._write_register(self._address, byte)
                self._address += 1

    def readinto(self, buffer: Any, *, start: int = 0, end: int | None = None) -> None:
        _require(self._selected and not self._writing, "a read needs chip select and a read address")
        assert self._address is not None
        for index in range(len(buffer))[start:end]:
            if self._address == FIFO:
                buffer[index] = self._fifo[self._advance_fifo()]
                continue
            if self._address == MODEM_STATUS:
                hears_carrier = self._ether.air.carrier_at(self, time.monotonic())
                self.registers[MODEM_STATUS] = self._mode == RECEIVE and hears_carrier
            buffer[index] = self.registers[self._address]
            self._address += 1

    # The air

    def finish_sending(self) -> Transmission:
        assert self.sending is not None
        sent, self.sending = self.sending, None
        self.registers[IRQ_FLAGS] |= TX_DONE
        self.registers[OP_MODE] += STANDBY - TRANSMIT
        return sent

    def pick_up(self, sent: Transmission, is_intact: bool) -> None:
        """A packet that collided still lands in the FIFO, and only its CRC flag tells."""
        if self._mode != RECEIVE or self._listening_since > sent.starts_at or self.modulation != sent.modulation:
            return
        start = self.registers[RX_CURRENT] = self.registers[RX_BASE]
        for offset, byte in enumerate(sent.packet):
            self._fifo[(start + offset) % 256] = byte
        self.registers[RX_LENGTH] = len(sent.packet)
        self.registers[PACKET_SNR] = round(sent.snr_db * 4) & 0xFF
        signal_or_noise_dbm = self._ether.air.rssi_dbm - min(sent.snr_db, 0)
        self.registers[PACKET_RSSI] = round((signal_or_noise_dbm + 157) * 16 / 17)
        self.registers[IRQ_FLAGS] |= RX_DONE if is_intact else RX_DONE | CRC_ERROR

    @property
    def _mode(self) -> int:
        return self.registers[OP_MODE] & 7

    def _select(self, level: bool) -> None:
        self._selected, self._address = not level, None

    def _advance_fifo(self) -> int:
        position = self.registers[FIFO_POINTER]
        self.registers[FIFO_POINTER] = (position + 1) % 256
        return position

    def _write_register(self, address: int, byte: int) -> None:
        _require(address not in _READ_ONLY, f"register {address:#x} is read-only")
        _require(address not in _SETTINGS or self._mode <= STANDBY, "settings change only in sleep or standby")
        if address == OP_MODE:
            self._change_mode(byte)
        else:
            self.registers[address] = self.registers[address] & ~byte if address == IRQ_FLAGS else byte

    def _change_mode(self, byte: int) -> None:
        _require(self.sending is None, "leaving transmit mode cut a packet off")
        before = self._mode
        if before != SLEEP:  # only then does the chip take a change of modem
            byte = byte & ~LORA_MODE | self.registers[OP_MODE] & LORA_MODE
        self.registers[OP_MODE] = byte
        if self._mode in (TRANSMIT, RECEIVE):
            self._check_modem()
        if self._mode == RECEIVE and before != RECEIVE:
            self._listening_since = time.monotonic()
        if self._mode == TRANSMIT:
            start, length = self.registers[TX_BASE], self.registers[PAYLOAD_LENGTH]
            _require(length > 0, "the payload length is 0")
            _require(bool(self.registers[PA_CONFIG] & 0x80), "PA_BOOST is off, so nothing reaches the antenna")
            packet = bytes((self._fifo * 2)[start : start + length])
            self.sending = self._ether.air.transmit(self, packet, self.modulation, time.monotonic())

    def _check_modem(self) -> None:
        registers = self.registers
        _require(bool(registers[OP_MODE] & LORA_MODE), "the chip is in FSK mode")
        _require(self.modulation.spreading_factor > 6, "SF6 needs an implicit header")
        _require(
            bool(registers[MODEM_3] & 8) == self.modulation.low_data_rate, "low data rate optimization is set wrong"
        )
        usual_framing = (
            registers[MODEM_2] & 4 and not registers[MODEM_1] & 1 and registers[PREAMBLE + 1] == PREAMBLE_SYMBOLS
        )
        _require(bool(usual_framing), "airtime is reckoned for a CRC, an explicit header and 8 preamble symbols")


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise MisuseError(complaint)
