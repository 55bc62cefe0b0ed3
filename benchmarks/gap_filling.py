"""Gap filling and fault flags on real series.

    python benchmarks/gap_filling.py TABLE.csv...

Models learn from the first 70% of each table. In the rest, 10% is hidden as single points, as outages of 12 to 48
steps, or as such outages of the whole site, under three masks each. The score is the mean absolute error over each
sensor's deviation in the first 70%, averaged over sensors.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from fieldglass.filling.batch import Plan, fill_grid
from fieldglass.filling.site_model import SiteModel
from fieldglass.learning.teacher import learn
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault, Kind
from fieldglass.tables.grids import grids_of
from fieldglass.tables.series import read_series
from fieldglass.tables.writing import write_csv
from support import run

GENERAL, WARM_UP, MASKS = Runner.load("general-lstm"), 2000, 3


def outages(rng, steps, sensors):
    hidden = np.zeros((steps, sensors), bool)
    for column in hidden.T:
        while column.mean() < 0.1:
            length = rng.integers(12, 49)
            start = rng.integers(steps - length + 1)
            column[start : start + length] |= not column[max(start - 1, 0) : start + length + 1].any()
    return hidden


GAPS = {
    "points": lambda rng, steps, sensors: rng.random((steps, sensors)) < 0.1,
    "outages": outages,
    "whole site": lambda rng, steps, sensors: outages(rng, steps, 1).repeat(sensors, axis=1),
}


def simple_fills(values):
    steps, seen = np.arange(len(values)), ~np.isnan(values)
    linear = [np.interp(steps, steps[known], column[known]) for column, known in zip(values.T, seen.T, strict=True)]
    last = np.take_along_axis(values, np.maximum.accumulate(np.where(seen, steps[:, None], 0)), 0)
    return {"last value": (last,) * 3, "linear": (np.transpose(linear),) * 3}


def our_fills(grid, plan):
    """The values, and the two ends of their intervals."""
    found, tables = fill_grid(grid, plan, GENERAL), np.full((3, *grid.values.shape), np.nan)
    fills = found[found["kind"] != Kind.FLAGGED]
    tables[:, fills["time"], fills["series"]] = fills["value"] + [0 * fills["below"], -fills["below"], fills["above"]]
    return tables


def report_gaps(grid, first, deviation, plans):
    for kind, hide in GAPS.items():
        scores = {}
        for seed in range(MASKS):
            hidden = np.pad(hide(np.random.default_rng(seed), *grid.values[first:].shape), ((first, 0), (0, 0)))
            hidden &= ~np.isnan(grid.values)
            gappy = replace(grid, values=np.where(hidden, np.nan, grid.values))
            fills = simple_fills(gappy.values) | {name: our_fills(gappy, plan) for name, plan in plans.items()}
            for name, (values, low, high) in fills.items():
                errors = np.where(hidden, np.abs(values - grid.values), 0).sum(0) / hidden.sum(0) / deviation
                covered = ((low <= grid.values) & (grid.values <= high))[hidden].mean()
                scores.setdefault(name, []).append((errors.mean(), covered))
        means = {name: np.mean(pairs, axis=0) for name, pairs in scores.items()}
        print(
            f"  {kind}:", *(f"{name} {e:.3f}" + f" ({c:.0%})" * (name in plans) + ";" for name, (e, c) in means.items())
        )


def with_faults(rng, values, first, deviation):
    """One in every 500 readings of each sensor: a spike of 4 to 8 deviations, a freeze, or a drift to 3 to 5."""
    values, events = values.copy(), []
    for sensor, column in enumerate(values.T):
        for start in range(first + rng.integers(300), len(values) - 60, 500):
            fault = Fault(rng.integers(1, 4))
            span = slice(start, start + (1 if fault == Fault.SPIKE else rng.integers(24, 49)))
            around, size = column[start - 1 : span.stop + 1], rng.choice((-1, 1)) * deviation[sensor]
            if np.isnan(around).any() or (fault == Fault.STUCK and np.ptp(around) == 0):
                continue
            if fault == Fault.STUCK:
                column[span] = column[start]
            else:
                ramp = np.linspace(0, rng.uniform(*((4, 8) if fault == Fault.SPIKE else (3, 5))), len(around) - 1)
                column[span] += size * ramp[1:]
            events.append((fault, sensor, span))
    return values, events


def report_faults(grid, first, deviation, plan):
    def flagged(values):
        found, marks = fill_grid(replace(grid, values=values), plan, GENERAL), np.zeros(values.shape, bool)
        flags = found[(found["kind"] == Kind.FLAGGED) & (found["time"] >= first)]
        marks[flags["time"], flags["series"]] = True
        return marks

    values, events = with_faults(np.random.default_rng(1), grid.values, first, deviation)
    marks, caught = flagged(values), {}
    for fault, sensor, span in events:
        caught.setdefault(fault.label, []).append(marks[span, sensor].any())
        marks[span, sensor] = False
    hits, false_events = sum(map(sum, caught.values())), (marks[1:] & ~marks[:-1]).sum()
    untouched = flagged(grid.values)
    clean_rate, natural = (
        1000 * untouched.sum() / (~np.isnan(grid.values[first:])).sum(),
        untouched[1:] & marks[1:] & ~marks[:-1],
    )
    print(f"  faults: F1 {2 * hits / (hits + len(events) + false_events):.3f} on {len(events)} events;", end=" ")
    print(*(f"{name} recall {np.mean(some):.2f};" for name, some in sorted(caught.items())), end=" ")
    print(f"{false_events} false events, {natural.sum()} of them also when untouched;", end=" ")
    print(f"{clean_rate:.2f} flags in 1,000 untouched readings", flush=True)


def report(path):
    table = read_series(path)
    [(grid, *_)], split = grids_of(table, 1000), int(0.7 * len(table.rows))
    with tempfile.TemporaryDirectory() as folder:
        write_csv(Path(folder, "known.csv"), [row.cells for row in (table.header, *table.rows[:split])])
        run("train", "sensors", Path(folder, "known.csv"), "--out", folder)
        lstms = SiteModel.from_file(Path(folder, "site.tflite").read_bytes(), "site.tflite")
    ridges = SiteModel(learn([grid.rows(slice(split))], GENERAL))
    plans = {"ridge": Plan(live=True, model=ridges), "live": Plan(live=True, model=lstms), "revised": Plan(model=lstms)}
    deviation, first = np.nanstd(grid.values[:split], 0), min(split, WARM_UP)
    print(path.name)
    report_gaps(grid.rows(slice(split - first, None)), first, deviation, plans)
    report_faults(grid.rows(slice(split - first, None)), first, deviation, plans["live"])


if __name__ == "__main__":
    for name in sys.argv[1:]:
        report(Path(name))
