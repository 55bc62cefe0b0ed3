"""Runs a site model: one TFLite graph that steps an LSTM of its own for each sensor."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import NOBODY
from fieldglass.filling.lessons import LSTM_INPUTS, LSTM_UNITS
from fieldglass.models.card import SiteContract
from fieldglass.models.runner import Runner


class SiteLstm:
    """`who` numbers the sensor at each of the graph's places, once for each lane. Any other is given a spare place."""

    def __init__(self, model: Runner, who: Array) -> None:
        self._run, self._places = model, np.full(who.max() + 2, len(who))
        self._places[who[who != NOBODY]] = np.flatnonzero(who != NOBODY)
        self._given = np.zeros((len(who) + 1, LSTM_INPUTS + 2 * LSTM_UNITS), np.float32)
        self._lanes = self._given[:-1].reshape(-1, 1, model.contract(SiteContract).sensors, self._given.shape[1])

    def __call__(self, who: Array, inputs: Array, states: Array) -> tuple[Array, Array]:
        """What the ridge will miss by, in usual misses, and the next states."""
        places = self._places.take(who, mode="clip")
        self._given[places, :LSTM_INPUTS], self._given[places, LSTM_INPUTS:] = inputs, states
        result = np.concatenate([self._run(lane)[0] for lane in self._lanes]).take(places, axis=0, mode="clip")
        return result[:, 0], result[:, 1:]
