"""Turns the odds that the shipped recurrent network gives for each reading into flags."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import recurrent, symptoms
from fieldglass.filling.columns import Columns
from fieldglass.models.card import JudgeContract
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault

VERDICTS = LEAP, SPIKE, STUCK, DRIFT, WAS_STUCK, HAD_DRIFTED = range(6)
"""That this reading will prove a spike; that the one before has; that this one is stuck, or has drifted; and that the
one before was, or had, as a leap back to the truth shows."""
_IN_HINDSIGHT = {HAD_DRIFTED: Fault.DRIFT, WAS_STUCK: Fault.STUCK, SPIKE: Fault.SPIKE}

_SETTLING, _LONGEST_DRIFT = 48, 48
# As logarithms of the odds. A leap is doubted readily: if it was a true shift, that costs only the one reading.
_BEGINS_AT = np.array([-3, 1, 1.5, 2.25, 1, 1], np.float32)[:, None]
_LETS_GO_BELOW = 1.5


class Judge:
    def __init__(self, model: Runner) -> None:
        self._model, self._contract = model, model.contract(JudgeContract)
        self.layout = np.dtype(
            [
                ("chart", symptoms.CHART),
                ("memory", "f4", self._contract.units),
                ("stuck", "f4"),  # for how many readings it has been held to be
                ("drifting", "f4"),
                ("last_us", "i8"),  # the time of the last reading, or 0 if that is flagged already
            ]
        )

    def rule(self, case: Columns, noted: Array, steps: Array, is_regular: Array) -> Array:
        """Notes the faults in `steps`, and returns which readings to leave out of forecasts."""
        odds = recurrent.advance(self._model, noted[:, : self._contract.symptoms], case["memory"]).T
        excess, chart = odds - _BEGINS_AT[: len(odds)], case["chart"]
        spoke = chart["missed"] == 0
        counts = spoke & is_regular & (chart["familiar"]["seen"] > _SETTLING + chart["runs"]["repeats"])
        for name, lasting in ("stuck", excess[STUCK]), ("drifting", excess[DRIFT]):
            holds = counts & (lasting > -_LETS_GO_BELOW * (case[name] > 0))
            np.copyto(case[name], holds * (case[name] + 1), where=spoke)
        is_stuck = spoke & (case["stuck"] > 0) & (chart["runs"]["repeats"] > 0)
        is_drifting = spoke & (case["drifting"] > 0) & (case["drifting"] <= _LONGEST_DRIFT)
        steps["fault"][is_drifting], steps["fault"][is_stuck] = Fault.DRIFT, Fault.STUCK

        was_believed = counts & (case["last_us"] != 0)
        for verdict in filter(range(len(odds)).__contains__, _IN_HINDSIGHT):
            steps["earlier_fault"][was_believed & (excess[verdict] > 0)] = _IN_HINDSIGHT[verdict]
        steps["earlier"], steps["earlier_us"] = chart["earlier"], case["last_us"]
        np.copyto(case["last_us"], steps["time"] * (steps["fault"] == Fault.NONE), where=spoke)
        return np.asarray((steps["fault"] != Fault.NONE) | counts & (excess[LEAP] > 0))
