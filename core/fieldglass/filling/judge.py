"""Turns the odds that the shipped recurrent network gives for each reading into flags."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import recurrent, symptoms
from fieldglass.filling.columns import Columns
from fieldglass.models.card import JudgeContract
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault

VERDICTS = LEAP, SPIKE, STUCK, DRIFT = range(4)
"""That this reading will prove a spike; that the one before has; and that this one is stuck, or has drifted."""

_SETTLING, _LONGEST_DRIFT = 48, 48
# As logarithms of the odds. A leap is doubted readily: if it was a true shift, that costs only the one reading.
_BEGINS_AT = np.array([-3, 1, 1.5, 2.25], np.float32)[:, None]
_LETS_GO_BELOW = 1.5


class Judge:
    def __init__(self, model: Runner) -> None:
        self._model = model
        self.layout = np.dtype(
            [
                ("chart", symptoms.CHART),
                ("memory", "f4", model.contract(JudgeContract).units),
                ("stuck", "f4"),  # for how many readings it has been held to be
                ("drifting", "f4"),
                ("last_us", "i8"),  # the time of the last reading, or 0 if that is flagged already
            ]
        )

    def rule(self, case: Columns, noted: Array, steps: Array, is_regular: Array) -> Array:
        """Notes the faults in `steps`, and returns which readings to leave out of forecasts."""
        excess, chart = recurrent.advance(self._model, noted, case["memory"]).T - _BEGINS_AT, case["chart"]
        spoke = chart["missed"] == 0
        counts = spoke & is_regular & (chart["familiar"]["seen"] > _SETTLING + chart["runs"]["repeats"])
        for name, lasting in ("stuck", excess[STUCK]), ("drifting", excess[DRIFT]):
            holds = counts & (lasting > -_LETS_GO_BELOW * (case[name] > 0))
            np.copyto(case[name], holds * (case[name] + 1), where=spoke)
        is_stuck = spoke & (case["stuck"] > 0) & (chart["runs"]["repeats"] > 0)
        is_drifting = spoke & (case["drifting"] > 0) & (case["drifting"] <= _LONGEST_DRIFT)
        steps["fault"][is_drifting], steps["fault"][is_stuck] = Fault.DRIFT, Fault.STUCK

        spikes = np.flatnonzero(counts & (excess[SPIKE] > 0))
        steps["spike"][spikes], steps["spike_us"][spikes] = chart["earlier"][spikes], case["last_us"][spikes]
        np.copyto(case["last_us"], steps["time"] * (steps["fault"] == Fault.NONE), where=spoke)
        return np.asarray((steps["fault"] != Fault.NONE) | counts & (excess[LEAP] > 0))
