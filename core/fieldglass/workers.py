"""The threads of a service: each is run again after a failure, and says what is wrong meanwhile."""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable

from fieldglass.errors import FieldglassError, OutageError

log = logging.getLogger(__name__)

Step = Callable[[], float | None]
"""Returns how long to rest before the next, or None when it has finished."""

_FIRST_RETRY_S, _LAST_RETRY_S = 0.5, 5.0


class Worker:
    def __init__(self, name: str, step: Step, stop: threading.Event) -> None:
        self.name, self._step, self._stop = name, step, stop
        self.problem: str | None = None
        self._busy_since = math.inf
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    @property
    def busy_s(self) -> float:
        """How long the present step has taken so far."""
        return max(time.monotonic() - self._busy_since, 0)

    def join(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        rest_s: float | None = 0.0
        retry_s = _FIRST_RETRY_S
        while rest_s is not None and not self._stop.wait(rest_s):
            self._busy_since = time.monotonic()
            try:
                rest_s, retry_s = self._step(), _FIRST_RETRY_S
            except Exception as error:
                foreseen = isinstance(error, FieldglassError | OSError | sqlite3.OperationalError)
                if str(error) != self.problem and not self._stop.is_set():
                    log.warning("%s: %s", self.name, error, exc_info=not foreseen)
                self.problem = str(error)
                rest_s = max(retry_s, error.retry_after_s if isinstance(error, OutageError) else 0)
                retry_s = min(2 * retry_s, _LAST_RETRY_S)
            else:
                if self.problem:
                    log.info("%s works again", self.name)
                self.problem = None
            self._busy_since = math.inf
