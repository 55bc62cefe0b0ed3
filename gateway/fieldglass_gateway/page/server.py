"""Serves the page on a thread of its own."""

import errno
import logging
import socket
import threading

import uvicorn
from starlette.types import ASGIApp

from fieldglass.config.gateway import Page
from fieldglass.errors import SetupError

log = logging.getLogger(__name__)


class PageServer:
    def __init__(self, app: ASGIApp, config: Page) -> None:
        listener = _listen(config.host, config.port)
        host = f"[{config.host}]" if ":" in config.host else config.host
        self.url = f"http://{host}:{listener.getsockname()[1]}/"
        options = uvicorn.Config(
            app, log_config=None, log_level="error", lifespan="off", ws="none", timeout_graceful_shutdown=1
        )
        self._server = uvicorn.Server(options)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="page", daemon=True)
        self._thread.start()
        log.info("the site page is at %s", self.url)

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join(3)


def _listen(host: str, port: int) -> socket.socket:
    """A taken port must not keep the gateway from storing readings."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno != errno.EADDRINUSE or not port:
            raise SetupError(f"cannot listen on {host}:{port} ({error}); check `page.host` and `page.port`") from None
    log.warning("port %d is taken, so the page moves to a free one; set `page.port` to fix it", port)
    return _listen(host, 0)
