"""Times every command, the Python API, the HTTP API and the live gateway, on a usual input and on ten times that.

    PYTHONPATH=tests python benchmarks/everything.py [commands|python|http|live [WORD...]]

Words choose the commands whose names hold them. The inputs are made up here, so nothing was tuned to them. A floor is
the library work that a case cannot avoid. `live` is intake.py, which takes a quarter of an hour.
"""

import argparse
import csv
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from fieldglass.times import DAY, HOUR, rfc3339
from fieldglass.wafers.films import as_csv, simulate_films
from fieldglass_training.sensors.synthetic import synthetic_series, with_gaps
from http_api import http_api
from python_api import python_api
from servers import Mosquitto
from stored_site import stored_site
from support import FIELDGLASS, photo, scene

GROWTHS = 1, 10
FLOORS = Path(__file__).with_name("floors.py")


def pictures(folder, name, side, count):
    (folder := folder / f"{name}-{count}").mkdir(exist_ok=True)
    for number in range(count):
        Image.fromarray(np.roll(photo(name, side, side), number % 5, axis=1)).save(folder / f"{number}.jpg", quality=92)
    return folder


def marked(folder, count):
    box = "<bndbox><xmin>88</xmin><ymin>36</ymin><xmax>136</xmax><ymax>88</ymax></bndbox>"
    for path in (folder := pictures(folder, "astronaut", 256, count)).glob("*.jpg"):
        path.with_suffix(".xml").write_text(f"<annotation><object><name>without_mask</name>{box}</object></annotation>")
    return folder


def graded(folder, count):
    (folder := pictures(folder, "retina", 448, count)).joinpath("labels.csv").write_text(
        "id,grade\n" + "".join(f"{number},{number % 3}\n" for number in range(count))
    )
    return folder


def frames(folder, count):
    (folder := folder / f"frames-{count}").mkdir(exist_ok=True)
    for number, frame in enumerate(scene(count, 320, 240)):
        Image.fromarray(frame).save(folder / f"{number}.png")
    return folder


def unrelated(folder, count):
    (folder := folder / f"unrelated-{count}").mkdir()
    for number, knots in enumerate(np.random.default_rng(0).integers(256, size=(count, 12, 16, 3), dtype=np.uint8)):
        Image.fromarray(knots).resize((320, 240)).save(folder / f"{number}.jpg")
    return folder


def table(folder, rows, sensors):
    rng, path = np.random.default_rng(rows), folder / f"{rows}x{sensors}.csv"
    values = with_gaps(rng, synthetic_series(rng, rows, sensors) + 3 * synthetic_series(rng, rows, 1)).round(3)
    lines = (f"{rfc3339(20_000 * DAY + row * HOUR)},{','.join(map(str, values[row]))}\n" for row in range(rows))
    path.write_text(f"time,{','.join(f's{number}' for number in range(sensors))}\n" + "".join(lines))
    return path


def films(folder, count):
    (path := folder / f"films-{count}.csv").write_bytes(as_csv(simulate_films(count, 3, False, 0)))
    return path


def export_floor(config, folder):
    """It starts from the rows that we have just exported."""
    with closing(sqlite3.connect(database := config.with_name("plain.db"))) as plain, plain:
        plain.execute("CREATE TABLE readings (time, sensor, value REAL, kind)")
        with open(folder / "all.csv", newline="") as file:
            plain.executemany("INSERT INTO readings VALUES (?, ?, ?, ?)", islice(csv.reader(file), 1, None))
    return "export", database, folder / "floor.csv"


def commands(folder, site_of, words):
    """By name: the arguments for an input `n` times the usual."""
    out, ridge = partial(tempfile.mkdtemp, dir=folder), ("--no-lstm", "--out", folder / "filled.csv")
    config = "--config", site_of(1).config
    sized = {
        "upscale, 10 pictures": lambda n: ("upscale", pictures(folder, "coffee", 128, 10 * n), "--out", out()),
        "masks, 30 pictures": lambda n: ("masks", pictures(folder, "astronaut", 400, 30 * n)),
        "retina, 30 pictures": lambda n: ("retina", pictures(folder, "retina", 448, 30 * n)),
        "evaluate, 10 pictures": lambda n: ("evaluate", pictures(folder, "coffee", 128, 10 * n)),
        "dataset, 30 pictures": lambda n: ("dataset", unrelated(folder, 30 * n), "--out", out()),
        "link replay, 4 frames": lambda n: ("link", "replay", frames(folder, 4 * n), "--psnr", 28, "--out", out()),
        "fill, 3000 rows": lambda n: ("fill", table(folder, 3000 * n, 20), *ridge),
        "fill, 20 sensors": lambda n: ("fill", table(folder, 3000, 20 * n), *ridge),
        "wafer check, 200 maps": lambda n: ("wafer", "check", films(folder, 200 * n)),
        "export, 0.3 million readings": lambda n: (
            "export",
            "--config",
            site_of(n).config,
            "--out",
            folder / "all.csv",
        ),
    }
    fixed = {
        "--help": lambda: ("--help",),
        "init": lambda: ("init", out(), "--region", "EU868"),
        "parse": lambda: ("parse", "--topic", "s/x"),
        "link plan": lambda: ("link", "plan", "--region", "EU868", "--bytes", 2000),
        "link trial, simulated": lambda: ("link", "trial", "--out", out()),
        "nodes add": lambda: ("nodes", "add", "door", *config),
        "provision": lambda: ("provision", out(), "--script", *config),
        "doctor": lambda: ("doctor", *config),
        "demo, 3 s": lambda: ("demo", "--seconds", 3, "--port", 0),
        "train sr, 100 steps": lambda: (
            "train",
            "sr",
            pictures(folder, "coffee", 256, 10),
            "--steps",
            100,
            "--out",
            folder / "sr",
        ),
        "convert, after train sr": lambda: ("convert", folder / "sr", "--out", folder / "sr.tflite"),
        "train masks, 20 steps": lambda: ("train", "masks", marked(folder, 10), "--steps", 20, "--out", out()),
        "train retina, 20 steps": lambda: ("train", "retina", graded(folder, 10), "--steps", 20, "--out", out()),
        "train sensors, 20 x 3000": lambda: ("train", "sensors", table(folder, 3000, 20), "--out", out()),
        "train wafer, 200 maps": lambda: ("train", "wafer", films(folder, 200), "--out", out()),
    }
    peers = {
        "export": lambda n: export_floor(site_of(n).config, folder),
        "fill, 3000": lambda n: ("fill", table(folder, 3000 * n, 20), folder / "floor.csv"),
        "fill, 20": lambda n: ("fill", table(folder, 3000, 20 * n), folder / "floor.csv"),
    }
    for name in sized | fixed:
        if words and not any(word in name for word in words):
            continue
        if name in fixed:
            print(f"{name}: {cost_of(FIELDGLASS, *fixed[name]())}", flush=True)
        for n in GROWTHS if name in sized else ():
            costs = [cost_of(FIELDGLASS, *sized[name](n))]
            costs += [cost_of(sys.executable, FLOORS, *peer(n)) for key, peer in peers.items() if name.startswith(key)]
            print(f"{name}, times {n}:", "; floors.py: ".join(costs), flush=True)


def cost_of(*command):
    """Through GNU time, since a child of this process would be charged with this process's peak memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "--output", report.name, "--format", "%e %U %S %M", *map(str, command)]
        result = subprocess.run(timed, input="21.5", capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        wall_s, user_s, system_s, peak_kb = map(float, report.read().split())
    return f"{wall_s:.1f} s, {user_s + system_s:.2f} s of CPU, {peak_kb / 1000:.0f} MB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("section", nargs="?", choices=("commands", "python", "http", "live"))
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        broker = Mosquitto(Path(scratch, "broker")).start()
        site_of = cache(partial(stored_site, Path(scratch), broker))
        sections = {
            "http": lambda: [http_api(site_of(growth)) for growth in GROWTHS],
            "commands": lambda: commands(Path(scratch), site_of, options.words),
            "python": lambda: python_api(GROWTHS),
            "live": lambda: subprocess.run([sys.executable, Path(__file__).with_name("intake.py")], check=True),
        }
        try:
            for section in [options.section] if options.section else sections:
                sections[section]()
        finally:
            broker.stop()
