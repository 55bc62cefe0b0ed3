"""Trains the fault judge: a small recurrent network that reads each sensor's symptoms."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from fieldglass.arrays import Array
from fieldglass.filling import symptoms
from fieldglass.filling.grid import Grid
from fieldglass.filling.judge import DRIFT, STUCK, VERDICTS
from fieldglass.models import FAULT_JUDGE
from fieldglass.models.card import JudgeContract, ModelCard
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training.fitting import Batch, Budget, claim_folder, fit
from fieldglass_training.sensors.cases import ROWS, Cases, cases_from
from fieldglass_training.sensors.stepwise import with_states

log = logging.getLogger(__name__)

Tensor = Any

_WIDTH, _UNITS, _HEAD = 48, 24, 24
_WARM_UP, _STRETCH, _WINDOW = 32, 48, 128
_YOUNG, _YOUNG_SHARE = 400, 0.08  # a user tries a sensor out in its first few hundred readings
_MOST_SENSORS, _SENSORS_AT_ONCE, _WINDOWS_PER_SENSOR = 8000, 1000, 64
_WEIGHTS, _EVENT_WEIGHT, _FAIR_SHOWING = np.array([3, 8, 1, 1, 12, 12], np.float32), 15, 15


def train_judge(grids: Sequence[Grid], budget: Budget, folder: Path) -> TrainedModel:
    claim_folder(folder, budget, network="judge", tables=[grid.values.shape for grid in grids])
    count = min(math.ceil(budget.steps * budget.batch_size / _WINDOWS_PER_SENSOR), _MOST_SENSORS)
    parts = []
    for first in range(0, count, _SENSORS_AT_ONCE):
        log.info("making cases: sensor %d of %d", first + 1, count)
        parts.append(cases_from(grids, min(count - first, _SENSORS_AT_ONCE), [budget.seed, first]))
    other_cases = cases_from(grids, math.ceil(count / 50), [budget.seed, count])
    validation = _windows(np.random.default_rng(budget.seed), [other_cases], 8 * budget.batch_size)

    keras.utils.set_random_seed(budget.seed)
    embed, gru = layers.Dense(_WIDTH, "relu"), layers.GRU(_UNITS, return_sequences=True)
    rare = keras.initializers.Constant(-5)
    head = keras.Sequential([keras.Input((None, _WIDTH + _UNITS)), layers.Dense(_HEAD, "relu")])
    head.add(layers.Dense(len(VERDICTS), bias_initializer=rare))
    embedded = embed(given := keras.Input((None, symptoms.COUNT)))
    sequence = keras.Model(given, head(ops.concatenate([embedded, gru(embedded)], axis=-1)))
    seconds = fit(
        sequence, lambda rng: _windows(rng, parts, budget.batch_size), validation, _loss, [], budget, folder, xla=True
    )

    step = _one_step(embed, gru, head)
    samples = with_states(step, validation[0])[:, _WARM_UP::8].reshape(-1, step.input_shape[1])
    training = budget.record(seconds, tables=len(grids), readings=sum(grid.values.size for grid in grids))
    contract = JudgeContract(symptoms=symptoms.COUNT, units=_UNITS)
    card = ModelCard(name=FAULT_JUDGE, contract=contract, training=training)
    trained = TrainedModel(step, card, samples, samples, validation[1][:, _WARM_UP::8].reshape(len(samples), -1))
    trained.save(folder)
    return trained


def _windows(rng: np.random.Generator, parts: Sequence[Cases], count: int) -> Batch:
    chosen = [parts[part] for part in rng.integers(len(parts), size=count)]
    starts = rng.integers(np.where(rng.random(count) < _YOUNG_SHARE, _YOUNG, ROWS - _WINDOW))
    windows = [
        cases.window(rng.integers(len(cases.truths)), slice(start, start + _WINDOW))
        for cases, start in zip(chosen, starts, strict=True)
    ]
    inputs, truths = (np.array(stack, np.float32) for stack in zip(*windows, strict=True))
    return inputs, truths


def _loss(truths: Tensor, odds: Tensor) -> Tensor:
    """Of each reading, and of each event: one flag catches a lasting fault, and one spoils a clean stretch."""
    truths, odds = truths[:, _WARM_UP:], odds[:, _WARM_UP:]
    readings = ops.sum(ops.where(truths >= 0, ops.softplus(odds * (1 - 2 * truths)), 0) * _WEIGHTS, axis=(1, 2))
    truths, odds = truths[..., STUCK : DRIFT + 1], odds[..., STUCK : DRIFT + 1]
    clean = ops.reshape(ops.where(truths == 0, odds, -30), (-1, (_WINDOW - _WARM_UP) // _STRETCH, _STRETCH, 2))
    spoilt = ops.sum(ops.softplus(ops.max(clean, axis=2)), axis=(1, 2))
    missed = ops.softplus(-ops.max(ops.where(truths == 1, odds, -30), axis=1))
    missed = ops.where(ops.count_nonzero(truths == 1, axis=1) >= _FAIR_SHOWING, missed, 0)
    return readings + _EVENT_WEIGHT * (spoilt + ops.sum(missed, axis=1))


def _one_step(embed: layers.Dense, gru: layers.GRU, head: keras.Sequential) -> keras.Model:
    """The same network with its memory passed in and out, so that one interpreter serves every sensor."""

    def dense(inputs: Tensor, weights: Sequence[Array], activation: str | None = None) -> Tensor:
        outputs = (layer := layers.Dense(len(weights[1]), activation))(inputs)
        layer.set_weights(weights)
        return outputs

    given = keras.Input((symptoms.COUNT + _UNITS,))
    embedded, memory = dense(given[:, :-_UNITS], embed.get_weights(), "relu"), given[:, -_UNITS:]
    kernel, recurrent_kernel, (bias, recurrent_bias) = gru.get_weights()
    gates, rest = np.s_[..., :-_UNITS], np.s_[..., -_UNITS:]
    both = [np.vstack([kernel, recurrent_kernel])[gates], (bias + recurrent_bias)[gates]]
    keep, recall = ops.split(dense(ops.concatenate([embedded, memory], axis=1), both, "sigmoid"), 2, axis=1)
    recalled = recall * dense(memory, [recurrent_kernel[rest], recurrent_bias[rest]])
    candidate = ops.tanh(dense(embedded, [kernel[rest], bias[rest]]) + recalled)
    memory = candidate + keep * (memory - candidate)
    weights = head.get_weights()
    odds = dense(dense(ops.concatenate([embedded, memory], axis=1), weights[:2], "relu"), weights[2:])
    return keras.Model(given, ops.concatenate([odds, memory], axis=1))
