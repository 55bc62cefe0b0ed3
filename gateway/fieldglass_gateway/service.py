"""Keeps a gateway running: through a damaged journal, and through changes to its list of nodes."""

import logging
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import load
from fieldglass.durable import claim_folder
from fieldglass.errors import SetupError
from fieldglass.watchdog import feed_watchdog
from fieldglass_gateway.gateway import Gateway
from fieldglass_gateway.store.salvage import salvage

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.5


def serve(path: Path, config: GatewayConfig, stop: threading.Event, train_lstms: Sequence[str] = ()) -> None:
    """Runs until `stop`. `config` is what `path` held at the start."""
    watched = _WatchedConfig(path, config)
    while not stop.is_set():
        config = watched.config
        with closing(Gateway(config, train_lstms=train_lstms)) as gateway:
            while watched.nodes() == config.nodes and not gateway.database.damaged.is_set():
                if gateway.is_responsive:
                    feed_watchdog()
                if stop.wait(_LOOK_EVERY_S):
                    break
        if gateway.database.damaged.is_set():
            with claim_folder(config.data_dir):
                salvage(config.data_dir)


class _WatchedConfig:
    """Only the nodes are taken from a changed file, so that a half-made edit elsewhere does no harm."""

    def __init__(self, path: Path, config: GatewayConfig) -> None:
        self.config, self._path, self._version = config, path, 0

    def nodes(self) -> tuple[object, ...]:
        try:
            # The change time, since a file's new owner can be what makes it readable.
            if (version := self._path.stat().st_ctime_ns) != self._version:
                self._version = version
                if (nodes := load(GatewayConfig, self._path).nodes) != self.config.nodes:
                    log.info("the nodes are now %s", ", ".join(node.name for node in nodes) or "none")
                    self.config = self.config.model_copy(update={"nodes": nodes})
        except SetupError as error:
            log.warning("keeping the nodes as they were: %s", error)
        except OSError:
            pass  # an editor is replacing it
        return self.config.nodes
