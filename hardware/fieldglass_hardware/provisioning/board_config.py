"""A config as the board needs it: with every file that it names beside it, and its data where the service may write."""

import logging
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import SecretStr

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import Section
from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import is_loopback
from fieldglass.errors import SetupError

log = logging.getLogger(__name__)


def config_files(path: Path, config: NodeConfig | GatewayConfig, broker_host: str | None) -> dict[str, bytes]:
    """By path below /etc/fieldglass. A node gets its own key and no other."""
    document, files = tomlkit.parse(path.read_text("utf-8-sig")), dict[str, bytes]()
    if not Path(document.get("camera", {}).get("folder", "/")).is_absolute():
        raise SetupError("`camera.folder` would not be found on the board; give a full path, outside /home")
    _gather(document, config, "", files)
    document["data_dir"] = "/var/lib/fieldglass"
    if isinstance(config, GatewayConfig):
        files |= {f"models/{model.name}": model.read_bytes() for model in config.models.folder.glob("*.tflite")}
        document.get("models", {}).pop("folder", None)
    elif config.wifi and broker_host:
        document["wifi"]["host"] = broker_host
    elif config.wifi and is_loopback(config.wifi.host):
        if not config.radio:
            raise SetupError(
                "`wifi.host` is localhost, which on the node is the node itself; name the gateway with --broker"
            )
        log.info("`wifi.host` is localhost, so this node will use its radio alone; name the gateway with --broker")
        del document["wifi"]
    return files | {f"{config.role}.toml": tomlkit.dumps(document).encode()}


def _gather(written: MutableMapping[str, Any], section: Section, prefix: str, files: dict[str, bytes]) -> None:
    """Points each setting that names a file, or a secret kept elsewhere, at a copy in `files`."""
    for key in list(written):
        name = f"{prefix}{key}"
        match getattr(section, key):
            case SecretStr() as secret if isinstance(written[key], dict):
                files[f"keys/{name}"] = secret.get_secret_value().encode()
                written[key].clear()
                written[key]["file"] = f"keys/{name}"
            case Path() as path if path.is_file():
                files[f"files/{name}"] = path.read_bytes()
                written[key] = f"files/{name}"
            case Section() as inner:
                _gather(written[key], inner, f"{name}.", files)
            case (Section(), *_) as entries:
                for written_entry, entry in zip(written[key], entries, strict=True):
                    _gather(written_entry, entry, f"{name}.{written_entry['name']}.", files)
