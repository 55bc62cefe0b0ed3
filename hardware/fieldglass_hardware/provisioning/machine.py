"""Who a board is on the network, and who may log in to it."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from fieldglass.errors import InputError


@dataclass(frozen=True)
class Wifi:
    name: str
    password: str
    """Empty for an open network."""
    country: str

    def __post_init__(self) -> None:
        if not (0 < len(self.name.encode()) <= 32 and self.name.isprintable()):
            raise InputError("a Wi-Fi name has 1 to 32 bytes, and no control characters; check --wifi")
        if self.password and not (8 <= len(self.password) <= 63 or self._is_derived):
            raise InputError("a Wi-Fi password has 8 to 63 characters; check it")
        if not re.fullmatch("[A-Z]{2}", self.country):
            raise InputError("Wi-Fi stays off until it has a country; give two letters, as in --country DE")

    @property
    def key(self) -> str:
        """As IEEE 802.11 derives it, so that the password itself is never on the card."""
        if self._is_derived or not self.password:
            return self.password
        return hashlib.pbkdf2_hmac("sha1", self.password.encode(), self.name.encode(), 4096, 32).hex()

    @property
    def _is_derived(self) -> bool:
        return bool(re.fullmatch("[0-9a-fA-F]{64}", self.password))


@dataclass(frozen=True)
class Machine:
    host_name: str
    user: str = "field"
    ssh_keys: tuple[str, ...] = ()
    wifi: Wifi | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch("[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", self.host_name):
            raise InputError(f"{self.host_name!r} is no host name; give --hostname up to 63 of a-z, 0-9 and `-`")
        if not re.fullmatch("[a-z][a-z0-9_-]{0,31}", self.user) or self.user in ("root", "fieldglass"):
            raise InputError(f"{self.user!r} cannot be the login; give --user another, of a-z, 0-9, `-` and `_`")


def read_ssh_keys(path: Path) -> list[str]:
    lines = [line.strip() for line in path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()]
    keys = [line for line in lines if line and not line.startswith(b"#")]
    try:
        for key in keys or [b""]:
            load_ssh_public_key(key)
    except (ValueError, UnsupportedAlgorithm):
        raise InputError(f"{path} is not an OpenSSH public key; name the file that ends in .pub") from None
    return [b" ".join(key.split()[:2]).decode() for key in keys]
