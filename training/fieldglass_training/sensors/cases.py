"""Makes many ailing sites out of a few sound tables, and notes their symptoms as the engine would."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fieldglass.arrays import Array
from fieldglass.filling import symptoms
from fieldglass.filling.columns import Columns
from fieldglass.filling.gossip import Gossip
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import Beat, rounds_along
from fieldglass.learning.levels import fit_levels
from fieldglass.learning.neighbours import neighbours_of
from fieldglass.learning.practice import outages
from fieldglass.times import DAY, HOUR, SECOND
from fieldglass_training.sensors.ailments import afflict
from fieldglass_training.sensors.synthetic import synthetic_series

ROWS, _LEVELS_PER_UNIT, _LAG = 8192, 32, 6
_SIMULATED, _READ_OFTENER, _TWINNED, _UNTAUGHT, _MOST_SENSORS = 0.15, 0.2, 0.15, 0.1, 14
_LIVING_BY_THE_DAY = 0.08


class Cases(NamedTuple):
    """As (sensor, time, ...). Symptoms are kept as bytes, or thousands of sensors would not fit in memory."""

    symptoms: Array
    truths: Array

    def window(self, sensor: int, rows: slice) -> tuple[Array, Array]:
        return self.symptoms[sensor, rows] / np.float32(_LEVELS_PER_UNIT), self.truths[sensor, rows]


def cases_from(grids: Sequence[Grid], sensors: int, seed: Sequence[int]) -> Cases:
    rng, sites = np.random.default_rng(seed), list[Grid]()
    odds = np.sqrt([grid.values.size for grid in grids])
    while sum(len(site.names) for site in sites) < sensors:
        real = grids[rng.choice(len(grids), p=odds / odds.sum())]
        site = _simulated(rng) if rng.random() < _SIMULATED else _excerpt(rng, real)
        site = _living_by_the_day(rng) if rng.random() < _LIVING_BY_THE_DAY else site
        site = _twinned(rng, site) if rng.random() < _TWINNED else site
        site = _disguised(rng, _read_oftener(rng, site) if rng.random() < _READ_OFTENER else site)
        sites += [site] if site.names else []
    widths = [len(site.names) for site in sites]
    periods_us, values = np.repeat([site.period_us for site in sites], widths), np.hstack([s.values for s in sites])
    beats = [Beat(times_us.repeat(widths), periods_us) for times_us in np.transpose([s.times_us for s in sites])]

    lessons = Lessons.joined([Lessons.among(site.names, neighbours_of(site.values)) for site in sites]).lessons
    slack = fit_levels(lessons, values.T, _rounds(sites, values).swapaxes(0, 1))
    is_new = (rng.random(len(sites)) < _UNTAUGHT).repeat(widths)
    lessons[is_new], slack[is_new] = Lessons.blank([""]).lessons, np.inf
    truths = [afflict(rng, column, one) for column, one in zip(values.T, slack, strict=True)]
    return Cases(symptoms_along(beats, values, _rounds(sites, values), Columns.of(lessons)), np.array(truths))


def symptoms_along(beats: Sequence[Beat], values: Array, rounds: Array, lessons: Columns) -> Array:
    who, noted = np.arange(lessons.count), np.empty((*values.T.shape, symptoms.COUNT), np.int8)
    chart, gossip = Columns.of(np.zeros(len(who), symptoms.CHART)), Gossip(len(who))
    for time, (beat, row, usual) in enumerate(zip(beats, values, rounds, strict=True)):
        found = symptoms.observe(chart, gossip, who, beat, lessons, row, usual)
        noted[:, time] = np.rint(_LEVELS_PER_UNIT * found).clip(-127, 127)
    return noted


def _rounds(sites: Sequence[Grid], values: Array) -> Array:
    parts = np.hsplit(values, np.cumsum([len(site.names) for site in sites[:-1]], dtype=int))
    return np.hstack([rounds_along(s.times_us, s.period_us, part) for s, part in zip(sites, parts, strict=True)])


def _excerpt(rng: np.random.Generator, grid: Grid) -> Grid:
    """Some of its sensors over some of its rows, perhaps read less often. A short table runs back and forth."""
    count = 1 if rng.random() < 0.25 else rng.integers(1, _MOST_SENSORS + 1)
    grid = grid.columns(rng.permutation(len(grid.names))[:count])
    stride = int(rng.integers(1, min(max(len(grid.values) // ROWS, 1), 6) + 1))
    rows = rng.integers(max(len(grid.values) - stride * ROWS, 1)) + stride * np.arange(ROWS)
    rows = np.pad(np.arange(len(grid.values)), (0, stride * ROWS), "symmetric")[rows]
    return _spaced(grid.values[rows], stride * grid.period_us, grid.times_us[rows[0]])


def _simulated(rng: np.random.Generator) -> Grid:
    """Sensors that share a few causes, each with noise of its own."""
    count, causes = rng.integers(1, _MOST_SENSORS), synthetic_series(rng, ROWS, int(rng.integers(1, 5)))
    causes = causes / (causes.std(axis=0) + 1e-9)
    if rng.random() < 0.3:  # a tide, a machine's cycle, a thermostat or a set point
        phase = np.arange(ROWS) / 10 ** rng.uniform(0.2, 1.7)
        held = rng.integers(rng.integers(2, 6), size=ROWS)[(phase / 6).astype(int)]
        causes[:, 0] = (np.sin(phase), phase / 6 % 1, held)[rng.integers(3)]
    mixing = rng.normal(size=(causes.shape[1], count)) * (rng.random((causes.shape[1], count)) < 0.3)
    mixing[np.arange(count) % len(mixing), np.arange(count)] = 1
    noise = rng.normal(size=(ROWS, count)) * 10 ** rng.uniform(-2.5, -0.7, count) * (rng.random() < 0.7)
    return _spaced(causes @ mixing + noise, HOUR if rng.random() < 0.5 else 10 * SECOND, 0)


def _living_by_the_day(rng: np.random.Generator) -> Grid:
    """Daylight or a shop's custom, which never miss a day; or a meter of them, which may never rest."""
    period_us, count = HOUR // int(rng.choice((1, 1, 2, 4))), int(rng.integers(1, 5))
    days = np.arange(ROWS)[:, None] * period_us / DAY
    length = rng.uniform(-0.4, 0.4, count) + rng.uniform(0, 0.3) * np.sin(days / 58 + rng.uniform(0, 7))
    weather = np.tanh(synthetic_series(rng, ROWS, count)) + rng.normal(0, rng.uniform(0, 0.5), (ROWS, count))
    is_meter = rng.random(count) < 0.4
    rates = np.maximum(np.sin(2 * np.pi * days) + length, is_meter * (rng.random(count) < 0.7) * 0.2)
    rates *= np.exp(weather * rng.uniform(0.1, 0.8))
    return _spaced(np.where(is_meter, rates.cumsum(axis=0), rates), period_us, 0)


def _twinned(rng: np.random.Generator, site: Grid) -> Grid:
    """Several probes in each of a few places, which agree but for their noise."""
    values = site.values[:, : rng.integers(1, 4)].repeat(rng.integers(2, 5), axis=1)
    noise = (
        np.ma.masked_invalid(values).std(axis=0).filled(0) * 10 ** rng.uniform(-2.7, -1) * rng.normal(size=values.shape)
    )
    return _spaced(values + noise, site.period_us, site.times_us[0])


def _read_oftener(rng: np.random.Generator, site: Grid) -> Grid:
    """By slow and mostly coarse sensors, such as a room's or the soil's, which hold one value for many readings."""
    times = int(rng.integers(2, 9))
    first, lag = int(rng.integers(ROWS - ROWS // times - _LAG)), times * int(rng.integers(1, _LAG))
    known = site.values[first : first + ROWS // times + _LAG]
    lagging = sliding_window_view(known.repeat(times, axis=0), lag, axis=0)[:ROWS].mean(axis=-1)
    usual_step = np.abs(np.nan_to_num(np.diff(known, axis=0))).mean(axis=0)
    grain = usual_step * 10 ** rng.uniform(-1.5, 0.2, len(site.names)) + 1e-9
    values = np.rint(lagging / grain + rng.normal(size=lagging.shape) * 10 ** rng.uniform(-2, -0.5) * (lagging != 0))
    return _spaced(values, site.period_us // times, site.times_us[first])


def _disguised(rng: np.random.Generator, site: Grid) -> Grid:
    """As other sensors might have read it: coarser, skewed, resting, counting, upside down, and with gaps."""
    site = site.columns(np.flatnonzero(site.readings > ROWS / 2))
    values = site.values.copy()
    for column in values.T:
        middle, deviation, kind = np.nanmedian(column), np.nanstd(column) + 1e-9, rng.random()
        if kind < 0.12:
            column[:] = np.exp(np.clip((column - middle) / deviation, -4, 4) * rng.uniform(0.3, 0.9))
        elif kind < 0.20:
            column[:] = np.maximum(column - np.nanquantile(column, max(rng.uniform(-0.2, 0.8), 0)), 0)
            if kind > 0.16:  # a meter, which stands still while nothing flows
                column += np.nancumsum(column) - column
        elif kind < 0.21:
            column[:] = np.heaviside(column - middle, 0)
        if rng.random() < 0.2:
            column[:] = np.rint(column / ((np.nanstd(column) + 1e-9) * 10 ** rng.uniform(-2, -0.4)))
        column *= rng.choice((1, 1, 1, -1))
        column += (rng.random() < 0.2) * rng.normal(0, 5) * np.nanstd(column)
    if rng.random() < 0.3:
        hidden = outages(rng, values.shape, 0.1 * rng.random()) | outages(rng, (ROWS, 1), 0.05 * rng.random())
        values[hidden | (rng.random(values.shape) < 0.1 * rng.random())] = np.nan
    is_quick = rng.random() < 0.1  # too quick to have a daily round
    return _spaced(values, 10 * SECOND, 0) if is_quick else replace(site, values=values)


def _spaced(values: Array, period_us: int, first_us: int) -> Grid:
    return Grid([""] * values.shape[1], first_us + period_us * np.arange(len(values)), period_us, values)
