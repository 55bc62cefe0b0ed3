"""Loads a config without being told whose it is."""

from pathlib import Path

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import load, read_settings
from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import Identity


def load_either(path: Path) -> NodeConfig | GatewayConfig:
    is_a_nodes = read_settings(path).keys() & Identity.model_fields.keys()
    return load(NodeConfig, path) if is_a_nodes else load(GatewayConfig, path)
