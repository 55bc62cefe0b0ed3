"""The demo's camera, sensors and wafer probe."""

import itertools
import json
import math
import random
from collections.abc import Iterator

import numpy as np
from paho.mqtt.client import Client

from fieldglass.arrays import Pixels
from fieldglass.pictures.resize import lanczos
from fieldglass.pictures.samples import sample_photo
from fieldglass.tables.series import SeriesTable
from fieldglass.times import SECOND, now_us
from fieldglass.wafers.films import as_csv, simulate_film

Sample = tuple[int, dict[str, float]]
"""A time, and the readings taken then."""

_SIMULATED_PERIOD_S, _SIMULATED_HISTORY = 0.5, 80
_MISS_CHANCE, _OUTAGE_CHANCE, _OUTAGE_STEPS = 0.04, 0.01, 6
_MESSAGES_PER_SECOND = 50
_WAFER_EVERY_S, _LARGEST_PHOTO = 10, 640
_SPIKE_EVERY, _FIRST_SPIKE = 240, 76


class SamplePhotos:
    """A camera that shows sample photos in turn."""

    def __init__(self, *names: str) -> None:
        self._names = itertools.cycle(names)

    def capture(self) -> Pixels:
        picture = sample_photo(next(self._names))
        return picture if max(picture.shape) <= _LARGEST_PHOTO else lanczos(picture, (_LARGEST_PHOTO, _LARGEST_PHOTO))

    def close(self) -> None:
        pass


def simulated_weather() -> Iterator[Sample]:
    """Starts a little in the past, so that the page has something to show at once."""
    rng, gust = random.Random(0), 0.0
    start_us = now_us() // SECOND * SECOND - round(_SIMULATED_HISTORY * _SIMULATED_PERIOD_S * SECOND)
    for step in itertools.count():
        day, gust = math.sin(step / 16), 0.85 * gust + rng.gauss(0, 0.3)
        readings = {
            "temperature_c": 14 + 6 * day + rng.gauss(0, 0.08) + 25 * (step % _SPIKE_EVERY == _FIRST_SPIKE),
            "humidity_percent": 68 - 17 * day + rng.gauss(0, 0.5),
            "water_level_m": 1.8 + 0.6 * math.sin(step / 9) + rng.gauss(0, 0.005),
            "wind_m_s": abs(3 + day + gust),
        }
        yield (
            start_us + round(step * _SIMULATED_PERIOD_S * SECOND),
            {name: round(value, 2) for name, value in readings.items()},
        )


def recorded(table: SeriesTable) -> Iterator[Sample]:
    for time_us, row in zip(table.times_us.tolist(), table.values, strict=True):
        yield (
            time_us,
            {name: value for name, value in zip(table.names, row.tolist(), strict=True) if not math.isnan(value)},
        )


class Sensors:
    """Publishes each sample, and keeps a few readings back so that there are gaps to fill."""

    def __init__(self, client: Client, topic: str, samples: Iterator[Sample], is_live: bool) -> None:
        self.readings_sent = self.messages_sent = 0
        self._client, self._topic, self._samples, self._is_live = client, topic, samples, is_live
        self._next = next(samples, None)
        self._rng, self._silent_for = random.Random(0), dict[str, int]()

    def step(self) -> float | None:
        if self._next is None:
            return None
        time_us, readings = self._next
        if self._is_live and time_us > now_us():
            return (time_us - now_us()) / SECOND
        self._next = next(self._samples, None)
        # SenML, since a column may be named anything, even `time` or `id`.
        pack = [
            {"n": name, "v": value, "t": time_us / SECOND} for name, value in readings.items() if not self._misses(name)
        ]
        if pack:
            self._client.publish(self._topic, json.dumps(pack), qos=1).wait_for_publish(10)
            self.readings_sent += len(pack)
            self.messages_sent += 1
        return 0.0 if self._is_live else 1 / _MESSAGES_PER_SECOND

    def _misses(self, name: str) -> bool:
        left = _OUTAGE_STEPS if self._rng.random() < _OUTAGE_CHANCE else self._silent_for.get(name, 0) - 1
        self._silent_for[name] = left
        return left > 0 or self._rng.random() < _MISS_CHANCE


class Probe:
    """Publishes the map of a simulated film now and then."""

    TOPIC = "probe"

    def __init__(self, client: Client) -> None:
        self.messages_sent = 0
        self._client, self._rng = client, np.random.default_rng(0)

    def step(self) -> float:
        film = simulate_film(self._rng, f"film-{self.messages_sent + 1}", passes=3)
        self._client.publish(self.TOPIC, as_csv([film]), qos=1).wait_for_publish(10)
        self.messages_sent += 1
        return _WAFER_EVERY_S
