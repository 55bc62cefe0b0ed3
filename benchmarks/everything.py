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
import time
from contextlib import closing
from functools import cache, partial
from itertools import islice
from pathlib import Path
from urllib.request import urlopen

import cv2
import numpy as np
from PIL import Image

from fieldglass import MaskFinder, RetinaScreener, Upscaler
from fieldglass.filling.engine import Engine
from fieldglass.filling.lessons import LSTM_INPUTS, LSTM_UNITS, Lessons
from fieldglass.filling.profiles import Beat
from fieldglass.models.runner import Runner, runtime
from fieldglass.readings.records import Method
from fieldglass.times import DAY, HOUR, rfc3339
from fieldglass.wafers.films import as_csv, simulate_films
from fieldglass_training.sensors.synthetic import synthetic_series, with_gaps
from servers import Mosquitto, Server
from stored_site import stored_site
from support import FIELDGLASS, photo, scene

GROWTHS = 1, 10
FLOORS = Path(__file__).with_name("floors.py")
VIEWS = (
    *("site", "cameras", "cameras/camera-2", "frames/1/restored", "retina", "wafers", "links"),
    *("sensors", "sensors?q=f99", "sensors/0", "sensors/1", "sensors/0.csv"),
)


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


def best_ms(job):
    job()
    return min(_taken_ms(job) for _ in range(7))


def _taken_ms(job, clock=time.process_time):
    started = clock()
    job()
    return 1000 * (clock() - started)


def beside_its_floor(name, job):
    """The floor is the time spent inside the TFLite interpreter."""
    invoke, inside_ms = runtime.Interpreter.invoke, []
    total_ms = best_ms(job)
    runtime.Interpreter.invoke = lambda self: inside_ms.append(_taken_ms(partial(invoke, self)))
    job()
    runtime.Interpreter.invoke = invoke
    print(f"{name}: {total_ms:.1f} ms, {total_ms / sum(inside_ms):.1f} times its models", flush=True)


def python_api():
    cv2.setNumThreads(1)
    for name, work, sample, (width, height) in (
        ("Upscaler", Upscaler(4), "coffee", (128, 128)),
        ("MaskFinder", MaskFinder(), "astronaut", (400, 300)),
        ("RetinaScreener", RetinaScreener(), "retina", (640, 640)),
    ):
        for zoom in np.sqrt(GROWTHS):
            size = round(width * zoom), round(height * zoom)
            beside_its_floor(f"{name} at {size[0]}x{size[1]}", partial(work, photo(sample, *size)))
    for growth in GROWTHS:
        engine_step(1000 * growth)


def engine_step(count):
    """Every sensor has a ridge, eight neighbours and an LSTM of its own, with random weights."""
    from fieldglass.models.card import ModelCard, SiteContract
    from fieldglass_converters.convert import convert
    from fieldglass_converters.run_folder import TrainedModel
    from fieldglass_training.sensors.stacked import StackedLstms, one_step

    rng, who, samples = (
        np.random.default_rng(0),
        np.arange(count),
        np.zeros((1, count, LSTM_INPUTS + 2 * LSTM_UNITS), "f4"),
    )
    model = one_step([StackedLstms(count, LSTM_INPUTS, LSTM_UNITS).get_weights()])
    card = ModelCard(name="site", contract=SiteContract(sensors=count))
    lstms = Runner(convert(TrainedModel(model, card, samples, samples, samples[..., 0]))[0])
    engine, taught = Engine(Runner.load("general-lstm"), count), Lessons.blank([""] * count)
    taught.lessons["neighbours"] = (who[:, None] + np.arange(1, 9)) % count
    taught.lessons["period_us"], taught.lessons["methods"], taught.lessons["input_spreads"] = (
        HOUR,
        Method.SENSOR_LSTM,
        1,
    )
    taught.weights["ridge"] = rng.normal(0, 0.01, taught.weights["ridge"].shape)
    engine.teach(taught, who, lstms)
    times = iter(np.arange(20_000 * DAY, 20_010 * DAY, HOUR))

    def step():
        beat = Beat(np.full(count, next(times)), np.full(count, HOUR))
        engine.step(who, beat, beat.time_us, np.where(rng.random(count) < 0.05, np.nan, rng.random(count)))

    for _ in range(60):
        step()
    beside_its_floor(f"a step of {count:,} sensors", step)


class BareServer(Server):
    def command(self):
        return sys.executable, FLOORS, "serve", self.folder, self.port


def http_api(site):
    """The floor is a bare Starlette endpoint that has each answer ready in memory, so it reads no database."""
    url, floor, files = f"{site.start().gateway.url}api", BareServer(site.folder / "answers"), {}
    try:
        for number, path in enumerate(VIEWS):
            with urlopen(f"{url}/{path}") as answer:
                files[path] = f"{number}.{answer.headers.get_content_subtype()}"
                (floor.folder / files[path]).write_bytes(answer.read())
        floor.start()
        print(f"HTTP with {site.figure('series'):,} sensors and {site.figure('frames_restored'):,} frames")
        for path, file in files.items():
            ours_ms, floor_ms = fetching_ms(f"{url}/{path}", f"{floor.url}/{file}")
            print(f"  {path}: {ours_ms:.1f} ms, {ours_ms / floor_ms:.1f} times the floor's {floor_ms:.1f}", flush=True)
        print(f"  the gateway peaked at {site.figure('peak_memory_mb'):.0f} MB")
    finally:
        floor.stop()
        site.gateway.stop()


def fetching_ms(*urls):
    """The best of each, taken in turns so that other work on the machine slows all alike."""
    turns = [[_taken_ms(lambda url=url: urlopen(url).read(), time.perf_counter) for url in urls] for _ in range(15)]
    return np.min(turns, axis=0)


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
            "python": python_api,
            "live": lambda: subprocess.run([sys.executable, Path(__file__).with_name("intake.py")], check=True),
        }
        try:
            for section in [options.section] if options.section else sections:
                sections[section]()
        finally:
            broker.stop()
