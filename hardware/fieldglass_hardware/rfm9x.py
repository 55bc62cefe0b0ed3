"""An RFM9x LoRa radio, through Adafruit's driver, with that driver's traps closed."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from adafruit_rfm9x import RFM9x

from fieldglass.config.shared import Radio
from fieldglass.errors import OutageError, SetupError
from fieldglass.link.airtime import Lora
from fieldglass.link.station import Reception

_POLL_S = 0.005
_VERSION, _LNA_BOOST, _RSSI_FLOOR_DBM = 0x12, 3, -157


class Wiring(NamedTuple):
    spi: Any
    chip_select: Any
    reset: Any
    release: Callable[[], None] = lambda: None


class _Driver(RFM9x):  # type: ignore[misc]
    signal_detected = RFM9x._RegisterBits(0x18)  # RegModemStat, bit 0
    version = RFM9x._RegisterBits(0x42, bits=8)

    def __init__(self, wiring: Wiring, frequency_mhz: float) -> None:
        self._BUFFER = bytearray(4)  # all instances would otherwise share one
        super().__init__(wiring.spi, wiring.chip_select, wiring.reset, frequency_mhz, agc=True)
        self.lna_boost_hf = _LNA_BOOST  # off after a reset; Semtech's own driver turns it on

    def tx_done(self) -> bool:
        time.sleep(_POLL_S)  # `send` asks in a tight loop
        return bool(super().tx_done())

    @property
    def packet_dbm(self) -> float:
        """As Semtech corrects it: the register's slope is too shallow, and below the noise it reads the noise."""
        return round(float(_RSSI_FLOOR_DBM + (self.last_rssi - _RSSI_FLOOR_DBM) * 17 / 16 + min(self.last_snr, 0)), 1)


class Rfm9x:
    def __init__(self, config: Radio, wiring: Wiring) -> None:
        self._wiring = wiring
        try:
            self._driver = _Driver(wiring, config.frequency_mhz)
        except RuntimeError:
            wiring.release()
            raise SetupError(
                "no RFM9x answers on SPI; check that it is seated, and `radio.chip_select_pin` and `radio.reset_pin`"
            ) from None
        # By the datasheet this gives 3 dB less than the driver says. Taking the driver's word errs on the lawful side.
        self._driver.tx_power = config.power_dbm
        self.tune(config.modulation)

    def tune(self, modulation: Lora) -> None:
        self.modulation, driver = modulation, self._driver
        driver.idle()
        driver.signal_bandwidth = modulation.bandwidth_hz
        driver.spreading_factor = modulation.spreading_factor
        driver.coding_rate = modulation.coding_rate
        driver.low_datarate_optimize = modulation.low_data_rate
        driver.listen()

    def send(self, packet: bytes) -> None:
        # The driver insists on four RadioHead header bytes, so they carry the first four of ours.
        header = dict(zip(("destination", "node", "identifier", "flags"), packet, strict=False))
        self._driver.xmit_timeout = 1.1 * self.modulation.airtime_s(len(packet)) + 0.5
        if not self._driver.send(packet[4:], keep_listening=True, **header):
            raise OutageError("the radio did not finish sending; check its power supply")

    def receive(self, timeout_s: float) -> Reception | None:
        if self._driver.version != _VERSION:  # a loose bus can read as all ones, which looks like a busy channel
            raise OutageError("the radio no longer answers; check that it is seated")
        if not self._driver.long_range_mode:
            raise OutageError("the radio has lost its settings; check its power supply")
        deadline = time.monotonic() + timeout_s
        while not self._driver.rx_done():  # the driver's own wait spins a whole core
            if time.monotonic() >= deadline:
                return None
            time.sleep(_POLL_S)
        packet = self._driver.receive(timeout=0, with_header=True)
        return Reception(bytes(packet), self._driver.packet_dbm, self._driver.last_snr) if packet else None

    def hears_carrier(self) -> bool:
        return bool(self._driver.signal_detected)

    def close(self) -> None:
        self._driver.sleep()
        self._wiring.release()


def has_spi() -> bool:
    return any(Path("/dev").glob("spidev*"))


def open_fitted(config: Radio) -> Rfm9x:
    """The radio on this board's SPI header."""
    if not has_spi():
        raise SetupError("this machine has no SPI bus; on a Pi, turn it on with `sudo raspi-config nonint do_spi 0`")
    try:
        import board
        import digitalio

        with ExitStack() as claimed:
            pins = [getattr(board, name) for name in (config.chip_select_pin, config.reset_pin)]
            chip_select, reset = (claimed.enter_context(digitalio.DigitalInOut(pin)) for pin in pins)
            wiring = Wiring(_spi_bus(), chip_select, reset, claimed.pop_all().close)
    except Exception as error:  # each GPIO library beneath Blinka has exceptions of its own
        fix = "install `fieldglass[pi]`, and check the pin names in [radio]"
        if "busy" in str(error).lower():
            fix = "the kernel holds the chip-select line, so add `dtoverlay=spi0-0cs` to config.txt and reboot"
        raise SetupError(f"cannot claim the radio's pins ({error}); {fix}") from None
    return Rfm9x(config, wiring)


@cache
def _spi_bus() -> Any:
    """One for good: Blinka never closes its file, and the lock that keeps two radios apart is the object's own."""
    import board
    import busio

    return busio.SPI(board.SCK, MOSI=board.MOSI, MISO=board.MISO)
