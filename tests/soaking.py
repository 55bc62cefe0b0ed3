"""A busy site under random misfortunes. test_soak.py runs it briefly, and benchmarks/soak.py at length."""

import io
import json
import os
import random
import resource
import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial
from unittest import mock

from PIL import Image

from fieldglass.config.loading import load
from fieldglass.config.node import NodeConfig
from fieldglass.config.nodes import add_node
from fieldglass.wafers.films import as_csv, simulate_films
from fieldglass_device.node import Node
from fieldglass_gateway.store.database import Database
from memory_log import MemoryLog
from servers import InfluxDb, Mosquitto
from sites import Site
from support import Service, photo, scene, wait_for

FIELDS, FRAME_EVERY_S = "abcde", 20
JUMPY_CLOCK = """
import pathlib, time
true_ns, offset = time.time_ns, pathlib.Path(__file__).with_name("offset")
time.time_ns = lambda: true_ns() + int(offset.read_text() or 0) * 10**9
time.time = lambda: time.time_ns() / 1e9
"""


class Soak:
    def __init__(self, folder, cameras, sensors, seed):
        self.folder, self.devices, self.rng = folder, sensors // len(FIELDS), random.Random(seed)
        self.sent, self.misfortunes, self.delays_s, self.memory = Counter(), Counter(), [], MemoryLog()
        self._running = ExitStack()
        self.broker, self.influx = Mosquitto(folder / "broker").start(), InfluxDb(folder / "influx").start()
        for server in (self.broker, self.influx):
            self._running.callback(server.stop)
        self.site = Site(
            folder / "site", partial(Service, folder), self.broker, "--influx", self.influx.url, "--topic", "s/#"
        )
        self.site.add('[[wafers]]\nname = "probe"\ntopic = "probe"')
        tasks = [[["masks"], ["retina"], [], ["masks"]][number % 4] for number in range(cameras)]
        self.jpegs = {f"jpeg-{number}": _jpeg(some) for number, some in enumerate(tasks[: cameras // 2 + 1])}
        for name, some in zip(self.jpegs, tasks, strict=False):
            self.site.add(f'[[cameras]]\nname = "{name}"\ntopic = "cam/{name}"\ntasks = {json.dumps(some)}')
        self.nodes = {}
        for number in range(len(self.jpegs), cameras):
            config = load(NodeConfig, add_node(self.site.config, f"node-{number}", ["masks"]))
            config = config.model_copy(update={"camera": None, "data_dir": folder / config.name})
            self.nodes[config.name] = self._running.enter_context(closing(Node(config)))
        (folder / "sitecustomize.py").write_text(JUMPY_CLOCK)
        self._set_clock(0)
        self._start_gateway("subscribed")
        self._running.callback(lambda: self.site.gateway.kill())
        self.client = self.broker.client(
            lambda client: (client.max_inflight_messages_set(0), client.reconnect_delay_set(1, 1))
        )
        self._running.callback(self.client.loop_stop)

    def run(self, seconds, misfortune_s, calm_s):
        """Each misfortune comes once before any comes again."""
        kinds = {
            "kill": (lambda: self.site.gateway.kill(), self._start_gateway),
            "broker": (self.broker.stop, self.broker.start),
            "database": (self.influx.stop, self.influx.start),
            "clock": (lambda: self._set_clock(self.rng.choice((-7200, 86_400))), lambda: self._set_clock(0)),
            "disk": (lambda: self._limit_files(20_000), lambda: self._limit_files(resource.RLIM_INFINITY)),
        }
        self.second, coming, end = int(time.time()), [], time.monotonic() + seconds
        while time.monotonic() < end or len(self.misfortunes) < len(kinds):
            self._play(calm_s // 2)
            self._play(calm_s // 2, is_calm=True)
            coming = coming or self.rng.sample(sorted(kinds), len(kinds))
            begin, finish = kinds[kind := coming.pop()]
            begin()
            self._play(self.rng.randint(1, misfortune_s))
            finish()
            self.misfortunes[kind] += 1

    def verify(self):
        """Everything sent is stored once, with no help from anyone."""
        readings, frames = (
            self.sent["messages"] * len(FIELDS),
            {name: self.sent[name] for name in (*self.jpegs, *self.nodes)},
        )
        wait_for(lambda: self.site.figure("readings") >= readings and self.influx.count() >= readings, 180)
        wait_for(
            lambda: self.site.figure("frames_restored") >= sum(frames.values()) and self.site.api("site")["ok"], 180
        )
        wait_for(lambda: self.site.figure("wafers_graded") >= self.sent["wafers"])
        exported = Counter((row["sensor"], row["value"]) for row in self.site.export())
        assert len(exported) == exported.total() == self.influx.count() == readings
        with closing(Database(self.site.folder / "data")) as database:
            assert dict(database.rows("SELECT camera, count(*) FROM frames GROUP BY camera")) == frames
            assert database.rows("SELECT count(*) FROM wafers") == [(self.sent["wafers"],)]
            assert database.rows("SELECT count(*) FROM analyses WHERE results IS NULL") == [(0,)]
        assert self.influx.count("filled")
        return {"readings": readings, "frames": sum(frames.values()), "wafers": self.sent["wafers"]}

    def close(self):
        self._running.close()

    def _play(self, seconds, is_calm=False):
        for _ in range(seconds):
            self.second += 1
            time.sleep(max(self.second - time.time(), 0))
            started, sendings = time.monotonic(), [self._publish(*message) for message in self._messages()]
            if is_calm:
                wait_for(lambda: self.site.figure("readings") >= self.sent["messages"] * len(FIELDS), 120)
                self.delays_s.append(time.monotonic() - started)
                self.memory.sample(self.site.gateway.process.pid)
                # A publisher that repeats itself is not the gateway doubling, so none is left in flight.
                wait_for(lambda sendings=sendings: all(sending.rc or sending.is_published() for sending in sendings))

    def _publish(self, topic, payload):
        return self.client.publish(topic, payload, qos=1)

    def _messages(self):
        """Every value is a sensor's only one, so that a double shows whatever time it is given."""
        for device in range(self.devices):
            if self.rng.random() > 0.02:
                self.sent["messages"] += 1
                values = {name: self.second % 10**5 + self.rng.random() / 2 for name in FIELDS}
                yield f"s/{device}", json.dumps({"ts": self.second, **values})
        for number, name in enumerate((*self.jpegs, *self.nodes)):
            if not self.sent[name] or (self.second + number) % FRAME_EVERY_S == 0:
                self.sent[name] += 1
                if name in self.nodes:
                    self.nodes[name].outbox.add_frame(scene(self.sent[name] % 20 + 1)[-1])
                else:
                    yield f"cam/{name}", self.jpegs[name] + str(self.second).encode()
        if self.second % 10 == 0:
            self.sent["wafers"] += 1
            yield "probe", as_csv(simulate_films(1, 3, False, self.second))

    def _start_gateway(self, until="page"):
        with mock.patch.dict(os.environ, PYTHONPATH=str(self.folder)):
            self.site.start(until)

    def _set_clock(self, offset_s):
        (self.folder / "offset").write_text(str(offset_s))

    def _limit_files(self, size):
        resource.prlimit(self.site.gateway.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def _jpeg(tasks):
    Image.fromarray(photo("retina" if "retina" in tasks else "astronaut", 320, 320)).save(
        file := io.BytesIO(), "JPEG", quality=90
    )
    return file.getvalue()
