"""Helpers that tests and benchmarks share."""

import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from skimage import data

ROOT = Path(__file__).parent.parent
FIELDGLASS = str(Path(sys.executable).with_name("fieldglass"))
KEY = "5a" * 32


def shared(path):
    found = ROOT.parent / "shared" / "data" / path
    if not found.exists():
        pytest.skip(f"needs ../shared/data/{path}")
    return found


def run(*arguments, stdin="", status=0):
    result = subprocess.run([FIELDGLASS, *map(str, arguments)], input=stdin, capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result


def run_json(*arguments, **options):
    return json.loads(run(*arguments, "--json", **options).stdout)


def refusal(*arguments):
    """The one line that bad input earns."""
    stderr = run(*arguments, status=2).stderr
    [line] = [line for line in stderr.splitlines() if line.startswith("error: ")]
    assert "Traceback" not in stderr
    return line


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def shipped_models():
    """The general LSTM and the fault judge, which every engine needs."""
    from fieldglass.models.runner import Runner

    return Runner.load("general-lstm"), Runner.load("fault-judge")


def photo(name="coffee", width=192, height=144):
    from fieldglass.pictures.resize import lanczos

    return lanczos(getattr(data, name)(), (width, height)).copy()


def scene(count, width=192, height=144, seed=0):
    """A fixed view with sensor noise, and a block that crosses it."""
    rng, view = np.random.default_rng(seed), photo(width=width, height=height)
    frames = [(view + rng.normal(0, 1.5, view.shape)).clip(0, 255).astype(np.uint8) for _ in range(count)]
    for index, frame in enumerate(frames):
        frame[20:44, 8 * index % (width - 24) :][:, :24] = (30, 90, 200)
    return frames


class Service:
    """A `fieldglass` command that runs until it is signalled."""

    def __init__(self, folder, *arguments):
        self._log = folder / f"{arguments[0]}-{time.monotonic_ns()}.log"
        with self._log.open("w") as log:
            self.process = subprocess.Popen([FIELDGLASS, *map(str, arguments)], stderr=log, stdout=subprocess.PIPE)

    @property
    def log(self):
        return self._log.read_text()

    def says(self, text, seconds=30):
        wait_for(lambda: text in self.log or self.process.poll() is not None, seconds)
        assert text in self.log, self.log
        return self

    @property
    def url(self):
        return self.says("the site page is at").log.split("the site page is at ")[-1].split()[0]

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        output, _ = self.process.communicate(timeout=30)
        assert self.process.returncode == 0 and "Traceback" not in self.log, self.log
        return output.decode()

    def kill(self):
        self.process.kill()
        self.process.communicate()
