"""Fits the weights in `fieldglass.filling.drifts`.

    PYTHONPATH=tests python benchmarks/drift_weights.py TABLE.csv...

The shipped ones come from the first sixteen tables of `public_series.py` and the first four of docs/performance.md.
The engine runs over copies of each table with drifts and true shifts put in. A drift is caught if any of its readings
scores high, and a clean stretch is spoilt likewise, so each counts by its highest score. The weights in use decide what
the engine believes meanwhile: copy the result in and run again, until it settles.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fieldglass.filling import drifts
from fieldglass.filling.engine import Engine
from fieldglass.filling.lessons import Lessons
from fieldglass.learning.teacher import Effort, learn
from fieldglass.models.runner import Runner
from fieldglass.tables.grids import grids_of
from fieldglass.tables.series import read_series
from gap_filling import with_shifts

WARM_UP, MOST_ROWS, COLUMNS, STRETCH, EVERY = 3500, 3000, 100, 24, 500
WORTH_OF_A_CATCH = 0.6  # in false alarms; drifts are rarer in the field than here


def with_drifts(rng, values, first, deviation):
    """Of more sizes and lengths than `gap_filling.py` scores. Also which readings drift, and where each drift ends."""
    values, drifting, ends = values.copy(), np.zeros(values.shape, bool), np.zeros(values.shape, bool)
    for sensor, column in enumerate(values.T):
        for start in range(first + rng.integers(EVERY), len(values) - 70, EVERY):
            stop, size = start + rng.integers(STRETCH, 70), rng.choice((-1, 1)) * rng.uniform(2.5, 5.5)
            column[start:stop] += np.linspace(0, size * deviation[sensor], stop - start)
            drifting[start:stop, sensor] = ends[stop - 1, sensor] = True
    return values, drifting, ends


def signs_along(grid, lessons, values):
    """(time, sensor, sign), with NaN where the engine passes no judgement."""
    engine, who, seen = Engine(Runner.load("general-lstm"), values.shape[1]), np.arange(values.shape[1]), []
    engine.teach(Lessons.joined([lessons] * (len(who) // len(grid.names))), who)

    def settle(course, moves, signs, alibis, original=drifts.settle):
        seen.append(np.where(moves.counts, signs, np.nan).T)
        return original(course, moves, signs, alibis)

    with patch.object(drifts, "settle", settle):
        for beat, row in zip(grid.beats, values, strict=True):
            engine.step(who, beat, beat.time_us, row)
    return np.array(seen)


def stretches_of(path):
    """Those that end a drift and the clean ones, each as (stretch, time, sign), with their side and weight."""
    grid, rng = grids_of(read_series(path), MOST_ROWS)[0].grid, np.random.default_rng(0)
    rows = min(MOST_ROWS, len(grid.values) // 3 // STRETCH * STRETCH)
    past, grid = grid.rows(slice(-rows)), grid.rows(slice(-WARM_UP - rows, None))
    lessons, deviation = (
        learn([past], Runner.load("general-lstm"), effort=Effort(27_000, 96)),
        np.nanstd(past.values, 0),
    )
    copies, first = -(-COLUMNS // len(grid.names)), len(grid.values) - rows
    values, drifting, ends = with_drifts(rng, np.tile(grid.values, copies), first, np.tile(deviation, copies))
    shifted, _ = with_shifts(rng, grid.values, first, deviation)
    signs = signs_along(grid, lessons, np.hstack([values, shifted]))

    times, sensors = np.nonzero(ends)
    drifts_seen = signs[times[:, None] - np.arange(STRETCH), sensors[:, None]]
    signs[np.nonzero(drifting)] = np.nan
    clean = signs[first:].swapaxes(0, 1).reshape(-1, STRETCH, signs.shape[-1])
    weight = np.sqrt(len(grid.names)) / len(times)
    sides = (drifts_seen, 1, WORTH_OF_A_CATCH), (clean, -1, 1)
    return [(some[np.isfinite(some).any(axis=(1, 2))], side, weight * cost) for some, side, cost in sides]


def loss(parameters, groups):
    """Bounded, since some drifts hide in the weather and some real readings are faulty. With its gradient."""
    weights, begins_at, total, slope = parameters[:-1].astype(np.float32), parameters[-1], 0, 0
    for stretches, side, weight in groups:
        highest = stretches[np.arange(len(stretches)), np.nanargmax(stretches @ weights, axis=1)]
        right = expit(side * (highest @ weights - begins_at))
        pull = -weight * side * np.sqrt(right) * (1 - right) / 2
        total, slope = total + weight * (1 - np.sqrt(right)).sum(), slope + np.append(pull @ highest, -pull.sum())
    shrink = 1e-4 * len(groups) * np.append(parameters[:-1], 0)
    return total + shrink @ parameters / 2, slope + shrink


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        groups = [group for pair in pool.map(stretches_of, map(Path, sys.argv[1:])) for group in pair]
    *weights, begins_at = minimize(loss, [*drifts.WEIGHTS, drifts.BEGINS_AT], (groups,), jac=True).x.round(1).tolist()
    print(f"WEIGHTS = {drifts.Signs(*weights)}\nBEGINS_AT = {begins_at}")
