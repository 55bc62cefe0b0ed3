"""Trains each sensor's LSTM on what its ridge misses."""

import logging

import keras
import numpy as np
from keras import ops

from fieldglass.arrays import Array
from fieldglass.filling.clues import WATCHED
from fieldglass.filling.lessons import LSTM_UNITS
from fieldglass.learning.scenes import RECENT_SHARE
from fieldglass.learning.teacher import Homework
from fieldglass_training.sensors.stacked import StackedLstms, Tensor

log = logging.getLogger(__name__)

_WINDOW, _WARM_UP = 32, 4
_BATCH, _TRIAL_WINDOWS = 16, 128
_RATE, _DECAY, _SEASONS = 0.01, 0.1, 0.15
_TRIALS, _STEPS_PER_NOTE = 20, 300


class LstmTutor:
    """A `Tutor` that keeps the weights of each group that it has trained, and a window of its inputs."""

    def __init__(self, steps: int, seed: int = 0) -> None:
        self.groups: list[list[Array]] = []
        self.samples: list[Array] = []
        self._steps, self._rng = steps, np.random.default_rng(seed)
        keras.utils.set_random_seed(seed)

    def __call__(self, homework: Homework) -> Array:
        sensors, copies, rows, inputs = homework.inputs.shape
        model = StackedLstms(sensors, inputs, LSTM_UNITS)
        steps = min(self._steps, rows)  # a short history is soon learnt by heart
        warm_up = steps // 10 + 1
        rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=_RATE, warmup_steps=warm_up)
        model.compile(keras.optimizers.AdamW(rate, weight_decay=_DECAY, epsilon=1e-9), _loss, jit_compile=False)

        first_recent = min(round((1 - RECENT_SHARE) * rows), rows - _WINDOW)
        starts = np.linspace(first_recent - _WARM_UP, rows - _WINDOW, _TRIAL_WINDOWS).astype(int)
        trial = _windows(homework, np.arange(_TRIAL_WINDOWS) % copies, starts)
        best, least = model.get_weights(), np.asarray(_loss(trial[1], np.zeros_like(trial[1])))
        for step in range(1, steps + 1):
            drawn = self._rng.integers((copies, first_recent - _WINDOW), size=(_BATCH, 2))
            given, misses = _windows(homework, *drawn.T)
            # The last inputs are the neighbours' values, and those will be others in another season.
            given[..., -WATCHED:] += self._rng.normal(0, _SEASONS, (sensors, 1, _BATCH, WATCHED))
            model.train_on_batch(given, misses)
            if step % max(steps // _TRIALS, 1) == 0:  # each sensor keeps the weights that served it best
                losses = np.asarray(_loss(trial[1], model.predict_on_batch(trial[0])))
                for kept, current in zip(best, model.get_weights(), strict=True):
                    kept[losses < least] = current[losses < least]
                least = np.minimum(least, losses)
            if step % _STEPS_PER_NOTE == 0:
                log.info("training %d LSTMs: step %d of %d", sensors, step, steps)
        model.set_weights(best)
        self.groups.append(best)
        self.samples.append(trial[0][:, :, 0])
        return _forecast(model, homework)


def _windows(homework: Homework, copies: Array, starts: Array) -> tuple[Array, Array]:
    place = slice(None), copies, starts + np.arange(_WINDOW)[:, None]
    return homework.inputs[place].astype(np.float32), homework.misses[place][..., None]


def _loss(misses: Tensor, answers: Tensor) -> Tensor:
    """For each sensor."""
    known = ops.cast(ops.isfinite(misses), "float32")
    return ops.mean((known * ops.abs(ops.nan_to_num(misses) - answers))[:, _WARM_UP:], axis=(1, 2, 3))


def _forecast(model: StackedLstms, homework: Homework) -> Array:
    _, copies, rows = homework.misses.shape
    starts = np.append(np.arange(0, rows - _WINDOW, _WINDOW - _WARM_UP), rows - _WINDOW)
    places = np.array(np.meshgrid(np.arange(copies), starts)).reshape(2, -1)
    forecast = np.zeros_like(homework.misses)
    for first in range(0, places.shape[1], _TRIAL_WINDOWS):
        copy, start = places.take(np.arange(first, first + _TRIAL_WINDOWS), axis=1, mode="wrap")
        answers = model.predict_on_batch(_windows(homework, copy, start)[0])
        forecast[:, copy, start + np.arange(_WARM_UP, _WINDOW)[:, None]] = answers[:, _WARM_UP:, :, 0]
    return forecast
