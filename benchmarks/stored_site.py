"""A site that has been running for a while, made by writing its database."""

import json
from contextlib import closing
from functools import partial

import numpy as np

from fieldglass.config.nodes import add_node
from fieldglass.durable import write_durably
from fieldglass.pictures.files import png_bytes
from fieldglass.readings.records import records
from fieldglass.times import DAY, SECOND, Moment, now_us
from fieldglass.wafers.films import simulate_films
from fieldglass.wafers.grading import WaferGrader
from fieldglass_gateway.store import frames, history, journal, links
from fieldglass_gateway.store.database import Database
from sites import Site
from support import Service, photo

_UNFILED_SECONDS = 12
_RESULTS = {
    "masks": [{"box": [88, 36, 136, 88], "label": "with_mask", "score": 0.93, "confidence": 0.97}] * 2,
    "retina": {"gradable": True, "p_dr": 0.12, "p_referable": 0.04, "grade": 0},
}


def stored_site(folder, broker, growth):
    """For each of `growth`: 1,000 sensors, 4 cameras that have sent 5,000 frames in two days, and 100 wafers."""
    site = Site(folder / f"site-{growth}", partial(Service, folder), broker).add("[sensors]\nfill = false")
    cameras = [f"camera-{number}" for number in range(1, 4 * growth + 1)]
    for camera in cameras[1:]:
        add_node(site.config, camera, [])
    with closing(Database(site.folder / "data")) as database:
        _add_readings(database, 1000 * growth)
        _add_frames(database, cameras, 5000 * growth)
        _add_wafers(database, 100 * growth)
    return site


def _add_readings(database, sensors):
    """Each has 300, and the first has a month of them. As on a live site, the latest are not filed yet."""
    month, rng = now_us() - np.arange(31 * DAY, 0, -100_000 * SECOND // sensors), np.random.default_rng(0)
    with database.write() as writer:
        writer.executemany("INSERT INTO series VALUES (?1, 's', 'f' || ?1, NULL, NULL)", zip(range(sensors)))
    journal.append(database, records(0 * month, month, np.sin(month / DAY)))
    start_us = now_us()
    for age_s in range(300, 0, -1):
        journal.append(database, records(np.arange(1, sensors), start_us - age_s * SECOND, rng.random(sensors - 1)))
        history.regroup(database, everything=age_s == _UNFILED_SECONDS)


def _add_frames(database, cameras, count):
    """Only the first has its files."""
    with database.write() as writer:
        for number in range(count):
            camera, task = cameras[number % len(cameras)], "masks" if number % len(cameras) else "retina"
            taken = Moment.now(2 * 86_400 * (1 - number / count))
            frames.add(database, frames.Frame(camera, taken, (640, 480), False, 900, 1.5, ".png", b"", (task,)))
            frames.mark_restored(database, number + 1, "restore-x4", 1000, {task: _RESULTS[task]})
            links.add_message(database, camera, "lora", {"bytes": 900, "airtime_s": 1.5, "rssi_dbm": -98, "snr_db": 6})
        writer.execute("UPDATE links SET time_us = (SELECT time_us FROM frames WHERE id = links.id)")
        writer.execute("DELETE FROM events")  # as if delivered
    for path in frames.paths(database, 1, cameras[0], ".png").values():
        write_durably(path, png_bytes(photo(width=640, height=480)))


def _add_wafers(database, count):
    grades = map(json.dumps, map(WaferGrader(), simulate_films(count, 3, False, 0)))
    with database.write() as writer:
        writer.executemany(
            "INSERT INTO wafers VALUES (NULL, ?, ?, ?, 'probe', ?, zeroblob(30000))",
            [(*Moment.now(), grade) for grade in grades],
        )
