"""Trains a site model: a ridge and an LSTM for each sensor, exported as one graph."""

import os
import time
from collections.abc import Iterable

import numpy as np

from fieldglass.errors import InputError
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import LSTM_UNITS
from fieldglass.learning.teacher import FEWEST_READINGS, THOROUGH, Effort, learn
from fieldglass.models.card import ModelCard, SiteContract
from fieldglass.models.runner import Runner
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training.sensors.stacked import one_step
from fieldglass_training.sensors.tutor import LstmTutor

USUAL_STEPS = 2000
_STEPS_CHECKED = 12


def train_site(
    grids: Iterable[Grid], general_lstm: Runner, steps: int = USUAL_STEPS, seed: int = 0, effort: Effort = THOROUGH
) -> TrainedModel:
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")  # operations this small are quicker side by side than split
    started, tutor = time.monotonic(), LstmTutor(steps, seed)
    learnt = learn(grids, general_lstm, tutor, seed, effort)
    if not learnt.names:
        raise InputError(f"no sensor has {FEWEST_READINGS} regular readings to learn from; collect more")
    model, given, answers = one_step(tutor.groups), [], []
    state = np.zeros((len(learnt.names), 2 * LSTM_UNITS), np.float32)
    for inputs in np.concatenate(tutor.samples).swapaxes(0, 1)[:_STEPS_CHECKED]:
        given.append(np.hstack([inputs, state]))
        answer, state = np.hsplit(model.predict_on_batch(given[-1][None])[0], [1])
        answers.append(answer[:, 0])
    training: dict[str, str | float] = {"most_steps": steps, "seconds": round(time.monotonic() - started)}
    card = ModelCard(name="site", contract=SiteContract(sensors=len(learnt.names)), training=training)
    return TrainedModel(model, card, np.array(given), np.array(given), np.array(answers), learnt.to_bytes())
