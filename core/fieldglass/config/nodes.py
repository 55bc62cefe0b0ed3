"""Adds nodes to a gateway's config and revokes them, leaving the rest of the file as it was written."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path

import tomlkit

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import check, load
from fieldglass.config.new_site import node_config
from fieldglass.config.node import NodeConfig
from fieldglass.durable import write_durably
from fieldglass.errors import SetupError
from fieldglass.link.packets import KEY_BYTES


def add_node(path: Path, name: str, tasks: Sequence[str]) -> Path:
    """Returns the new node's config, which lies beside the gateway's."""
    gateway, document = _open(path)
    if name in [node.name for node in gateway.nodes] + [camera.name for camera in gateway.cameras]:
        raise SetupError(f"there is already a {name}; choose another name, or revoke that one")
    address = min(set(range(1, 256)) - {node.address for node in gateway.nodes}, default=None)
    if address is None:
        raise SetupError("all 255 addresses are taken; revoke a node, or add a gateway")
    key_file, node_file, key = f"keys/{name}.key", path.parent / f"{name}.toml", secrets.token_hex(KEY_BYTES)
    text = node_config(gateway, name, address, key_file, tasks)
    check(NodeConfig, tomlkit.parse(text).unwrap() | {"key": key}, "the options do not make a node")
    if node_file.exists():
        raise SetupError(f"{node_file} already exists; remove it, or choose another name")
    if any(entry["key"] == {"file": key_file} for entry in document.unwrap().get("nodes", ())):
        raise SetupError(f"{key_file} is another node's key; choose another name")

    entry = tomlkit.parse(f'name = "{name}"\naddress = {address}\nkey = {{ file = "{key_file}" }}\n')
    if not document.get("nodes"):
        document["nodes"] = tomlkit.aot()
    document["nodes"].append(dict(entry))
    document["nodes"][-1].trivia.indent = "\n"
    _write_for_owner_of(path, {path.parent / key_file: f"{key}\n", node_file: text, path: tomlkit.dumps(document)})
    return node_file


def revoke_node(path: Path, name: str) -> None:
    gateway, document = _open(path)
    names = [node.name for node in gateway.nodes]
    if name not in names:
        raise SetupError(f"there is no node {name}; the nodes are {', '.join(names) or 'none'}")
    del document["nodes"][names.index(name)]
    _write_for_owner_of(path, {path: tomlkit.dumps(document)})


def _open(path: Path) -> tuple[GatewayConfig, tomlkit.TOMLDocument]:
    return load(GatewayConfig, path), tomlkit.parse(path.read_text("utf-8-sig"))


def _write_for_owner_of(config: Path, files: dict[Path, str]) -> None:
    """Under sudo, the service must still be able to read them."""
    owner = config.stat()
    for path, text in files.items():
        write_durably(path, text.encode())
        for made in {path, path.parent} - {config.parent} if os.geteuid() == 0 else ():
            os.chown(made, owner.st_uid, owner.st_gid)
