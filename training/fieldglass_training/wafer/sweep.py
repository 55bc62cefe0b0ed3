"""Trains the MLP at every hidden size with every optimizer, on one 70/15/15 split."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.wafers.grading import in_layout, model_input
from fieldglass.wafers.maps import WaferMap
from fieldglass_training.wafer.mlp import Mlp
from fieldglass_training.wafer.optimizers import OPTIMIZERS, fit_with_early_stopping

log = logging.getLogger(__name__)

HIDDEN_SIZES = range(1, 11)
_PERFECT_MSE = 1e-6
_HELD_OUT_SHARE, _FEWEST_OF_EACH = 0.15, 7


class Examples:
    """Labelled maps of one layout. Each split gets its share of both verdicts, and a repeated map counts once."""

    def __init__(self, wafers: Sequence[WaferMap], seed: int) -> None:
        first = next((wafer.layout for wafer in wafers if wafer.layout is not None), None)
        self.layout = None if first is None else [(x, y) for x, y in first.round(4).tolist()]
        distinct: dict[bytes, WaferMap] = {}
        for wafer in wafers:
            try:
                if wafer.is_uniform is None:
                    raise InputError("it has no label; add a `label` column that says uniform or non-uniform")
                wafer = in_layout(wafer, len(wafers[0].values), self.layout)
                if distinct.setdefault(wafer.values.tobytes(), wafer).is_uniform != wafer.is_uniform:
                    raise InputError("the same map also occurs with the other label")
            except InputError as error:
                raise InputError(f"cannot train on wafer {wafer.name}: {error}") from None
        self.wafers = list(distinct.values())
        self.inputs = np.array([model_input(wafer) for wafer in self.wafers])
        self.targets = np.array([wafer.is_uniform for wafer in self.wafers], float)

        rng, parts = np.random.default_rng(seed), []
        for verdict in (0, 1):
            members = rng.permutation(np.flatnonzero(self.targets == verdict))
            if len(members) < _FEWEST_OF_EACH:
                raise InputError(
                    f"training needs {_FEWEST_OF_EACH} uniform and {_FEWEST_OF_EACH} non-uniform wafers or more"
                )
            held_out = round(len(members) * _HELD_OUT_SHARE)
            parts.append(np.split(members, [-2 * held_out, -held_out]))
        self.training, self.validation, self.test = (np.concatenate(halves) for halves in zip(*parts, strict=True))
        self.centre = self.inputs[self.training].mean(0)

    def mlp(self, split: Array, hidden: int) -> Mlp:
        return Mlp(self.inputs[split] - self.centre, self.targets[split], hidden)


@dataclass(frozen=True)
class Candidate:
    optimizer: str
    hidden: int
    seed: int
    epochs: int
    training_mse: float
    validation_mse: float
    test_mse: float
    test_verdicts: Array
    layers: list[Array]
    """They take the model's input as it is, with the centring folded in."""


def sweep(examples: Examples, seeds: range) -> list[Candidate]:
    candidates = []
    for seed in seeds:
        log.info("training %d models with seed %d", len(OPTIMIZERS) * len(HIDDEN_SIZES), seed)
        for name, hidden in itertools.product(OPTIMIZERS, HIDDEN_SIZES):
            training, validation, test = (
                examples.mlp(split, hidden) for split in (examples.training, examples.validation, examples.test)
            )
            start = training.first_weights(np.random.default_rng([seed, hidden]))
            weights, epochs = fit_with_early_stopping(OPTIMIZERS[name], training, validation, start)
            kernel, bias, *output = training.layers(weights)
            mses = training.mse(weights), validation.mse(weights), test.mse(weights)
            layers = [kernel, bias - examples.centre @ kernel, *output]
            candidates.append(Candidate(name, hidden, seed, epochs, *mses, test.outputs(weights) >= 0.5, layers))
    return candidates


def choose(candidates: Sequence[Candidate]) -> Candidate:
    """On validation alone: the optimizer and size that do best in the median over seeds, and their best seed.

    Where several are as good as perfect, the smallest input weights win, as they leave the widest margin.
    """

    def merit(group: Sequence[Candidate]) -> tuple[float, float]:
        mse, size = np.median([(run.validation_mse, np.linalg.norm(run.layers[0])) for run in group], axis=0)
        return max(mse, _PERFECT_MSE), size

    return min(min(grouped(candidates).values(), key=merit), key=lambda run: merit([run]))


def grouped(candidates: Sequence[Candidate]) -> dict[tuple[str, int], list[Candidate]]:
    groups: dict[tuple[str, int], list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault((candidate.optimizer, candidate.hidden), []).append(candidate)
    return groups
