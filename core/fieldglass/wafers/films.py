"""Simulated spray-coated films. No labelled set of sheet-resistance maps is public, so these are invented."""

from collections.abc import Iterable, Iterator

import numpy as np

from fieldglass.arrays import Array
from fieldglass.tables.writing import csv_bytes
from fieldglass.wafers.grading import DEFAULT_LIMIT_PERCENT
from fieldglass.wafers.maps import WaferMap, standard_layout

_OUTER_RING_MM = 90  # on a 200 mm wafer
_OHMS_PER_SQUARE_FOR_ONE_PASS = 36_000
_PROBE_NOISE = 0.008
_UNIFORM, _NOT_UNIFORM, _BORDERLINE = (1, 3), (8, 14), (4, 6)  # true non-uniformity, in percent


def simulate_film(rng: np.random.Generator, name: str, passes: int, borderline: bool = False) -> WaferMap:
    """Its label is whether the film itself, before probe noise, is within the default limit."""
    layout = standard_layout()
    unevenness = np.sum([_one_pass(rng, layout) for _ in range(passes)], axis=0) + _defects(rng, layout)
    wanted_percent = rng.uniform(*(_BORDERLINE if borderline else _UNIFORM if rng.random() < 0.5 else _NOT_UNIFORM))
    thickness = passes * rng.lognormal(0, 0.06) * np.exp(unevenness / unevenness.std(ddof=1) * wanted_percent / 100)
    film = WaferMap(name, _OHMS_PER_SQUARE_FOR_ONE_PASS / thickness)
    measured = film.values * rng.normal(1, _PROBE_NOISE, len(layout))
    is_uniform = film.nonuniformity_percent <= DEFAULT_LIMIT_PERCENT
    return WaferMap(name, measured.round(1), (layout * _OUTER_RING_MM).round(2) + 0.0, is_uniform, is_simulated=True)


def simulate_films(count: int, passes: int, borderline: bool, seed: int) -> list[WaferMap]:
    rng = np.random.default_rng([seed, passes, borderline])
    return [simulate_film(rng, f"simulated-{number + 1:04}", passes, borderline) for number in range(count)]


def as_rows(films: Iterable[WaferMap]) -> Iterator[list[str]]:
    yield ["wafer", "site", "x", "y", "value", "label", "source"]
    for film in films:
        assert film.positions is not None
        label = "uniform" if film.is_uniform else "non-uniform"
        for site, point in enumerate(np.column_stack([film.positions, film.values]).tolist(), 1):
            yield [film.name, str(site), *map(str, point), label, "simulated"]


def as_csv(films: Iterable[WaferMap]) -> bytes:
    return csv_bytes(as_rows(films))


def _one_pass(rng: np.random.Generator, layout: Array) -> Array:
    radius, heading = np.hypot(*layout.T), rng.uniform(0, np.pi)
    across = layout @ (np.cos(heading), np.sin(heading))
    gradient = rng.normal(-0.4, 0.8) * radius**2 + rng.normal(0, 0.3) * across
    edge_roll_off = -rng.exponential(0.5) * radius**8
    streaks = rng.exponential(0.25) * np.cos(rng.uniform(5, 12) * across + rng.uniform(0, 2 * np.pi))
    return np.asarray(gradient + edge_roll_off + streaks)


def _defects(rng: np.random.Generator, layout: Array) -> Array:
    """Droplets and bare patches."""
    total = np.zeros(len(layout))
    for _ in range(rng.poisson(0.6)):
        distance = np.hypot(*(layout - rng.uniform(-0.7, 0.7, 2)).T)
        total += rng.normal(0, 2.5) * np.exp(-((distance / rng.uniform(0.15, 0.35)) ** 2))
    return total
