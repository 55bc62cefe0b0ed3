"""Decides which of a camera's pictures to send."""

import logging
import math
import time

from fieldglass.arrays import Pixels
from fieldglass.config.node import Camera as CameraConfig
from fieldglass.errors import InputError
from fieldglass.pictures.motion import moved
from fieldglass_device.outbox import Outbox
from fieldglass_hardware.cameras import Camera
from fieldglass_hardware.folder_camera import FolderCamera

log = logging.getLogger(__name__)

_LOOK_EVERY_S = 0.5


class Capture:
    def __init__(self, config: CameraConfig, camera: Camera, outbox: Outbox) -> None:
        self._config, self._camera, self._outbox = config, camera, outbox
        self._last: Pixels | None = None
        self._sent_at = -math.inf

    def step(self) -> float:
        config, now = self._config, time.monotonic()
        if config.source == "folder" and self._outbox.spool.counts()[0]:
            return 0.05  # files can wait for the link
        rest_s = _LOOK_EVERY_S if config.on_motion else config.interval_s
        try:
            if (picture := self._camera.capture()) is not None:
                self._consider(picture, now)
        except InputError as error:
            log.warning("skipped a picture: %s", error)
            rest_s = 0
        if isinstance(self._camera, FolderCamera):  # only now, so that a full disk or a power cut loses no file
            self._camera.move_on()
        return max(now + rest_s - time.monotonic(), 0)

    def _consider(self, picture: Pixels, now: float) -> None:
        if not self._config.on_motion or self._is_news(picture, now - self._sent_at):
            self._outbox.add_frame(picture)
            self._sent_at = now
        self._last = picture if self._config.on_motion else None

    def _is_news(self, picture: Pixels, since_sent_s: float) -> bool:
        if self._last is None or since_sent_s >= self._config.interval_s:
            return True
        return since_sent_s >= self._config.motion_gap_s and moved(self._last, picture)
