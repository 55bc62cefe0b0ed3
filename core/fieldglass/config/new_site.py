"""Writes the configs and keys of a new site."""

import json
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

import tomli

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import check
from fieldglass.config.shared import Radio, is_loopback
from fieldglass.durable import write_durably
from fieldglass.errors import SetupError
from fieldglass.link.packets import KEY_BYTES

_KEY_FILE = "keys/camera-1.key"
_KEY_SETTING = f'{{ file = "{_KEY_FILE}" }}'

_GATEWAY = """\
# Paths are relative to this file. docs/config.md lists every setting.
format = 1
site = {site}
data_dir = "data"

[mqtt]
host = {host}
port = {port}
client_id = {client_id}  # the broker keeps our backlog under this name
topics = {topics}

{influx}

[radio]  # used if an RFM9x is fitted
region = {region}

[[nodes]]
name = "camera-1"
address = 1
key = {key}
"""

_NODE = """\
# `fieldglass provision` puts this on a card. docs/config.md lists every setting.
format = 1
site = {site}
name = {name}
address = {address}
key = {{ file = {key_file} }}
data_dir = {data_dir}

[camera]
source = "picamera2"  # or "usb"; or "folder", with folder = "..."
interval_s = 60
tasks = {tasks}  # "masks", "retina"
"""
_SHARED_WITH_NODES = {"region", "frequency_mhz", "bandwidth_khz", "spreading_factor", "coding_rate"}


def node_config(gateway: GatewayConfig, name: str, address: int, key_file: str, tasks: Sequence[str] = ()) -> str:
    """With the gateway's channel and broker, but not its login."""
    fields = {"site": gateway.site, "name": name, "address": address, "key_file": key_file, "tasks": list(tasks)}
    fields["data_dir"] = f"{name}-data"  # or one node would send what another had spooled
    text, sections = _NODE.format_map({name: _toml(value) for name, value in fields.items()}), {}
    if gateway.radio:
        usual = Radio.model_validate({"region": gateway.radio.region}).model_dump(exclude={"region"})
        settings = gateway.radio.model_dump(include=_SHARED_WITH_NODES)
        sections["[radio]"] = {key: value for key, value in settings.items() if value != usual.get(key)}
    if gateway.mqtt:
        title = "[wifi]  # the gateway's broker as the node reaches it; tried before the radio"
        sections[title] = gateway.mqtt.model_dump(include={"host", "port", "protocol", "tls"}, exclude_unset=True)
    for title, settings in sections.items():
        text += "".join([f"\n{title}\n", *(f"{key} = {_toml(value)}\n" for key, value in settings.items())])
    return text


def write_site(folder: Path, region: str, broker: str, topics: list[str], influx_url: str | None) -> list[Path]:
    host, port = _host_and_port(broker)
    if not topics and not is_loopback(host):
        raise SetupError(f"{host} may carry other people's messages; name yours, as in --topic 'site/#'")
    site = re.sub(r"[^A-Za-z0-9]+", "-", folder.resolve().name).strip("-")[:40] or "site"
    settings = {
        "site": site,
        "host": host,
        "port": port,
        "client_id": f"fieldglass-{secrets.token_hex(6)}",
        "topics": topics or ["#"],
        "region": region.upper(),
    }
    fields = {name: _toml(value) for name, value in settings.items()}
    fields["influx"] = (
        f"[influx]\nurl = {_toml(influx_url)}" if influx_url else '# [influx]\n# url = "http://localhost:8086"'
    )
    key = secrets.token_hex(KEY_BYTES)
    gateway = check(
        GatewayConfig, tomli.loads(_GATEWAY.format(key=_toml(key), **fields)), "the options do not make a config"
    )

    files = {
        folder / _KEY_FILE: key + "\n",
        folder / "node.toml": node_config(gateway, "camera-1", 1, _KEY_FILE),
        folder / "gateway.toml": _GATEWAY.format(key=_KEY_SETTING, **fields),
    }
    for path in filter(Path.exists, files):
        raise SetupError(f"{path} already exists; edit it, or name another folder")
    for path, text in files.items():
        write_durably(path, text.encode())
    return list(files)


def _host_and_port(broker: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{broker}")
        if parts.hostname and not parts.path and not parts.username:
            return parts.hostname, parts.port or 1883
    except ValueError:
        pass
    raise SetupError("--broker is not an address; write it like localhost:1883")


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are also TOML's."""
    return json.dumps(value, ensure_ascii=False)
