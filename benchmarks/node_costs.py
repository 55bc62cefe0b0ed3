"""What a node spends: CPU time a frame, memory, and an idle receiver. And how well small things show.

python benchmarks/node_costs.py SCENE_DIR:PSNR...
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import numpy as np

from fieldglass.arrays import Pixels
from fieldglass.codec.budget import Budget
from fieldglass.codec.decoder import decode
from fieldglass.codec.encoder import encode
from fieldglass.config.shared import Radio
from fieldglass.pictures.files import find_pictures, read_rgb
from fieldglass.pictures.resize import lanczos
from fieldglass_hardware.rfm9x import Rfm9x
from fieldglass_hardware.twins.air import Air
from fieldglass_hardware.twins.sx127x import Ether, Sx127x
from servers import Mosquitto
from sites import Site
from still_peers import AVIF, WEBP, fewest_bytes
from support import Service, wait_for

CONTRASTS, STAY = (12, 16, 24, 40), 2


def sent(pictures: list[Pixels], target_db: float) -> Iterator[tuple[float, Pixels]]:
    memory = scene = None
    for picture in pictures:
        started = time.process_time()
        frame, memory = encode(picture, Budget(target_db), memory)
        seconds = time.process_time() - started
        received = decode(frame, scene)
        scene = received.scene
        yield seconds, lanczos(received.picture, received.full_size)


def small_things(clean: list[Pixels], target_db: float) -> None:
    """12 px squares, faint to plain, stay for two frames. `shown` is the share of their contrast that comes through."""
    rng, pictures, things = np.random.default_rng(7), [picture.copy() for picture in clean], []
    for first in range(2, len(clean) - STAY):
        for contrast in CONTRASTS:
            top, left = (rng.integers(side - 12) for side in clean[0].shape[:2])
            place = np.s_[top : top + 12, left : left + 12]
            levels = np.int16(contrast if clean[first][place].mean() < 128 else -contrast)
            for picture in pictures[first : first + STAY]:
                picture[place] = (picture[place] + levels).clip(0, 255)
            things.append((first, place, levels))
    stills = {
        name: [fewest_bytes(picture, codec, target_db)[1] for picture in pictures]
        for name, codec in (("WebP", WEBP), ("AVIF", AVIF))
    }
    for name, copies in {"ours": [shown for _, shown in sent(pictures, target_db)], **stills}.items():
        shares = np.array(
            [
                [(copies[at][place].mean() - clean[at][place].mean()) / levels for at in range(first, first + STAY + 1)]
                for first, place, levels in things
            ]
        )
        present, gone = shares[:, :STAY], shares[:, STAY]
        print(
            f"  {name}: shown {present.mean():.2f}, under half {(present < 0.5).mean():.0%};"
            f" ghost {gone.mean():.2f}, over 0.3 {(gone > 0.3).mean():.0%}"
        )


def peak_memory_mb(folder: Path, target_db: float) -> float:
    """Of `fieldglass node`, sending the scene to a gateway."""
    with tempfile.TemporaryDirectory() as scratch:
        broker = Mosquitto(Path(scratch, "broker")).start()
        site = Site(Path(scratch, "site"), lambda *arguments: Service(Path(scratch), *arguments), broker).start()
        config = site.folder / "node.toml"
        text = (
            config.read_text()
            .replace('"picamera2"', f'"folder"\nfolder = "{folder.resolve()}"')
            .replace("= 60", "= 0.1")
        )
        config.write_text(f"{text}\n[frames]\npsnr_db = {target_db}")
        node = Service(Path(scratch), "node", "--config", config)
        wait_for(lambda: site.figure("frames_restored") == len(find_pictures([folder])), 300)
        status = Path(f"/proc/{node.process.pid}/status").read_text()
        for running in (node, site.gateway, broker):
            running.stop()
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


if __name__ == "__main__":
    radio, started = Rfm9x(Radio(region="EU868"), Sx127x(Ether(Air())).wiring), time.process_time()
    radio.receive(5)
    print(f"an idle receiver, its twin included: {(time.process_time() - started) / 5:.1%} of a core")
    for argument in sys.argv[1:]:
        folder, target_db = Path(argument.rpartition(":")[0]), float(argument.rpartition(":")[2])
        pictures = [read_rgb(path) for path in find_pictures([folder])]
        key_s, *inter_s = (seconds for seconds, _ in sent(pictures, target_db))
        print(
            f"{folder.name}: key {key_s:.2f} s; others mean {fmean(inter_s):.2f} s, worst {max(inter_s):.2f} s;",
            end=" ",
        )
        print(f"{peak_memory_mb(folder, target_db):.0f} MB", flush=True)
        small_things(pictures[:14], target_db)
