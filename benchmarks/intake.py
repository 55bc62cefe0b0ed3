"""Durable intake against two bridges that users would write, on one backlog; then 1,000 and 10,000 live sensors.

    PYTHONPATH=tests python benchmarks/intake.py [--messages N] [--soak SECONDS]

It starts its own Mosquitto and InfluxDB on loopback. CPU time is counted until the readings can be queried, less
what each program needs to start and idle with no backlog.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from influxdb_client import InfluxDBClient, Point, WriteOptions
from influxdb_client.client.write_api import SYNCHRONOUS
from paho.mqtt import client as paho

from memory_log import MemoryLog
from servers import InfluxDb, Mosquitto
from sites import Site
from support import Service, wait_for

FIELDS = ("temperature", "humidity", "pressure", "battery", "co2")


def bridge(style: str, port: int, url: str) -> None:
    """InfluxDB 1.6 has no /api/v2/write, so the client's path is rewritten."""
    database = InfluxDBClient(url, token="-", org="-")
    call = database.api_client.call_api
    database.api_client.call_api = lambda _, method, path, _query, *rest, **named: call(
        "/write", method, path, [("db", "fieldglass")], *rest, **named
    )
    writer = database.write_api(SYNCHRONOUS if style == "each" else WriteOptions(batch_size=5000, flush_interval=200))

    def on_message(_client: paho.Client, _data: None, message: paho.MQTTMessage) -> None:
        if style == "floor":
            if b"last" in message.payload:
                writer.write("fieldglass", record="bridge last=1")
            return
        fields = json.loads(message.payload)
        point = Point("bridge").tag("sensor", message.topic).time(fields.pop("ts") * 10**9)
        for name, value in fields.items():
            point.field(name, value)
        writer.write("fieldglass", record=point)

    client = paho.Client(paho.CallbackAPIVersion.VERSION2, style, clean_session=False)
    client.on_connect = lambda *_: client.subscribe("s/#", 1)
    client.on_subscribe = lambda *_: print(flush=True)
    client.on_message = on_message
    client.connect("127.0.0.1", port)
    client.loop_forever()


def payload(second: int, device: int, fields: int) -> str:
    values = {
        name: round(20 + 5 * math.sin(second / 30 + device + place), 2) for place, name in enumerate(FIELDS[:fields])
    }
    return json.dumps({"ts": second, **values})


def cpu_s(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:4])


def backlog(folder: Path, count: int, fields: int) -> None:
    broker, influx = Mosquitto(folder / "broker").start(), InfluxDb(folder / "influx").start()
    urllib.request.urlopen(f"{influx.url}/query", b"q=CREATE DATABASE fieldglass")
    site = Site(folder / "site", partial(Service, folder), broker, "--influx", influx.url, "--topic", "s/#")

    def start_bridge(style: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, __file__, "--bridge", style, str(broker.port), influx.url], stdout=subprocess.PIPE
        )

    def has_last(measurement: str) -> bool:
        where = "\"field\" = 'last'" if measurement == "reading" else "last > 0"
        return bool(influx.query(f"SELECT * FROM {measurement} WHERE {where}"))

    starters: dict[str, Callable[[], subprocess.Popen[bytes]]] = {
        "fieldglass": lambda: site.start(until="page").gateway.process
    }
    starters |= {style: partial(start_bridge, style) for style in ("batching", "floor", "each")}
    idle_s = {}
    for name, start in starters.items():  # each leaves a session for the backlog to gather in
        process = start()
        time.sleep(4)
        idle_s[name] = cpu_s(process.pid)
        process.terminate()
        process.wait()
    first = int(time.time()) - count
    messages = [(f"s/{number % 200}", payload(first + number // 200, number % 200, fields)) for number in range(count)]
    broker.publish([*messages, ("s/end", json.dumps({"ts": first + count, "last": 1.0}))])

    cost_us = {}
    for name, start in starters.items():
        process = start()
        while not has_last("reading" if name == "fieldglass" else "bridge"):
            time.sleep(0.1)
        cost_us[name] = (cpu_s(process.pid) - idle_s[name]) / count * 1e6
        process.kill()
        process.wait()
        time.sleep(1)  # a write that is still under way would outlive the drop, and end the next run at once
        urllib.request.urlopen(f"{influx.url}/query?db=fieldglass", b"q=DROP MEASUREMENT bridge")
    ours = cost_us.pop("fieldglass")
    print(
        f"{fields} field(s): {ours:.0f} us a message;",
        *(f"{name} {cost / ours:.2f}x ours;" for name, cost in cost_us.items()),
        flush=True,
    )
    broker.stop()
    influx.stop()


def soak(folder: Path, seconds: int, devices: int) -> None:
    broker, influx = Mosquitto(folder / "broker").start(), InfluxDb(folder / "influx").start()
    site = Site(folder / "site", partial(Service, folder), broker, "--influx", influx.url, "--topic", "s/#").start()
    gateway, memory, delays_s = psutil.Process(site.gateway.process.pid), MemoryLog(), []
    client = broker.client(lambda client: client.max_inflight_messages_set(0))

    def probe() -> None:
        for number in range(10**9):
            sent = time.monotonic()
            client.publish("s/probe", str(number), qos=1)
            wait_for(
                lambda number=number: influx.query(
                    f"SELECT value FROM reading WHERE \"field\" = 'probe' AND value = {number}"
                ),
                60,
            )
            delays_s.append(time.monotonic() - sent)
            if finished.wait(0.13):
                return

    rng, first, finished, cpu = np.random.default_rng(0), int(time.time()) + 1, threading.Event(), []
    prober = threading.Thread(target=probe)
    for second in range(first, first + seconds):
        if second == first + 10:  # once every series exists
            prober.start()
        for device in np.flatnonzero(rng.random(devices) > 0.02).tolist():  # so that there are gaps to fill
            if device % 100 == 0:
                time.sleep(max(second + device / devices - time.time(), 0))
            client.publish(f"s/{device}", payload(second, device, len(FIELDS)), qos=1)
        with suppress(psutil.NoSuchProcess):  # the learner, which may end at any moment
            cpu.append(sum(cpu_s(one.pid) for one in (gateway, *gateway.children())))
        memory.sample(gateway.pid)
    finished.set()
    prober.join()
    load = (cpu[-1] - cpu[10]) / (seconds - 11)
    print(f"{devices * len(FIELDS):,} live sensors: {load:.0%} of a core; {influx.count('filled')} fills\n{memory}")
    print(f"publish to queryable: median {np.median(delays_s):.2f} s, p99 {np.percentile(delays_s, 99):.2f} s")
    site.gateway.stop()
    broker.stop()
    influx.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=60_000)
    parser.add_argument("--soak", type=int, default=360, metavar="SECONDS")
    parser.add_argument("--bridge", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.bridge:
        bridge(options.bridge[0], int(options.bridge[1]), options.bridge[2])
    runs = [partial(backlog, count=options.messages, fields=fields) for fields in (1, 5) if options.messages]
    runs += [partial(soak, seconds=options.soak, devices=devices) for devices in (200, 2000) if options.soak]
    for run in runs:
        with tempfile.TemporaryDirectory() as scratch:
            run(Path(scratch))
