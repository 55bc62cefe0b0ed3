"""A config as the board needs it: with every file that it names beside it, and its data where the service may write."""

import logging
import os
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import is_loopback
from fieldglass.errors import SetupError

log = logging.getLogger(__name__)

_FILE_SETTINGS = ("ca_file", "model", "site_model")


def config_files(path: Path, config: NodeConfig | GatewayConfig, broker_host: str | None) -> dict[str, bytes]:
    """By path below /etc/fieldglass. A node gets its own key and no other."""
    document, files = tomlkit.parse(path.read_text("utf-8-sig")), dict[str, bytes]()
    document["data_dir"] = "/var/lib/fieldglass"
    _gather(document, "", path.parent, files)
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


def _gather(section: MutableMapping[str, Any], prefix: str, folder: Path, files: dict[str, bytes]) -> None:
    for key, value in list(section.items()):
        name = f"{prefix}{key}"
        if isinstance(value, dict) and value.keys() in ({"file"}, {"env"}) and key != "ranges":
            secret = (
                (folder / Path(value["file"]).expanduser()).read_bytes()
                if "file" in value
                else os.environb[value["env"].encode()]
            )
            files[f"keys/{name}"] = secret
            value.clear()
            value["file"] = f"keys/{name}"
        elif isinstance(value, dict):
            _gather(value, f"{name}.", folder, files)
        elif isinstance(value, list):
            for number, entry in enumerate(entry for entry in value if isinstance(entry, dict)):
                _gather(entry, f"{name}.{entry.get('name', number)}.", folder, files)
        elif key in _FILE_SETTINGS:
            files[f"files/{name}"] = (folder / Path(value).expanduser()).read_bytes()
            section[key] = f"files/{name}"
