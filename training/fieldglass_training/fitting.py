"""One seeded, resumable training loop for every network."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from matplotlib.figure import Figure

from fieldglass.arrays import Array
from fieldglass.durable import replacing
from fieldglass.errors import InputError
from fieldglass.tables.writing import write_records
from fieldglass_training.soap import Soap

log = logging.getLogger(__name__)

Batch = tuple[Array, Array]
Measure = Callable[[Any, Any], Any]

_MOST_STEPS_PER_CHECKPOINT = 2000
_FEWEST_CHECKPOINTS = 10


@dataclass(frozen=True)
class Budget:
    steps: int
    batch_size: int
    learning_rate: float
    seed: int = 0

    def record(self, seconds: float, **data: str | float) -> dict[str, str | float]:
        """For a model's card."""
        return {**data, "steps": self.steps, "batch": self.batch_size, "seconds": round(seconds)}


def claim_folder(folder: Path, budget: Budget, **recipe: Any) -> None:
    """Refuses to continue from the checkpoint of a different training."""
    folder.mkdir(parents=True, exist_ok=True)
    record, wanted = folder / "recipe.json", json.dumps(asdict(budget) | recipe, indent=2, default=str)
    if record.exists() and record.read_text() != wanted:
        raise InputError(f"{folder} holds a training with other settings; repeat those, or choose another --out")
    record.write_text(wanted)


def fit(
    model: keras.Model,
    draw_batch: Callable[[np.random.Generator], Batch],
    validation: Batch,
    loss: Measure,
    metrics: Sequence[Measure],
    budget: Budget,
    folder: Path,
    optimizer_for: Callable[[Any], keras.Optimizer] = Soap,
    xla: bool = False,
) -> float:
    """Trains `model`, from the checkpoint in `folder` if there is one. Returns the seconds spent over all runs."""
    warm_up = max(budget.steps // 50, 1)
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, max(budget.steps - warm_up, 1), warmup_target=budget.learning_rate, warmup_steps=warm_up
    )
    optimizer = optimizer_for(rate)
    model.compile(optimizer=optimizer, loss=loss, metrics=list(metrics), jit_compile=xla)
    optimizer.build(model.trainable_variables)

    checkpoint = _Checkpoint(folder, [*model.variables, *optimizer.variables])
    history = checkpoint.restore()
    stride = min(math.ceil(budget.steps / _FEWEST_CHECKPOINTS), _MOST_STEPS_PER_CHECKPOINT)

    def batches(steps: range) -> Iterator[Batch]:
        return (draw_batch(np.random.default_rng([budget.seed, step])) for step in steps)

    for first in range(int(optimizer.iterations), budget.steps, stride):
        started, steps = time.monotonic(), range(first, min(first + stride, budget.steps))
        by_step = [model.train_on_batch(*batch, return_dict=True) for batch in batches(steps)]
        scores = {name: float(np.mean([step[name] for step in by_step])) for name in by_step[0]}
        held_out = model.evaluate(*validation, batch_size=budget.batch_size, verbose=0, return_dict=True)
        scores |= {f"validation_{name}": value for name, value in held_out.items()}
        history.append({"step": steps.stop, "seconds": time.monotonic() - started} | scores)
        checkpoint.save(history)
        log.info("step %d of %d: %s", steps.stop, budget.steps, ", ".join(f"{k} {v:.4g}" for k, v in scores.items()))
    _write_curves(history, folder)
    return sum(row["seconds"] for row in history)


class _Checkpoint:
    def __init__(self, folder: Path, variables: list[keras.Variable]) -> None:
        self._path, self._variables = folder / "checkpoint.npz", variables

    def save(self, history: Sequence[Mapping[str, float]]) -> None:
        with replacing(self._path) as file:
            np.savez(file, *(variable.numpy() for variable in self._variables), history=json.dumps(history))

    def restore(self) -> list[dict[str, float]]:
        if not self._path.exists():
            return []
        with np.load(self._path) as saved:
            for index, variable in enumerate(self._variables):
                variable.assign(saved[f"arr_{index}"])
            return list(json.loads(saved["history"].item()))


def _write_curves(history: Sequence[Mapping[str, float]], folder: Path) -> None:
    write_records(folder / "curves.csv", history)
    names = [name for name in history[0] if f"validation_{name}" in history[0]]
    figure = Figure(figsize=(5 * len(names), 3.5), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        for column, label in ((name, "training"), (f"validation_{name}", "validation")):
            axes.plot([row["step"] for row in history], [row[column] for row in history], label=label)
        axes.set(xlabel="step", ylabel=name)
        axes.legend()
    figure.savefig(folder / "curves.png")
