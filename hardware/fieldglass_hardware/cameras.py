"""Cameras. Each gives RGB pictures."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Protocol

import numpy as np

from fieldglass.arrays import Pixels
from fieldglass.config.node import Camera as CameraConfig
from fieldglass.errors import FieldglassError, OutageError, SetupError
from fieldglass_hardware.folder_camera import FolderCamera

Capture = Callable[[], Pixels]


class Camera(Protocol):
    def capture(self) -> Pixels | None:
        """None while it has nothing new."""

    def close(self) -> None: ...


def open_camera(config: CameraConfig, data_dir: Path | None = None) -> Camera:
    if config.folder:
        return FolderCamera(config.folder, data_dir / "taken.txt" if data_dir else None)
    return WatchedCamera(start_picamera2 if config.source == "picamera2" else start_usb, config)


class WatchedCamera:
    """Captures in a process of its own, since a stalled camera library can only be killed."""

    def __init__(self, start: Callable[[CameraConfig], Capture], config: CameraConfig, deadline_s: float = 20) -> None:
        self._start, self._config, self._deadline_s = start, config, deadline_s
        self._child: tuple[BaseProcess, Connection] | None = None

    def capture(self) -> Pixels:
        _, pipe = self._child = self._child or self._spawn()
        with suppress(BrokenPipeError):  # it has already ended, and its reason is waiting in the pipe
            pipe.send(None)
        try:
            result = pipe.recv() if pipe.poll(self._deadline_s) else OutageError("the camera stalled; check its cable")
        except (EOFError, OSError):
            result = OutageError("the camera's process ended; check its cable and power")
        if isinstance(result, FieldglassError):
            self.close()
            raise result
        return np.asarray(result)

    def close(self) -> None:
        if self._child:
            (process, pipe), self._child = self._child, None
            process.kill()
            process.join(5)
            pipe.close()

    def _spawn(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._start, self._config, theirs), daemon=True)
        process.start()
        theirs.close()
        return process, ours


def _serve(start: Callable[[CameraConfig], Capture], config: CameraConfig, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group; the node ends us
    try:
        capture = start(config)
        while pipe.recv() is None:
            pipe.send(capture())
    except EOFError:
        pass
    except Exception as error:
        pipe.send(error if isinstance(error, FieldglassError) else OutageError(f"the camera failed: {error}"))


def start_picamera2(config: CameraConfig) -> Capture:
    try:
        from picamera2 import Picamera2
    except ImportError:
        raise SetupError(
            "picamera2 does not load; run `sudo apt install python3-picamera2` and let the environment see system "
            "packages, or choose another `camera.source`"
        ) from None
    except ValueError as error:  # Bookworm's simplejpeg, which it imports, is built for NumPy 1
        raise SetupError(
            f"picamera2 does not load ({error}); run `pip install --ignore-installed --no-deps simplejpeg`"
        ) from None
    camera = Picamera2(config.device)
    # libcamera names formats by their bits, highest first: BGR888 is R, G, B in memory.
    stream = {"size": (config.width, config.height), "format": "BGR888"}
    # Left to itself, picamera2 takes the nearest sensor mode, which may be a crop. Half and full size see everything.
    width, height = camera.sensor_resolution
    step = 2 if 2 * config.width <= width and 2 * config.height <= height else 1
    raw = {"size": (width // step, height // step)}
    camera.configure(camera.create_still_configuration(main=stream, raw=raw, queue=False))
    camera.start()
    for _ in range(8):  # exposure and white balance settle over the first frames
        camera.capture_metadata()
    return lambda: np.ascontiguousarray(camera.capture_array("main"))


def start_usb(config: CameraConfig) -> Capture:
    import cv2

    camera = cv2.VideoCapture(config.device, cv2.CAP_V4L2)
    camera.set(cv2.CAP_PROP_FRAME_WIDTH, config.width)
    camera.set(cv2.CAP_PROP_FRAME_HEIGHT, config.height)

    def capture() -> Pixels:
        for _ in range(4):  # V4L2's queue holds frames from just after the last capture
            camera.grab()
        worked, picture = camera.read()
        if not worked:
            raise OutageError(f"/dev/video{config.device} gives no picture; check the cable and `camera.device`")
        return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))

    return capture
