"""From a site's videos and photos to training, validation and test folders."""

import logging
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels
from fieldglass.errors import InputError
from fieldglass.pictures.files import SUFFIXES, find_files, png_bytes, read_rgb
from fieldglass.pictures.quality import luma
from fieldglass.tables.writing import write_csv

log = logging.getLogger(__name__)

VIDEO_SUFFIXES = {".avi", ".h264", ".m4v", ".mjpeg", ".mkv", ".mov", ".mp4", ".webm"}
SPLITS = ("train", "validation", "test")
_HELD_OUT_SHARE = 0.1
_SKETCH_SIDE, _ALIKE = 16, 0.98


def make_dataset(sources: Sequence[Path], out: Path, every_s: float) -> dict[str, int]:
    """Repeats go before the split, and each split is one unbroken stretch, so neighbouring frames stay together."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose a new --out, so that old and new splits cannot mix")
    files = find_files(sources, SUFFIXES | VIDEO_SUFFIXES, "pictures or videos")
    out.mkdir(parents=True, exist_ok=True)
    sketches, origins = _Sketches(), list[str]()
    counts = dict.fromkeys((*SPLITS, "duplicates", "unreadable"), 0)
    with tempfile.TemporaryDirectory(dir=out) as staging:
        for file in files:
            try:
                for origin, picture in _pictures_in(file, every_s):
                    if sketches.add_if_new(picture):
                        Path(staging, f"{len(origins):06}.png").write_bytes(png_bytes(picture))
                        origins.append(origin)
                    else:
                        counts["duplicates"] += 1
            except InputError as error:
                log.warning("skipped: %s", error)
                counts["unreadable"] += 1
        if len(origins) < len(SPLITS):
            raise InputError(f"only {len(origins)} of the pictures differ, too few to split; add more varied ones")

        held_out = max(round(len(origins) * _HELD_OUT_SHARE), 1)
        splits = np.repeat(SPLITS, (len(origins) - 2 * held_out, held_out, held_out)).tolist()
        listing = [("picture", "source")]
        for number, (split, origin) in enumerate(zip(splits, origins, strict=True)):
            (out / split).mkdir(exist_ok=True)
            Path(staging, f"{number:06}.png").rename(out / split / f"{number:06}.png")
            listing.append((f"{split}/{number:06}.png", origin))
            counts[split] += 1
    write_csv(out / "sources.csv", listing)
    return counts


class _Sketches:
    """Tiny copies with brightness and contrast taken out, so that a resized or re-exposed picture is still a repeat."""

    def __init__(self) -> None:
        self._kept: Array = np.zeros((64, _SKETCH_SIDE**2), np.float32)
        self._count = 0

    def add_if_new(self, picture: Pixels) -> bool:
        sketch = luma(cv2.resize(picture, (_SKETCH_SIDE, _SKETCH_SIDE), interpolation=cv2.INTER_AREA)).ravel()
        sketch += 0.5 - sketch.mean()  # the half level makes all blank pictures alike
        sketch /= np.linalg.norm(sketch)
        if (self._kept[: self._count] @ sketch > _ALIKE).any():
            return False
        if self._count == len(self._kept):
            self._kept = np.vstack([self._kept, self._kept])
        self._kept[self._count], self._count = sketch, self._count + 1
        return True


def _pictures_in(file: Path, every_s: float) -> Iterator[tuple[str, Pixels]]:
    origin = str(file.resolve())  # absolute, so that FFmpeg cannot take it for an address
    if file.suffix.lower() not in VIDEO_SUFFIXES:
        yield origin, read_rgb(file)
        return
    video, number = cv2.VideoCapture(origin, cv2.CAP_FFMPEG), 0
    rate = video.get(cv2.CAP_PROP_FPS)
    stride = max(round(every_s * (rate if 0 < rate < math.inf else 25)), 1)
    while video.grab():
        if number % stride == 0 and (frame := video.retrieve()[1]) is not None:
            yield f"{origin}, frame {number}", np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB))
        number += 1
    video.release()
    if not number:
        raise InputError(f"{file} is not a readable video")
