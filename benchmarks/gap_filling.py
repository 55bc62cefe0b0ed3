"""Gap filling on real series, through `fieldglass fill`.

    python benchmarks/gap_filling.py [--brief | --faults] TABLE.csv...

Models learn from the first 70% of each table. In the rest, 10% is hidden as single points, as outages of 12 to 48
steps, or as such outages of the whole site. The score is the mean absolute error over each sensor's deviation in the
first 70%, averaged over sensors and masks. Faults are injected into that same part, and then
throughout a table that `fill` learns from as it is; both are scored on the last 30%.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from fieldglass.readings.records import Fault
from fieldglass.tables.series import read_series
from fieldglass.tables.writing import write_csv
from support import read_csv, run, run_json

FAULT_SEEDS, GAP_MODES = 3, ("without LSTMs", "live", "revised")


class Trial:
    """A wide table with a row for every step, and the model that `train sensors` makes of its first part."""

    def __init__(self, path, folder):
        table, self._folder = read_series(path), folder
        self._times, [self._names] = [row.cells[0] for row in table.rows], table.devices()[0]
        self.truth, self.split = table.values, int(0.7 * len(table.rows))
        self.deviation = np.nanstd(self.truth[: self.split], 0)
        model = run_json("train", "sensors", self._written(self.truth[: self.split]), "--out", folder)["model"]
        self.options = {
            "without LSTMs": ("--live", "--no-lstm", "--train-until", self._times[self.split - 1]),
            "live": ("--live", "--model", model),
            "revised": ("--model", model),
            "learnt among faults": ("--no-lstm",),
        }

    def fill(self, values, mode):
        """The fills with the two ends of their intervals, and which readings of the last part were flagged."""
        details = self._folder / "details.csv"
        run("fill", self._written(values), "--out", self._folder / "out.csv", "--details", details, *self.options[mode])
        rows, columns = ({name: number for number, name in enumerate(names)} for names in (self._times, self._names))
        fills, flags = np.full((3, *values.shape), np.nan), np.zeros(values.shape, bool)
        for found in read_csv(details):
            row, column = rows[found["time"]], columns[found["sensor"]]
            if found["kind"] == "filled":
                fills[:, row, column] = found["value"], found["low"], found["high"]
            else:
                flags[row, column] = row >= self.split
        return fills, flags

    def _written(self, values):
        cells = np.column_stack([self._times[: len(values)], np.where(np.isnan(values), "", values.astype(str))])
        write_csv(self._folder / "in.csv", [["time", *self._names], *cells.tolist()])
        return self._folder / "in.csv"


def outages(rng, steps, sensors):
    hidden = np.zeros((steps, sensors), bool)
    for column in hidden.T:
        while column.mean() < 0.1:
            length = rng.integers(12, 49)
            start = rng.integers(steps - length + 1)
            column[start : start + length] |= not column[max(start - 1, 0) : start + length + 1].any()
    return hidden


GAPS = {  # with how many masks; one of the whole site has few outages
    "points": (3, lambda rng, steps, sensors: rng.random((steps, sensors)) < 0.1),
    "outages": (3, outages),
    "whole site": (6, lambda rng, steps, sensors: outages(rng, steps, 1).repeat(sensors, axis=1)),
}


def simple_fills(values):
    steps, seen = np.arange(len(values)), ~np.isnan(values)
    linear = [np.interp(steps, steps[known], column[known]) for column, known in zip(values.T, seen.T, strict=True)]
    last = np.take_along_axis(values, np.maximum.accumulate(np.where(seen, steps[:, None], 0)), 0)
    return {"last value": (last,) * 3, "linear": (np.transpose(linear),) * 3}


def report_gaps(trial, is_brief):
    truth, modes = trial.truth, GAP_MODES[is_brief:]
    for kind, (masks, hide) in GAPS.items():
        scores = {}
        for seed in range(masks // 2 if is_brief else masks):
            hidden = np.pad(hide(np.random.default_rng(seed), *truth[trial.split :].shape), ((trial.split, 0), (0, 0)))
            hidden &= ~np.isnan(truth)
            gappy = np.where(hidden, np.nan, truth)
            fills = simple_fills(gappy) | {mode: trial.fill(gappy, mode)[0] for mode in modes}
            for name, (values, low, high) in fills.items():
                errors = np.where(hidden, np.abs(values - truth), 0).sum(0) / hidden.sum(0) / trial.deviation
                scores.setdefault(name, []).append((errors.mean(), ((low <= truth) & (truth <= high))[hidden].mean()))
        print(f"  {kind}:", end=" ")
        for name, pairs in scores.items():
            error, covered = np.mean(pairs, axis=0)
            print(f"{name} {error:.3f}" + f" ({covered:.1%})" * (name in GAP_MODES), end="; ")
        print(flush=True)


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


def with_shifts(rng, values, first, deviation):
    """Each sensor moves for good by 3 to 6 deviations, which is no fault."""
    starts = rng.integers(first, len(values) - 100, len(deviation))
    sizes = rng.choice((-1, 1), len(deviation)) * rng.uniform(3, 6, len(deviation)) * deviation
    return values + sizes * (np.arange(len(values))[:, None] >= starts), starts


def report_faults(trial, mode, first):
    untouched, caught, false_events, natural = trial.fill(trial.truth, mode)[1], {}, 0, 0
    for seed in range(FAULT_SEEDS):
        values, events = with_faults(np.random.default_rng(seed), trial.truth, first, trial.deviation)
        flags = trial.fill(values, mode)[1]
        for fault, sensor, span in events:
            if span.start >= trial.split:
                caught.setdefault(fault.label, []).append(flags[span, sensor].any())
            flags[span, sensor] = False
        begins = flags[1:] & ~flags[:-1]
        false_events, natural = false_events + begins.sum(), natural + (begins & untouched[1:]).sum()
    hits, injected = (sum(map(measure, caught.values())) for measure in (sum, len))
    print(f"  faults, {mode}: F1 {2 * hits / (hits + injected + false_events):.3f} on {injected} events;", end=" ")
    print(*(f"{name} recall {np.mean(some):.2f};" for name, some in sorted(caught.items())), end=" ")
    print(f"{false_events} false events, {natural} of them also when untouched;", end=" ")
    print(f"{1000 * untouched.sum() / np.isfinite(trial.truth[trial.split :]).sum():.2f} flags in 1,000 untouched")


def report_shifts(trial):
    values, starts = with_shifts(np.random.default_rng(0), trial.truth, trial.split, trial.deviation)
    flags = trial.fill(values, "live")[1]
    counts = [flags[start : start + 100, sensor].sum() for sensor, start in enumerate(starts)]
    print(f"  true shifts: {counts.count(0)} of {len(counts)} draw no flag; the worst draws {max(counts)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--brief", action="store_true", help="half the masks, and always with LSTMs")
    parser.add_argument("--faults", action="store_true", help="no gaps")
    options = parser.parse_args()
    for path in options.tables:
        with tempfile.TemporaryDirectory() as folder:
            print(path.name, flush=True)
            report_faults(trial := Trial(path, Path(folder)), "live", trial.split)
            report_faults(trial, "learnt among faults", first=1)
            report_shifts(trial)
            if not options.faults:
                report_gaps(trial, options.brief)
