"""The set-up folder: all that install.sh needs to make a board a node or a gateway."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import is_loopback
from fieldglass.durable import write_durably
from fieldglass.errors import SetupError
from fieldglass_hardware.provisioning import wheels
from fieldglass_hardware.provisioning.board_config import config_files
from fieldglass_hardware.provisioning.card import FOLDER, Card
from fieldglass_hardware.provisioning.machine import Machine


@dataclass(frozen=True)
class Setup:
    config_path: Path
    config: NodeConfig | GatewayConfig
    broker_host: str | None = None
    bundle: bool = False
    python: str | None = None
    debs: Sequence[Path] = ()

    def write_to_card(self, card: Card, machine: Machine) -> None:
        if self.bundle and card.is_32_bit:
            raise SetupError("--bundle holds 64-bit wheels, and this is a 32-bit image; flash the 64-bit one")
        first_boot = card.first_boot_files(machine, has_radio=self.config.radio is not None)
        files = self._files(self.python or card.python, "first-boot.sh", "fieldglass-install.service")
        _write_setup(card.folder / FOLDER, files)
        for name, text in first_boot.items():  # the command line comes last, once all that it starts is there
            write_durably(card.folder / name, text.encode(errors="surrogateescape"))

    def write_as_script(self, folder: Path) -> None:
        if folder.exists() and any(folder.iterdir()) and not (folder / "role").exists():
            raise SetupError(f"{folder} holds other things; name a new folder")
        if self.bundle and not self.python:
            raise SetupError("--bundle needs the board's Python; add --python 3.10 for JetPack 6, or what it has")
        _write_setup(folder, self._files(self.python or ""))

    def _files(self, python: str, *more_templates: str) -> dict[str, bytes]:
        config, packages, templates = self.config, ["python3-venv", "libaom3"], ["install.sh", *more_templates]
        if isinstance(config, NodeConfig) and config.camera and config.camera.source == "picamera2":
            packages.append("python3-picamera2")
        if isinstance(config, GatewayConfig) and config.mqtt and is_loopback(config.mqtt.host):
            packages.append("mosquitto")
            templates.append("mosquitto.conf")
        name, wheel = wheels.own_wheel()
        all_wheels = wheels.with_dependencies(name, wheel, python) if self.bundle else {name: wheel}
        return {
            "role": f"{config.role}\n".encode(),
            "packages": "".join(f"{package}\n" for package in packages).encode(),
            "fieldglass.service": _template("fieldglass.service").replace(b"@ROLE@", config.role.encode()),
            **({"bundled": b""} if self.bundle else {}),
            **{name: _template(name) for name in templates},
            **{
                f"config/{name}": data
                for name, data in config_files(self.config_path, config, self.broker_host).items()
            },
            **{f"wheels/{name}": content for name, content in all_wheels.items()},
            **{f"debs/{path.name}": path.read_bytes() for path in self.debs},
        }


def _template(name: str) -> bytes:
    return (resources.files(__package__) / "files" / name).read_bytes()


def _write_setup(folder: Path, files: Mapping[str, bytes]) -> None:
    """An earlier set-up goes first, so that another node's key cannot stay behind."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(mode=0o700, parents=True)
    if (needed := sum(map(len, files.values())) + 2_000_000) > shutil.disk_usage(folder).free:
        raise SetupError(f"{folder} has no room for {needed // 10**6} MB; leave out --bundle or --deb")
    for name, content in files.items():
        write_durably(folder / name, content)
