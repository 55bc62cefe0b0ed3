"""Stands in for picamera2, as its manual describes it. Tests copy it under that name."""

import pathlib
import time

import numpy as np


class Picamera2:
    """Looks at a red target, and hangs while a file named `stall` exists."""

    def __init__(self, camera_num=0):
        self.config = self.started = None

    def create_still_configuration(self, main, queue=True):
        return {"main": main, "queue": queue}

    def configure(self, config):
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
        return np.full((*self.config[name]["size"][::-1], 3), red, np.uint8)
