"""Stands in for picamera2 with a Camera Module 2. Tests copy it under that name."""

import pathlib
import time

import numpy as np

_SEES_EVERYTHING = {(640, 480): False, (1640, 1232): True, (1920, 1080): False, (3280, 2464): True}


class Picamera2:
    """Looks at a red target in a black frame, and hangs while a file named `stall` exists."""

    sensor_resolution = (3280, 2464)

    def __init__(self, camera_num=0):
        if camera_num:
            raise RuntimeError(f"there is no camera {camera_num}")
        self.config = self.started = None

    def create_still_configuration(self, main, raw=None, queue=True):
        main = main | {"size": tuple(side - side % 2 for side in main["size"])}
        return {"main": main, "raw": {"size": main["size"]} | (raw or {}), "queue": queue}

    def configure(self, config):
        assert not self.started
        self.config = config

    def start(self):
        assert self.config
        self.started = True

    def capture_metadata(self):
        assert self.started

    def capture_array(self, name):
        assert self.started and not self.config["queue"], "a queued frame would be stale"
        while pathlib.Path(__file__).with_name("stall").exists():
            time.sleep(1)
        red = {"BGR888": (255, 0, 0), "RGB888": (0, 0, 255)}[self.config[name]["format"]]
        picture = np.full((*self.config[name]["size"][::-1], 3), red, np.uint8)
        mode = next(size for size in _SEES_EVERYTHING if size[0] >= self.config["raw"]["size"][0])
        if _SEES_EVERYTHING[mode]:
            picture[[0, -1]] = picture[:, [0, -1]] = 0
        return picture
