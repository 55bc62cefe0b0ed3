"""Screens one fundus photo at a time."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fieldglass.arrays import Array, Pixels, as_rgb
from fieldglass.models.card import FundusContract, GateContract, GraderContract
from fieldglass.models.odds import softmax
from fieldglass.models.runner import Compute, Runner
from fieldglass.retina.fundus import cut_window, find_outline, handy, window_places
from fieldglass.retina.gate import exposure_fault, verdict_from
from fieldglass.retina.grades import GRADES, REFERABLE, at_least, median_grade
from fieldglass.retina.streams import streams

NOTICE = "A research screening aid, not a diagnosis."
_SMALLEST_SIDE = 128


@dataclass(frozen=True)
class Screening:
    """A picture that is not `gradable` has a `reason` and nothing else. Refer it, or take another."""

    gradable: bool
    p_dr: float | None = None
    p_referable: float | None = None
    grade: int | None = None
    reason: str | None = None
    notice: str = NOTICE

    def __str__(self) -> str:
        if self.grade is None:
            return f"not gradable: {self.reason}. {self.notice}"
        return f"grade {self.grade} ({GRADES[self.grade]}), {self.p_referable:.0%} likely referable. {self.notice}"


class RetinaScreener:
    """`RetinaScreener()(picture)` takes an 8-bit array. Use one for each thread."""

    def __init__(
        self, model: str | Path | Runner = "retina", gate: str | Path | Runner = "fundus", compute: Compute = Compute()
    ) -> None:
        self._grader, self._gate = Runner.of(model, compute), Runner.of(gate, compute)
        self._graded, self._gated = self._grader.contract(GraderContract), self._gate.contract(GateContract)

    def __call__(self, picture: Pixels) -> Screening:
        picture = handy(as_rgb(picture), max(self._graded.width, self._gated.width))
        if min(picture.shape[:2]) < _SMALLEST_SIDE:
            return Screening(False, reason="too small")
        outline = find_outline(picture)
        window = cut_window(picture, outline, window_places(self._gated.width))
        views = streams(window, self._gated.cutoff)
        if reason := exposure_fault(window) or verdict_from(softmax(self._gate(views[None])[0])):
            return Screening(False, reason=reason)
        if _framing(self._graded) != _framing(self._gated):
            views = streams(cut_window(picture, outline, window_places(self._graded.width)), self._graded.cutoff)
        odds = self._odds(views)
        p_dr, p_referable = (round(float(at_least(odds)[grade]), 4) for grade in (1, REFERABLE))
        return Screening(True, p_dr, p_referable, int(median_grade(odds)))

    def _odds(self, views: Array) -> Array:
        """Averaged with the picture turned upside down, which steadies a grade that is near a boundary."""
        logits = self._grader(np.array([views, cv2.flip(views, -1)]))
        return softmax(logits.mean(axis=0) / self._graded.temperature)


def _framing(contract: FundusContract) -> tuple[int, float]:
    return contract.width, contract.cutoff
