"""Every model on one test set, its latency beside the default's, and what restoring adds to Lanczos.

python benchmarks/upscaling.py CLEAN_SET_DIR CODED_SET_DIR
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from fieldglass import Upscaler
from fieldglass.arrays import size_of
from fieldglass.codec.budget import Budget
from fieldglass.codec.decoder import decode
from fieldglass.codec.encoder import encode
from fieldglass.models.file import locate
from fieldglass.models.runner import Runner
from fieldglass.pictures.files import find_pictures, read_rgb
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.resize import lanczos
from fieldglass.upscaling.evaluation import evaluate
from fieldglass.upscaling.restorer import restore

PUBLISHED = "srcnn-915", "srcnn-935", "srcnn-955", "espcn", "srresnet", "hybrid"
MODELS = "fast-x2", "fast-x3", "fast-x4", *(f"{name}-x4" for name in PUBLISHED)


def models(pictures: list[Path]) -> None:
    rows = {name: evaluate(Upscaler(model=name), pictures) for name in MODELS}
    for name, row in rows.items():
        ratio = row["latency_ms"] / rows["fast-x4"]["latency_ms"]
        training = Runner.load(name).card.training
        print(row, f"{ratio:.1f}x fast-x4's time, {locate(name).stat().st_size // 1000} kB", training)


def restoring(pictures: list[Path]) -> None:
    upscaler = cache(lambda name: Upscaler(model=name))
    for max_bytes in (200, 500, 1000, 2000, 4000, 8000):
        gains = []
        for picture in map(read_rgb, pictures):
            frame, _ = encode(picture, Budget(max_bytes=max_bytes), None)
            received, size = decode(frame, None).picture, size_of(picture)
            gains.append(
                psnr_db(picture, restore(received, size, False, upscaler)[0])
                - psnr_db(picture, lanczos(received, size))
            )
        print(f"{max_bytes} bytes: {np.mean(gains):+.2f} dB over Lanczos, the worst {min(gains):+.2f}", flush=True)


def large_picture(source: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(lanczos(read_rgb(source), (1920, 1080))).save(Path(folder, "in.png"))
        started = time.perf_counter()
        command = subprocess.Popen(
            ["fieldglass", "upscale", f"{folder}/in.png", "--out", f"{folder}/out"], stdout=subprocess.DEVNULL
        )
        peak_mb = os.wait4(command.pid, 0)[2].ru_maxrss / 1000
        print(f"1080p x4 through the command: {time.perf_counter() - started:.1f} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    paths = find_pictures([Path(sys.argv[1])])
    large_picture(paths[0])
    models(paths)
    restoring(find_pictures([Path(sys.argv[2])]))
