"""Loads a config without being told whose it is."""

from pathlib import Path

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import check, read_settings
from fieldglass.config.node import NodeConfig


def load_either(path: Path) -> NodeConfig | GatewayConfig:
    settings = read_settings(path)
    origin = str(path), path.resolve().parent
    is_a_nodes = settings.keys() & {"name", "address", "key"}
    return check(NodeConfig, settings, *origin) if is_a_nodes else check(GatewayConfig, settings, *origin)
