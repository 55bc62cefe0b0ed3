"""Each view of the HTTP API beside its floor. everything.py runs this.

The floor is a bare Starlette endpoint that has the answer ready in memory, plus the time that the view spends in
calls of SQLite and zlib.
"""

import cProfile
import pstats
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.request import urlopen

import numpy as np

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.loading import load
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.page import link_views, picture_views, sensor_views
from fieldglass_gateway.store.database import Database
from fieldglass_gateway.store.history import ALL_TIME
from servers import Server

VIEWS = (
    *("site", "cameras", "cameras/camera-2", "frames/1/restored", "retina", "wafers", "links"),
    *("sensors", "sensors?q=f99", "sensors/0", "sensors/1", "sensors/0.csv"),
)


class BareServer(Server):
    def command(self):
        return sys.executable, Path(__file__).with_name("floors.py"), "serve", self.folder, self.port


def http_api(site):
    storage = storage_ms(load(GatewayConfig, site.config))
    url, bare, files = f"{site.start().gateway.url}api", BareServer(site.folder / "answers"), {}
    try:
        for number, path in enumerate(VIEWS):
            with urlopen(f"{url}/{path}") as answer:
                files[path] = f"{number}.{answer.headers.get_content_subtype()}"
                (bare.folder / files[path]).write_bytes(answer.read())
        bare.start()
        print(f"HTTP with {site.figure('series'):,} sensors and {site.figure('frames_restored'):,} frames")
        for path, file in files.items():
            ours_ms, bare_ms = fetching_ms(f"{url}/{path}", f"{bare.url}/{file}")
            ratios = ours_ms / bare_ms, ours_ms / (bare_ms + storage.get(path, 0))
            print(f"  {path}: {ours_ms:.1f} ms; {ratios[0]:.1f} times the bare endpoint, {ratios[1]:.1f} the floor")
        print(f"  the gateway peaked at {site.figure('peak_memory_mb'):.0f} MB", flush=True)
    finally:
        bare.stop()
        site.gateway.stop()


def storage_ms(config):
    """Of the views that read much. Rows fetched by iterating escape the profiler, so this errs low."""
    with closing(Database(config.data_dir)) as database:
        listing = partial(sensor_views.listing, database, ReadingIntake(database, config.sensors).catalogue, {})
        views = {
            "cameras": partial(picture_views.cameras, database),
            "links": partial(link_views.links, database, config),
            "sensors": partial(listing, "", slice(24), 120),
            "sensors?q=f99": partial(listing, "f99", slice(24), 120),
            "sensors/0": partial(sensor_views.over_time, database, 0, *ALL_TIME),
            "sensors/1": partial(sensor_views.over_time, database, 1, *ALL_TIME),
        }
        return {path: min(_in_storage_ms(view) for _ in range(15)) for path, view in views.items()}


def _in_storage_ms(view):
    (profile := cProfile.Profile()).runcall(view)
    calls = pstats.Stats(profile).stats.items()
    return 1000 * sum(own_s for (_, _, name), (_, _, own_s, *_) in calls if "sqlite3." in name or "zlib." in name)


def fetching_ms(*urls):
    """The best of each, taken in turns so that other work on the machine slows all alike."""
    return np.min([[_fetch_ms(url) for url in urls] for _ in range(15)], axis=0)


def _fetch_ms(url):
    started = time.perf_counter()
    urlopen(url).read()
    return 1000 * (time.perf_counter() - started)
