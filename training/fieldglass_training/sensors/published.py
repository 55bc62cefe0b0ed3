"""The comparison of Hwang et al. (2020): a plain LSTM for each sensor against one joint LSTM."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
from matplotlib.figure import Figure

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.filling.grid import Grid
from fieldglass_training.sensors.stacked import StackedLstms

log = logging.getLogger(__name__)

_TRAINING_SHARE, _FEWEST_ROWS = 0.7, 200
_WINDOW, _BATCH, _DROPOUT = 16, 64, 0.1
_UNITS, _JOINT_UNITS = 16, 64


def compare(grid: Grid, short_rows: int, epochs: int, seed: int, plot: Path) -> list[dict[str, Any]]:
    """Each sensor's RMSE in foretelling the next value over the last 30%, in its own deviations."""
    split = int(_TRAINING_SHARE * len(grid.values))
    grid = grid.columns(np.flatnonzero([len(set(known[known == known])) > 1 for known in grid.values[:split].T]))
    if split < _FEWEST_ROWS or not grid.names:
        raise InputError(f"this needs {_FEWEST_ROWS * 3 // 2} rows or more, of sensors that vary; collect more")
    truth = ((grid.values - np.nanmean(grid.values[:split], 0)) / np.nanstd(grid.values[:split], 0)).astype(np.float32)
    latest = np.maximum.accumulate(np.where(truth == truth, np.arange(len(truth))[:, None], 0))
    held = np.nan_to_num(np.take_along_axis(truth, latest, axis=0))

    keras.utils.set_random_seed(seed)
    forecasts = {("last value", 0): held[split - 1 : -1]}
    for rows in (split, min(short_rows, split)):
        for name, stacks in (("one for each sensor", len(grid.names)), ("joint", 1)):
            log.info("%s, on %d rows", name, rows)
            forecasts[name, rows] = _forecast(held, np.arange(split - rows + _WINDOW, split), stacks, epochs, seed)
    errors = {key: np.sqrt(np.nanmean((forecast - truth[split:]) ** 2, axis=0)) for key, forecast in forecasts.items()}
    _plot(errors, plot)
    summaries: dict[str, Callable[[Array], Any]] = {
        "mean": np.nanmean,
        "deviation": np.nanstd,
        "least": np.nanmin,
        "most": np.nanmax,
    }
    return [
        {
            "model": name,
            "training_rows": rows,
            **{f"rmse_{how}": float(sum_up(rmse)) for how, sum_up in summaries.items()},
        }
        for (name, rows), rmse in errors.items()
    ]


def _forecast(held: Array, rows: Array, stacks: int, epochs: int, seed: int) -> Array:
    """Learns to foretell `rows`, and then foretells all the later ones."""
    width, rng = held.shape[1] // stacks, np.random.default_rng(seed)
    model = StackedLstms(stacks, width, _JOINT_UNITS if width > 1 else _UNITS, width, _DROPOUT)
    model.compile(
        keras.optimizers.Adam(3e-3),
        lambda wanted, answers: keras.ops.square(wanted - answers)[:, -1],
        jit_compile=False,
    )

    def windows(ends: Array) -> Array:
        values = held[np.resize(ends, _BATCH) + np.arange(-_WINDOW, 1)[:, None]]
        return np.asarray(values.reshape(_WINDOW + 1, _BATCH, stacks, width).transpose(2, 0, 1, 3))

    def batches(ends: Array) -> list[Array]:
        return np.split(ends, range(_BATCH, len(ends), _BATCH))

    for _ in range(epochs):
        for window in map(windows, batches(rng.permutation(rows))):
            model.train_on_batch(window[:, :-1], window[:, 1:])
    later = np.arange(rows[-1] + 1, len(held))
    answers = [model.predict_on_batch(windows(ends)[:, :-1])[:, -1] for ends in batches(later)]
    return np.concatenate(answers, axis=1).swapaxes(0, 1).reshape(-1, held.shape[1])[: len(later)]


def _plot(errors: dict[tuple[str, int], Array], path: Path) -> None:
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    axes = figure.subplots()
    for (name, rows), rmse in errors.items():
        axes.plot(np.arange(len(rmse)) + 1, rmse, ".-", linewidth=0.8, label=f"{name}, {rows:,} rows" if rows else name)
    axes.set(xlabel="sensor", ylabel="RMSE, in the sensor's deviations", ylim=0)
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
