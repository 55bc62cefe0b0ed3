"""Trains the general LSTM, which fills a sensor's gaps from its first readings on."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from fieldglass.arrays import Array
from fieldglass.filling import general
from fieldglass.models import GENERAL_LSTM
from fieldglass.models.card import FillerContract, ModelCard
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training.fitting import Budget, claim_folder, fit
from fieldglass_training.sensors.stepwise import with_states
from fieldglass_training.sensors.synthetic import synthetic_series, with_gaps

Tensor = Any

_UNITS, _STEPS, _VALIDATION_SERIES, _MOST_SERIES = 32, 256, 256, 40_000


def train_general_filler(budget: Budget, folder: Path) -> TrainedModel:
    claim_folder(folder, budget, network="general")
    rng = np.random.default_rng(budget.seed)
    validation = _examples(rng, _VALIDATION_SERIES)
    inputs, targets = _examples(rng, min(budget.steps * budget.batch_size, _MOST_SERIES))

    def draw(rng: np.random.Generator) -> tuple[Array, Array]:
        chosen = rng.integers(len(inputs), size=budget.batch_size)
        return inputs[chosen], targets[chosen]

    keras.utils.set_random_seed(budget.seed)
    lstm, head = layers.LSTM(_UNITS, return_sequences=True), layers.Dense(len(general.QUANTILES))
    sequence = keras.Sequential([keras.Input((None, general.FEATURES)), lstm, head])
    seconds = fit(sequence, draw, validation, _pinball, [], budget, folder)

    step = _one_step(lstm, head)
    samples = with_states(step, validation[0])[:, _STEPS // 2 :: 8].reshape(-1, step.input_shape[1])
    training = budget.record(seconds, data="simulated")
    card = ModelCard(name=GENERAL_LSTM, contract=FillerContract(units=_UNITS), training=training)
    trained = TrainedModel(step, card, samples, samples, validation[1][:, _STEPS // 2 :: 8].ravel())
    trained.save(folder)
    return trained


def _examples(rng: np.random.Generator, count: int) -> tuple[Array, Array]:
    """Features and targets, as (series, step, ...)."""
    truth = synthetic_series(rng, _STEPS + 1, count)
    tracks, inputs, targets = np.zeros(count, general.TRACK), [], []
    for arrived, following in zip(with_gaps(rng, truth), truth[1:], strict=False):
        inputs.append(general.advance(tracks, arrived))
        targets.append(general.target_for(tracks, following))
    return np.stack(inputs, 1), np.stack(targets, 1, dtype=np.float32)[..., None]


def _pinball(wanted: Tensor, quantiles: Tensor) -> Tensor:
    miss, levels = wanted - quantiles, np.array(general.QUANTILES, np.float32)
    return ops.mean(ops.maximum(levels * miss, (levels - 1) * miss), axis=-1)


def _one_step(lstm: layers.LSTM, head: layers.Dense) -> keras.Model:
    """The same LSTM with its state passed in and out, so that one interpreter serves every sensor."""
    given = keras.Input((general.FEATURES + 2 * _UNITS,))
    features_and_hidden, cell = given[:, :-_UNITS], given[:, -_UNITS:]
    gates = layers.Dense(4 * _UNITS)
    admit, keep, candidate, emit = ops.split(gates(features_and_hidden), 4, axis=1)
    kernel, recurrent_kernel, bias = lstm.get_weights()
    gates.set_weights([np.vstack([kernel, recurrent_kernel]), bias])
    cell = ops.sigmoid(keep) * cell + ops.sigmoid(admit) * ops.tanh(candidate)
    hidden = ops.sigmoid(emit) * ops.tanh(cell)
    return keras.Model(given, ops.concatenate([head(hidden), hidden, cell], axis=1))
