"""How far each sensor has moved of late, and how far it is wont to. It is seen in three views:

- OWN is its level.
- OFF_ROUND is that, less its daily round.
- UNEXPLAINED is its level, less all that its neighbours and its rounds imply.
"""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.clues import LEVELS, USUAL, Clues, zero_where_unknown
from fieldglass.filling.columns import Columns
from fieldglass.filling.faults import SETTLING

OWN, OFF_ROUND, UNEXPLAINED = range(3)
QUICK, MEDIUM, SLOW = 6, 20, 150

COURSE = np.dtype(
    [
        ("averages", "f4", (3, 3)),  # by view: the quick, the medium and the slow
        ("last", "f4", 3),
        ("jumps", "f4", 3),  # the largest step of late
        ("habits", "f4", 3),  # the usual sizes of what `Moves.habits` names
        ("steady", "f4"),  # readings since it last had a new normal
        ("seen", "f4"),
        ("drifting", "f4"),
        ("furthest", "f4"),  # that this drift has gone
        ("precedent", "f4"),  # and those that ended by themselves, or lasted
    ]
)
_MEMORIES = np.array([QUICK, MEDIUM, SLOW], np.float32)[:, None]
_HABIT_MEMORY, _WILDEST_HABIT, _JUMP_FADING = 1500, 5, 0.97
_SHIFT_IN_SPREADS, _SHIFT_IN_STEPS = 2.8, 7
_LEAST_COMPANY, _BACK_WITHIN = 0.3, 0.5


class Moves(NamedTuple):
    """The first four are (view, sensor), and the moves are from the slow average."""

    now: Array
    quick: Array
    trend: Array
    """The quick average's lead over the medium one."""
    jumps: Array
    habits: Array
    """The usual step; the usual quick move off its round; the usual unexplained move."""
    company: Array
    """The share of what its neighbours say that was heard, and not guessed."""
    counts: Array
    """False without a reading, enough company, or a normal to compare with."""


def views_of(lesson: Array, clues: Clues, values: Array) -> tuple[Array, Array]:
    """As (view, sensor), and each sensor's company. They are NaN where that is too little."""
    company = 1 - _weighed(lesson["level_shares"], 1 - clues.heard)
    levels = np.where(company > _LEAST_COMPANY, values - clues.origin, np.nan).astype(np.float32)
    usual = zero_where_unknown(clues.surroundings[:, USUAL]) * (lesson["usual_weights"] != 0)
    implied = _weighed(lesson["level_weights"], clues.surroundings[:, LEVELS])
    implied += _weighed(lesson["usual_weights"], usual)
    return np.array([levels, levels - usual[:, 0], levels - implied]), company


def follow(course: Columns, views: Array, company: Array, spread: Array) -> Moves:
    """Takes in one step. What is normal stands still during a drift, and nearly so without full company."""
    spoke, habits = views[UNEXPLAINED] == views[UNEXPLAINED], course["habits"].T.copy()
    steps = zero_where_unknown(np.abs(views - course["last"].T)) * (course["seen"] > 0)
    np.copyto(course["last"].T, views, where=spoke)
    has_shifted = steps.min(axis=0) > np.maximum(_SHIFT_IN_SPREADS * spread, _SHIFT_IN_STEPS * habits[OWN])
    if len(upset := np.flatnonzero(has_shifted | spoke & (course["drifting"] > 0))):
        _recover(course, upset, views[UNEXPLAINED, upset], has_shifted[upset])

    course["steady"] += spoke
    course["seen"] += spoke
    is_steady, learns = course["steady"] > SETTLING, spoke & (course["drifting"] == 0)
    rates = 1 / np.minimum(np.maximum(course["steady"], 1), _MEMORIES)
    rates[-1] *= np.where(is_steady, learns * company**4, 1)
    averages = course["averages"].T.copy()
    averages += rates[:, None] * zero_where_unknown(views - averages)
    quick, medium, slow = averages
    now, lead = zero_where_unknown(views - slow), quick - slow

    # A fault that is not yet caught must not pass into habit.
    wildest = _WILDEST_HABIT * np.where(course["seen"] > 2 * SETTLING, habits + 0.01 * spread, spread)
    sizes = np.minimum(np.abs([steps[OWN], lead[OFF_ROUND], now[UNEXPLAINED]]), wildest)
    habits += learns * (sizes - habits) / np.minimum(np.maximum(course["seen"], 1), _HABIT_MEMORY)
    jumps = np.maximum(_JUMP_FADING * course["jumps"].T, steps)
    course["averages"], course["jumps"], course["habits"] = averages.T, jumps.T, habits.T
    return Moves(now, lead, quick - medium, jumps, habits, company, spoke & is_steady)


def start_anew(course: Columns, which: Array) -> None:
    """Where they are now becomes their normal."""
    course["steady"][which] = course["drifting"][which] = 0


def _recover(course: Columns, who: Array, unexplained: Array, has_shifted: Array) -> None:
    """One that is back at its normal forgets where it has been. One that has shifted elsewhere starts anew."""
    from_quick, _, from_slow = np.abs(unexplained - course["averages"][who, UNEXPLAINED].T)
    is_back = from_slow < _BACK_WITHIN * from_quick
    course["averages"][who[is_back]] = course["averages"][who[is_back], :, -1:]
    course["drifting"][who[is_back]] = 0
    start_anew(course, who[has_shifted & ~is_back])


def _weighed(weights: Array, terms: Array) -> Array:
    return np.asarray(np.einsum("sn,sn->s", weights, terms))
