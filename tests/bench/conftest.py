"""Turns a bench file into devices, and records where the tests ran. Only here do twins and hardware differ."""

import json
import os
import platform
import shutil
import threading
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import pytest
import tomli

from fieldglass.config.node import Camera
from fieldglass.config.shared import Radio, SerialPort
from fieldglass.times import now_us, rfc3339
from fieldglass_hardware.rfm9x import Rfm9x, open_fitted
from fieldglass_hardware.twins.air import Air
from fieldglass_hardware.twins.sx127x import Ether, Sx127x
from ports import SerialDevice
from support import ROOT

BENCH_FILE = Path(os.environ.get("FIELDGLASS_BENCH", Path(__file__).with_name("twins.toml")))
BENCH = tomli.loads(BENCH_FILE.read_text(encoding="utf-8-sig"))
ON_TWINS = BENCH.get("twins", False)


def section(name):
    return dict(BENCH[name]) if name in BENCH else pytest.skip(f"{BENCH_FILE} has no [{name}]")


@pytest.fixture
def radios():
    """The settings of two radios, and how to open one."""
    near, ether = section("radio"), Ether(Air(rssi_dbm=-60))
    far = near.pop("far", None) or pytest.skip(f"{BENCH_FILE} has no [radio.far]")
    open_radio = (lambda config: Rfm9x(config, Sx127x(ether).wiring)) if ON_TWINS else open_fitted
    return Radio(**near), Radio(**near | far), open_radio


@pytest.fixture
def camera(tmp_path, monkeypatch):
    if ON_TWINS:
        shutil.copy(ROOT / "tests/picamera2_twin.py", tmp_path / "picamera2.py")
        monkeypatch.syspath_prepend(tmp_path)
    return Camera(**section("camera"))


@pytest.fixture
def looped_port(tmp_path):
    """A serial port whose TX is wired to its RX."""
    settings = section("serial")
    if ON_TWINS:
        device = SerialDevice(tmp_path / "tty")
        threading.Thread(target=device.echo, daemon=True).start()
        settings["port"] = str(device.path)
    return SerialPort(name="loop", **settings)


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    board = platform.machine()
    with suppress(OSError):
        board = Path("/proc/device-tree/model").read_text().strip("\0")
    place = {"ran_on": "twins" if ON_TWINS else "hardware", "board": board, "system": platform.platform()}
    content = place | {
        "time": rfc3339(now_us()),
        "fieldglass": metadata.version("fieldglass"),
        "bench": BENCH,
        "tests": {},
    }
    path = (tmp_path_factory.getbasetemp() if ON_TWINS else BENCH_FILE.parent) / f"{BENCH_FILE.stem}-report.json"
    yield content["tests"]
    path.write_text(json.dumps(content, indent=2))


@pytest.fixture(autouse=True)
def note(report, request):
    """Records a measurement beside the test's outcome."""
    request.node.bench_entry = report[request.node.name] = {}
    return request.node.bench_entry.update


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    result = yield
    if hasattr(item, "bench_entry") and (call.when == "call" or not result.passed):
        item.bench_entry["outcome"] = result.outcome
    return result
