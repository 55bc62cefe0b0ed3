"""How far each sensor has moved of late, and how far it is wont to.

A reading's lead over its slow average is seen in three ways: as it is (OWN), less its daily round (OFF_ROUND), and less
all that its neighbours and its rounds imply (UNEXPLAINED). The other moves are steps and quick averages of those.
"""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.columns import Columns

KINDS = OWN, OFF_ROUND, UNEXPLAINED, STEP, UNEXPLAINED_STEP, QUICK_OFF_ROUND, QUICK_UNEXPLAINED = range(7)
COURSE = np.dtype(
    [
        ("slow", "f8"),
        ("slow_rounds", "f8", 2),
        ("moves", "f4", len(KINDS)),
        ("habits", "f4", len(KINDS)),  # the mean size of each move, and about the furthest that it goes either way
        ("rises", "f4", len(KINDS)),
        ("falls", "f4", len(KINDS)),
        ("liveliness", "f4"),  # the mean size of its last few steps
    ]
)
QUICK, SLOW = 6, 150
_LIVELINESS_MEMORY, _HABIT_MEMORY, _RECORD_FADING = 30, 1500, np.float32(1 / 4000)
_WILDEST_HABIT, _WILDEST_IN_SPREADS, _YOUNG = 8, 0.3, 20
_RECORD_RATES = np.array([0.03, 0.03, 0.03, 0.1, 0.1, 0.03, 0.03], np.float32)[:, None]  # a step is over at once


class Leads(NamedTuple):
    own: Array
    rounds: Array
    """Those of the daily and the weekly round, as (sensor, round)."""


def leads_of(course: Columns, values: Array, usual: Array, pace: Array, knows_round: Array) -> Leads:
    """Moves the slow averages on. `pace` is one over the count of readings, or 0 for a missed one, whose lead holds."""
    rate = np.maximum(pace, (pace > 0) / SLOW)
    course["slow"] += rate * (values - course["slow"])
    usual = np.where(usual == usual, usual, course["slow"][:, None])
    course["slow_rounds"] += rate[:, None] * (usual - course["slow_rounds"])
    own = np.where(pace > 0, values - course["slow"], course["moves"][:, OWN])
    return Leads(own.astype(np.float32), ((usual - course["slow_rounds"]) * knows_round[:, None]).astype(np.float32))


def follow(course: Columns, leads: Leads, implied: Array, spoke: Array) -> Array:
    """The moves, as (kind, sensor)."""
    before, moves = course["moves"].T, np.empty(course["moves"].T.shape, np.float32)
    moves[:STEP] = leads.own, leads.own - leads.rounds[:, 0], leads.own - implied
    moves[STEP], moves[UNEXPLAINED_STEP] = moves[OWN] - before[OWN], moves[UNEXPLAINED] - before[UNEXPLAINED]
    moves[QUICK_OFF_ROUND:] = before[QUICK_OFF_ROUND:] + (moves[OFF_ROUND:STEP] - before[QUICK_OFF_ROUND:]) / QUICK
    np.copyto(before, moves, where=spoke)
    return np.asarray(before)


def learn_habits(course: Columns, spread: Array, pace: Array) -> None:
    """A wild move counts for little, so that a fault does not pass into habit."""
    moves, habits, spoke = course["moves"].T, course["habits"].T, pace > 0
    sizes = np.abs(moves)
    course["liveliness"] += spoke * np.maximum(pace, 1 / _LIVELINESS_MEMORY) * (sizes[STEP] - course["liveliness"])
    sizes = np.minimum(sizes, _WILDEST_HABIT * habits + _WILDEST_IN_SPREADS * spread)
    habits += spoke * np.maximum(pace, 1 / _HABIT_MEMORY) * (sizes - habits)
    rates = np.maximum(_RECORD_RATES * spoke, np.minimum(_YOUNG * pace, 1))
    for record, move in (course["rises"].T, moves), (course["falls"].T, -moves):
        record += rates * np.maximum(move - record, 0) - record * _RECORD_FADING
