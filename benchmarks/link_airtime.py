"""Airtime through `fieldglass link replay`, against the best still codec at the same PSNR.

    python benchmarks/link_airtime.py --scenes SCENE_DIR... --stills DIR

The HEVC column needs ffmpeg with libx265.
"""

import argparse
import math
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np
from PIL import Image

from fieldglass.arrays import Pixels, size_of
from fieldglass.link.airtime import Lora
from fieldglass.pictures.files import find_pictures, read_rgb
from fieldglass.pictures.quality import psnr_db
from fieldglass.pictures.resize import lanczos
from still_peers import AVIF, JPEG, WEBP, best_within, fewest_bytes
from support import run_json

LORA = Lora()


def radiohead_airtime_s(byte_count: int) -> float:
    """Stop and wait: a 4-byte header on each 251 bytes, and a 5-byte acknowledgement for each packet."""
    sizes = [min(251, byte_count - start) for start in range(0, byte_count, 251)]
    return sum(LORA.airtime_s(size + 4) + LORA.airtime_s(5) for size in sizes)


def peer_airtime_s(picture: Pixels, target_db: float) -> float:
    return radiohead_airtime_s(min(fewest_bytes(picture, codec, target_db)[0] for codec in (WEBP, AVIF)))


def replay(folder: Path, target_db: float, *options: str) -> dict[str, float]:
    """Fails unless every frame arrives at the PSNR asked for."""
    with tempfile.TemporaryDirectory() as out:
        totals = run_json("link", "replay", folder, "--psnr", target_db, "--out", out, *options)
        for path in find_pictures([folder]):
            assert psnr_db(read_rgb(path), read_rgb(Path(out, f"{path.stem}.png"))) >= target_db
    return totals


def hevc_airtime_s(pictures: list[Pixels], target_db: float) -> float:
    """One unbroken stream at a fixed quantizer, which need only reach the PSNR on average."""
    full, best_s = size_of(pictures[0]), math.inf
    for scale in (1, 0.63, 0.4):
        size = round(full[0] * scale / 8) * 8, round(full[1] * scale / 8) * 8
        raw, points = b"".join(lanczos(picture, size).tobytes() for picture in pictures), []
        for quantizer in (51, 45, 39, 33):
            source = f"-f rawvideo -pix_fmt rgb24 -s {size[0]}x{size[1]} -i -"
            settings = f"qp={quantizer}:bframes=0:keyint=-1:scenecut=0:info=0:log-level=none"
            stream = _ffmpeg(
                f"{source} -pix_fmt yuv420p -c:v libx265 -preset slow -tune psnr -x265-params {settings} -f hevc -", raw
            )
            decoded = np.frombuffer(_ffmpeg("-i - -f rawvideo -pix_fmt rgb24 -", stream), np.uint8).reshape(
                -1, size[1], size[0], 3
            )
            quality_db = fmean(psnr_db(one, lanczos(other, full)) for one, other in zip(pictures, decoded, strict=True))
            points.append((quality_db, math.log(len(stream) / len(pictures))))
        if points[-1][0] >= target_db:
            best_s = min(
                best_s,
                len(pictures) * radiohead_airtime_s(round(math.exp(np.interp(target_db, *zip(*points, strict=True))))),
            )
    return best_s


def _ffmpeg(arguments: str, data: bytes) -> bytes:
    command = ["ffmpeg", "-v", "error", "-sws_flags", "lanczos+accurate_rnd+full_chroma_int", *arguments.split()]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def scene(folder: Path) -> float:
    pictures = [read_rgb(path) for path in find_pictures([folder])]
    target_db = round(fmean(psnr_db(picture, best_within(picture, WEBP, 2000)) for picture in pictures), 2)
    peer_s, ours_s = (
        sum(peer_airtime_s(picture, target_db) for picture in pictures),
        replay(folder, target_db)["airtime_s"],
    )
    hevc = f"{hevc_airtime_s(pictures, target_db) / peer_s:.2f}" if shutil.which("ffmpeg") else "not run"
    print(
        f"{folder.name}: {target_db} dB; ours {ours_s / len(pictures):.2f} s a frame, "
        f"{ours_s / peer_s:.3f} of the peer; HEVC {hevc}"
    )
    for label, options in (("30% loss", []), ("in bursts of 4", ["--burst", "4"])):
        lossy_s = fmean(
            replay(folder, target_db, "--loss", "0.3", "--seed", str(seed), *options)["airtime_s"] for seed in range(2)
        )
        print(f"  {label}: {lossy_s / (ours_s / 0.7):.2f} times the lossless airtime / 0.7", flush=True)
    return ours_s / peer_s


def stills(folder: Path) -> None:
    """Each has its own PSNR, so each is sent alone, and pays for the greeting that a node makes once a day."""
    ours_s, peer_s, published_s = [], [], []
    with tempfile.TemporaryDirectory() as alone:
        for path in find_pictures([folder]):
            picture = read_rgb(path)
            Image.fromarray(picture).save(Path(alone, "still.png"))
            target_db = round(psnr_db(picture, best_within(picture, WEBP, 2000)), 2)
            ours_s.append(replay(Path(alone), target_db)["airtime_s"])
            peer_s.append(peer_airtime_s(picture, target_db))
            if min(size_of(picture)) >= 512:
                Image.fromarray(square := picture[:512, :512]).save(Path(alone, "still.png"))
                published_s.append(
                    replay(Path(alone), round(psnr_db(square, best_within(square, JPEG, 2000, (0.25,))), 2))[
                        "airtime_s"
                    ]
                )
    print(f"stills: {sum(ours_s) / sum(peer_s):.3f} of the peer; the worst {max(np.divide(ours_s, peer_s)):.3f}")
    if published_s:
        print(
            f"512 px at the quality of a 2000-byte 128 px JPEG: "
            f"mean {fmean(published_s):.2f} s, worst {max(published_s):.2f} s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", nargs="*", type=Path, default=[])
    parser.add_argument("--stills", type=Path)
    options = parser.parse_args()
    if options.scenes:
        print(f"mean of the scenes: {fmean([scene(folder) for folder in options.scenes]):.3f}")
    if options.stills:
        stills(options.stills)
