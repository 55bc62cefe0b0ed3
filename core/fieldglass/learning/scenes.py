"""One sensor's practice, as its fits see it."""

from dataclasses import dataclass, replace

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import lessons
from fieldglass.filling.lessons import SITUATIONS
from fieldglass.learning.averages import mean_of
from fieldglass.learning.practice import Practice

RECENT_SHARE = 0.15


@dataclass(frozen=True)
class Scene:
    """Arrays are (copy, time)."""

    practice: Practice
    situation: Array
    known: Array
    """Where there is a truth to learn from."""
    is_recent: Array
    """Held back, to try a fit on."""
    is_alone: bool = False

    @classmethod
    def of(cls, practice: Practice) -> "Scene":
        known = practice.change == practice.change
        known_by_now = known.sum(axis=0).cumsum()
        is_recent = np.broadcast_to(known_by_now > (1 - RECENT_SHARE) * known_by_now[-1], known.shape)
        return cls(practice, lessons.situation_of(practice.clues.age, practice.clues.support), known, is_recent)

    def as_if_alone(self) -> "Scene":
        """Outages of the whole site are too few to learn from, but any gap is one if the neighbours go unheeded."""
        return replace(self, situation=self.situation | 1, is_alone=True)

    @property
    def taught(self) -> range:
        """The situations that are learnt from this scene."""
        return range(self.is_alone, SITUATIONS, 2)

    def misses(self, change: Array) -> Array:
        return np.asarray(np.abs(self.practice.change - change))

    def error(self, change: Array, rows: Array) -> float:
        return mean_of(np.abs(self.practice.change[rows] - change[rows]))
