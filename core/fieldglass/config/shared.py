"""Sections that both the node and the gateway have."""

import ipaddress
import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, SecretStr, model_validator

from fieldglass.config.loading import ExistingPath, Secret, Section, mistake
from fieldglass.link.airtime import Lora
from fieldglass.link.duty import WINDOW_S
from fieldglass.link.packets import KEY_BYTES
from fieldglass.link.regions import REGIONS, Band

OWN_TOPICS = "fieldglass/"


def _plain_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}", name):
        raise ValueError("use up to 63 letters, digits, `-` and `_`, starting with a letter or digit")
    return name


def _link_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch(f"[0-9a-fA-F]{{{2 * KEY_BYTES}}}", key.get_secret_value()):
        raise ValueError(f"a key is {2 * KEY_BYTES} hexadecimal digits; make one with `openssl rand -hex {KEY_BYTES}`")
    return key


Name = Annotated[str, AfterValidator(_plain_name)]
Baud = Annotated[int, Field(gt=0, le=100_000_000)]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Identity(Section):
    name: Name
    address: int = Field(ge=1, le=255)
    key: Annotated[Secret, AfterValidator(_link_key)]

    @property
    def key_bytes(self) -> bytes:
        return bytes.fromhex(self.key.get_secret_value())


class Radio(Section):
    region: str
    frequency_mhz: float
    bandwidth_khz: int
    spreading_factor: int = Field(default=7, ge=7, le=12)
    coding_rate: int = Field(default=5, ge=5, le=8)
    power_dbm: int = Field(default=13, ge=5, le=20)
    antenna_gain_dbi: float = 2.15
    chip_select_pin: str = "CE1"
    reset_pin: str = "D25"

    @property
    def modulation(self) -> Lora:
        return Lora(self.spreading_factor, self.bandwidth_khz * 1000, self.coding_rate)

    @property
    def band(self) -> Band:
        band = REGIONS[self.region].band_holding(self.frequency_mhz, self.bandwidth_khz)
        assert band is not None
        return band

    @model_validator(mode="before")
    @classmethod
    def _take_region_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        name = str(given.get("region", "")).upper()
        if name not in REGIONS:
            note = " (AS923's rules differ by country, and none is built in)" if name.startswith("AS923") else ""
            raise mistake("region", f"set it to one of {', '.join(REGIONS)}{note}")
        region = REGIONS[name]
        return {"frequency_mhz": region.default_mhz, "bandwidth_khz": region.bandwidths_khz[0], **given, "region": name}

    @model_validator(mode="after")
    def _obey_region(self) -> "Radio":
        region = REGIONS[self.region]
        if self.bandwidth_khz not in region.bandwidths_khz:
            allowed = " or ".join(map(str, region.bandwidths_khz))
            raise mistake("bandwidth_khz", f"set it to {allowed}, as {self.region} requires of a fixed channel")
        if region.band_holding(self.frequency_mhz, self.bandwidth_khz) is None:
            bands = ", ".join(f"{band.low_mhz}-{band.high_mhz}" for band in region.bands)
            raise mistake("frequency_mhz", f"fit the whole {self.bandwidth_khz} kHz channel inside one of {bands} MHz")
        if self.power_dbm + self.antenna_gain_dbi > self.band.eirp_dbm + 1e-9:
            most_dbm = self.band.eirp_dbm - self.antenna_gain_dbi
            raise mistake("power_dbm", f"with this antenna the band allows {most_dbm:.4g} dBm; lower it")
        if self.modulation.airtime_s(self.modulation.packet_bytes) > self.band.duty_cycle * WINDOW_S:
            raise mistake("spreading_factor", "one packet would outlast this band's airtime for an hour; lower it")
        return self


class Broker(Section):
    host: str = Field(default="localhost", min_length=1)
    port: int = Field(default=1883, ge=1, le=65535)
    protocol: Literal["5", "3.1.1"] = "5"
    username: str | None = None
    password: Secret | None = None
    tls: bool = False
    ca_file: ExistingPath | None = None

    @model_validator(mode="after")
    def _be_complete(self) -> "Broker":
        if (self.username is None) != (self.password is None):
            raise mistake("password" if self.username else "username", "add it, as a login needs both")
        if self.ca_file and not self.tls:
            raise mistake("tls", "set it to true, or remove `ca_file`")
        return self


class SerialPort(Section):
    name: Name
    port: str
    baud: Baud = 9600
    columns: tuple[str, ...] = ()
    """Names for CSV lines, where the device prints no header."""
