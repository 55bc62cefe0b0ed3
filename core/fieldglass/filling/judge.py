"""Turns the odds that the shipped recurrent network gives for each reading into verdicts."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar, freezes, precedents, recurrent, symptoms
from fieldglass.filling.columns import Columns
from fieldglass.models.card import JudgeContract
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault

VERDICTS = LEAP, SPIKE, STUCK, DRIFT, WAS_STUCK, HAD_DRIFTED = range(6)
"""That this reading will prove a spike; that the one before has; that this one is stuck, or has drifted; and that the
one before was, or had, as a leap back to the truth shows."""

_SETTLING, _LONGEST_DRIFT = 48, 48
# As logarithms of the odds. A leap is doubted readily: if it was a true shift, that costs only the one reading.
_BEGINS_AT = np.array([-3, 1.25, 2, 2.5, 1, 1.5], np.float32)[:, None]
_LETS_GO_BELOW, _OUT_OF_CHARACTER = 1.5, 3
_OVERSLEPT_HABITS, _OVERSLEPT_SPREADS = 10, 4


class Verdict(NamedTuple):
    fault: Array
    earlier_fault: Array
    """That of the reading before."""
    is_doubted: Array
    """It has a fault, or may prove a spike."""


class Judge:
    def __init__(self, model: Runner) -> None:
        self._model, self._contract = model, model.contract(JudgeContract)
        self.fields = [
            ("chart", symptoms.CHART),
            ("memory", np.dtype(("f4", self._contract.units))),
            ("stuck", np.dtype("?")),
            ("drifting", np.dtype("f4")),  # for how many readings
        ]

    def rule(self, case: Columns, noted: Array, is_regular: Array) -> Verdict:
        odds = recurrent.advance(self._model, noted[:, : self._contract.symptoms], case["memory"]).T
        excess, chart = np.full((len(VERDICTS), len(noted)), -np.inf, np.float32), case["chart"]
        excess[: len(odds)] = odds - _BEGINS_AT[: len(odds)]  # the first judges have no hindsight but for spikes
        excess[STUCK] += _LETS_GO_BELOW * case["stuck"] + _OUT_OF_CHARACTER * _rests_out_of_character(chart)
        excess[DRIFT] += _LETS_GO_BELOW * (case["drifting"] > 0)
        spoke, repeats = chart["missed"] == 0, chart["runs"]["repeats"]
        holds = (excess > 0) & (spoke & is_regular & (chart["familiar"]["seen"] > _SETTLING + repeats))
        np.copyto(case["stuck"], holds[STUCK], where=spoke)
        np.copyto(case["drifting"], holds[DRIFT] * (case["drifting"] + 1), where=spoke)

        fault, earlier = np.zeros((2, len(noted)), np.uint8)
        if holds.any():
            fault[holds[DRIFT] & (case["drifting"] <= _LONGEST_DRIFT)] = earlier[holds[HAD_DRIFTED]] = Fault.DRIFT
            fault[holds[STUCK] & (repeats > 0)] = Fault.STUCK
            earlier[np.where(repeats > 0, holds[STUCK], holds[WAS_STUCK])] = Fault.STUCK
            earlier[holds[SPIKE]] = Fault.SPIKE
        return Verdict(fault, earlier, (fault > 0) | holds[LEAP])


def _rests_out_of_character(chart: Columns) -> Array:
    """It has always woken with its round, or has never held still, as a busy meter has not.

    The network is lenient here, as its real tables have snowed-in panels and idle meters. Users would want to know.
    """
    runs = chart["runs"]
    bar = _OVERSLEPT_HABITS * runs["usual_overslept"] + _OVERSLEPT_SPREADS * familiar.spread(chart["familiar"])
    is_out = runs["overslept"] > bar
    who = (runs["repeats"] >= freezes.LONG_RUN).nonzero()[0]
    is_out[who] |= precedents.never_held_still(chart["precedents"], who)
    return np.asarray(is_out)
