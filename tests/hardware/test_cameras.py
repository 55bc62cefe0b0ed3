"""picamera2 and V4L2 cannot load here, so twins that follow their documented behaviour stand in."""

import shutil
from typing import ClassVar

import cv2
import numpy as np
import pytest

from fieldglass.config.node import Camera
from fieldglass.errors import OutageError, SetupError
from fieldglass_hardware.cameras import WatchedCamera, start_picamera2, start_usb
from support import ROOT


def test_the_pi_camera_gives_its_whole_view_in_rgb_and_is_restarted_when_it_stalls(tmp_path, monkeypatch):
    shutil.copy(ROOT / "tests/picamera2_twin.py", tmp_path / "picamera2.py")
    monkeypatch.syspath_prepend(tmp_path)
    camera = WatchedCamera(start_picamera2, Camera(width=64, height=48), deadline_s=6)
    picture = camera.capture()
    assert picture.shape == (48, 64, 3) and picture[:2, 9].tolist() == [[0, 0, 0], [255, 0, 0]]
    (tmp_path / "stall").touch()
    with pytest.raises(OutageError, match="stalled"):
        camera.capture()
    (tmp_path / "stall").unlink()
    assert (camera.capture() == picture).all()
    camera.close()


@pytest.mark.parametrize(
    ("code", "package"),
    [("import libcamera_that_is_not_there", "python3-picamera2"), ("raise ValueError('dtype size')", "simplejpeg")],
)
def test_a_camera_library_that_does_not_load_names_the_package_to_install(code, package, tmp_path, monkeypatch):
    (tmp_path / "picamera2.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SetupError, match=package):
        WatchedCamera(start_picamera2, Camera()).capture()


class Webcam:
    """Gives B, G, R, and four stale frames first."""

    frames: ClassVar = []

    def __init__(self, index, backend):
        Webcam.frames = [np.zeros((4, 4, 3), np.uint8)] * 4 + [np.full((4, 4, 3), (0, 0, 255), np.uint8)]

    def set(self, setting, value):
        return True

    def grab(self):
        return self.read()[0]

    def read(self):
        return (True, self.frames.pop(0)) if self.frames else (False, None)


def test_a_usb_camera_gives_a_fresh_rgb_picture_or_an_outage(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    capture = start_usb(Camera(source="usb"))
    assert capture()[0, 0].tolist() == [255, 0, 0]
    with pytest.raises(OutageError, match="/dev/video0"):
        capture()
