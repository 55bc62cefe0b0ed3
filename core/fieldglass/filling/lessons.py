"""What has been learnt about each sensor, and what follows from it at each step."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array, copy_by_name, pack_arrays, unpack_arrays
from fieldglass.filling.clues import (
    LEADS,
    LEVELS,
    LONGEST_AGE,
    NEIGHBOURS,
    NOBODY,
    OWN_LEAD,
    SLOPE,
    TERMS,
    USUAL,
    WATCHED,
    WAVES,
    Clues,
    zero_where_unknown,
)
from fieldglass.filling.columns import Columns
from fieldglass.filling.squashing import squashed

_AGE_EDGES = np.array([2, 4, 9, 20])
SITUATIONS = 2 * (len(_AGE_EDGES) + 1)
REVISION_SITUATIONS, REVISION_TERMS = 4, 5
_ALONE = 0.15
LSTM_INPUTS = 16 + 4 * WATCHED
LSTM_UNITS = 16
RECENT = 30  # readings, over which a recent miss is averaged

LESSON = np.dtype(
    [
        ("period_us", "i8"),  # the lesson holds only while the sensor keeps this period
        ("group", "i8"),  # names the sensors that were learnt together; 0 for none
        ("neighbours", "i4", NEIGHBOURS),
        ("methods", "u1", SITUATIONS),
        ("step_miss", "f4"),  # the usual miss of one step, and that within a long gap
        ("gap_miss", "f4"),
        ("reaches", "f4", SITUATIONS),  # of the 90% interval, in expected misses
        ("input_centres", "f4", LSTM_INPUTS),
        ("input_spreads", "f4", LSTM_INPUTS),
        ("level_weights", "f4", NEIGHBOURS),  # what the neighbours' levels say of the sensor's own
        ("level_shares", "f4", NEIGHBOURS),  # and how much of that each says
        ("usual_weights", "f4", 2),  # what its daily and weekly round say of its level, beside `level_weights`
        ("unrest", "f4"),  # the mean of that clue
        ("trial_reaches", "f4", 2),  # those of the bare ridge in a made-up gap: with neighbours, and alone
    ],
    align=True,
)
WEIGHTS = np.dtype(
    [
        ("ridge", "f4", (SITUATIONS, TERMS)),
        ("revision", "f4", (REVISION_SITUATIONS, REVISION_TERMS)),
        ("revised_reaches", "f4", REVISION_SITUATIONS),
    ]
)


@dataclass(frozen=True)
class Lessons:
    """A row for each sensor. A lesson's neighbours are rows too. Both layouts are stored formats."""

    names: list[str]
    lessons: Array
    weights: Array

    @classmethod
    def blank(cls, names: list[str]) -> "Lessons":
        lessons = np.zeros(len(names), LESSON)
        lessons["neighbours"], lessons["period_us"] = NOBODY, -1
        return cls(names, lessons, np.zeros(len(names), WEIGHTS))

    @classmethod
    def among(cls, names: list[str], neighbours: Array) -> "Lessons":
        """Blank but for who each sensor's neighbours are."""
        blank = cls.blank(names)
        blank.lessons["neighbours"] = neighbours
        return blank

    @classmethod
    def joined(cls, parts: list["Lessons"]) -> "Lessons":
        whole, first = cls.blank([name for part in parts for name in part.names]), 0
        for part in parts:
            rows = np.arange(first, first := first + len(part.names))
            whole.lessons[rows], whole.weights[rows] = part.renumbered(rows), part.weights
        return whole

    def places_among(self, names: Sequence[str]) -> Array:
        """Of each lesson's sensor, or NOBODY."""
        numbers = {name: number for number, name in enumerate(names)}
        return np.array([numbers.get(name, NOBODY) for name in self.names], int)

    def of(self, names: list[str]) -> "Lessons":
        """For just these sensors, in this order. One that has no lesson gets a blank one."""
        chosen, who = Lessons.blank(names), self.places_among(names)
        present = who != NOBODY
        chosen.lessons[who[present]], chosen.weights[who[present]] = (
            self.renumbered(who)[present],
            self.weights[present],
        )
        return chosen

    def renumbered(self, numbers: Array) -> Array:
        """The lessons, for where each row's sensor goes by such a number."""
        lessons = self.lessons.copy()
        lessons["neighbours"] = np.append(numbers, NOBODY)[lessons["neighbours"]]
        return lessons

    def to_bytes(self) -> bytes:
        return pack_arrays({"names": np.array(self.names, str), "lessons": self.lessons, "weights": self.weights})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Lessons":
        arrays = unpack_arrays(data)
        read = cls.blank(arrays["names"].tolist())
        copy_by_name(read.lessons, arrays["lessons"])
        copy_by_name(read.weights, arrays["weights"])
        return read


def situation_of(age: Array | int, support: Array) -> Array:
    """There are other weights for each span of a gap's age, and for when the neighbours are silent too."""
    return np.asarray(2 * _AGE_EDGES.searchsorted(age, "right") + (support < _ALONE))


def is_alone(situation: Array) -> Array:
    return np.asarray(situation % 2 == 1)


def within_room(change: Array, clues: Clues) -> Array:
    return np.asarray(np.minimum(np.maximum(change, clues.room[..., 0]), clues.room[..., 1]))


def ridge_change(weights: Array, clues: Clues) -> Array:
    return within_room(np.einsum("...t,...t->...", weights, clues.terms), clues)


def usual_miss(lesson: Array | Columns, depth: Array) -> Array:
    """It grows with the gap's depth, from a single step's to a long gap's."""
    return np.asarray(lesson["step_miss"] + (lesson["gap_miss"] - lesson["step_miss"]) * depth)


def expected_miss(lesson: Array | Columns, depth: Array, unrest: Array, recent_miss: Array) -> Array:
    """The usual miss, widened or narrowed by how hard the sensor has been to foretell.

    Its latest misses say most about a gap's first steps, and the season's unrest about the later ones.
    """
    lately = 0.05 + recent_miss / (lesson["step_miss"] + 1e-30)
    season = np.divide(unrest, lesson["unrest"], out=np.ones_like(unrest), where=lesson["unrest"] > 0).clip(0.7, 3)
    return np.asarray(usual_miss(lesson, depth) * lately ** (0.7 - 0.5 * depth) * season ** (0.7 * depth))


def raw_lstm_inputs(clues: Clues, change: Array, last_miss: Array) -> Array:
    """`change` is the ridge's, and `last_miss` what that missed by a step ago."""
    terms, last = clues.terms, clues.base + clues.origin
    usual = clues.surroundings[..., USUAL] - (clues.base + change)[..., None]
    own = last, last + change, change, last_miss, terms[..., SLOPE], terms[..., OWN_LEAD]
    gap = np.log(np.minimum(clues.age, LONGEST_AGE)), clues.age == 1, clues.support, clues.weekend
    others = terms[..., LEVELS], terms[..., LEADS:], clues.heard, clues.nearby
    blocks = np.stack([*own, *gap], axis=-1), zero_where_unknown(usual), clues.surroundings[..., WAVES]
    return np.concatenate([*blocks, *(block[..., :WATCHED] for block in others)], axis=-1, dtype=np.float32)


def lstm_inputs(lesson: Array | Columns, raw: Array) -> Array:
    return squashed((raw - lesson["input_centres"]) / (lesson["input_spreads"] + 1e-30)) / 2


def depth_of(age: Array | int) -> Array:
    """Into a gap: 0 at its first step, and 1 from its twentieth."""
    return np.asarray(np.minimum(np.log(age, dtype=np.float32) / 3, 1))
