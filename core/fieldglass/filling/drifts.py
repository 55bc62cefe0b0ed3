"""Finds a sensor that creeps away from its own normal, its daily round and what its neighbours imply, all at once.

No one sign tells that from the weather, so several are weighed. `benchmarks/drift_weights.py` fits their weights.
"""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.filling.columns import Columns
from fieldglass.filling.course import OFF_ROUND, OWN, UNEXPLAINED, Moves, start_anew


class Signs(NamedTuple):
    """In the sensor's spreads, unless they say otherwise. A move is the least that the views agree on."""

    move: Array | float
    trend: Array | float
    own_fault: Array | float
    """The quick unexplained move, as far as it cannot be a neighbour's doing."""
    off_round: Array | float
    off_round_in_habits: Array | float
    strangeness: Array | float
    slack: Array | float
    """How loosely it keeps to what its neighbours imply."""
    jump: Array | float
    jump_in_steps: Array | float
    repeats: Array | float


WEIGHTS = Signs(
    move=3.9,
    trend=2.8,
    own_fault=3.2,
    off_round=-1.9,
    off_round_in_habits=2.9,
    strangeness=4.0,
    slack=-6.2,
    jump=-4.3,
    jump_in_steps=-2.4,
    repeats=-1.3,
)
BEGINS_AT = 11.6
_LETS_GO_BELOW, _STILL_PARTED, _LONGEST_DRIFT, _WORSENS_BY = 2, 0.8, 48, 0.7
_LEAST_MOVE, _PARTING_IN_SLACKS = 0.25, 12
_MOTIVE_PER_SPREAD, _FROZEN_REPEATS, _FROZEN_MOTIVE = 2, 3, 4
_FULL_LEANING, _CLEAR_LEAD = 0.25, 2
_PRECEDENT_MARGIN, _PRECEDENT_FADING, _BEYOND_DOUBT, _FAR_FROM_HOME = 1.2, 0.9999, 6, 2.5
_CAUTION_AT_FIRST, _CAUTION_FADES_IN = 8, 1500


def suspicion(moves: Moves, watch: Columns, spread: Array) -> Array:
    """A sensor and its neighbours see one and the same disagreement. This is greatest for the likeliest cause of it."""
    own = np.maximum(np.sign(moves.quick[UNEXPLAINED]) * moves.now[OFF_ROUND], 0) / spread
    motive = moves.counts * (1 + _MOTIVE_PER_SPREAD * own)
    motive[watch["repeats"] >= _FROZEN_REPEATS] = _FROZEN_MOTIVE
    return np.asarray(motive * np.abs(moves.quick[UNEXPLAINED]) / (moves.habits[UNEXPLAINED] + 1e-30))


def alibi(lesson: Array, suspicions: Array, who: Array) -> Array:
    """How many times as suspect as the sensor itself the worst of the neighbours is that it leans on."""
    theirs = suspicions.take(lesson["neighbours"].T)  # NumPy is slow to reduce a short last axis
    theirs *= np.minimum(lesson["level_shares"] / _FULL_LEANING, 1).T
    return np.asarray(theirs.max(axis=0) / (suspicions.take(who) + 1e-9))


def is_homing(moves: Moves, watch: Columns, values: Array, spread: Array) -> Array:
    """Its normal of late lay far from its middle, and it is on its way back."""
    from_middle = values - watch["familiar"]["middle"]
    return np.asarray(np.abs(from_middle - moves.now[OWN]) > np.maximum(np.abs(from_middle), _FAR_FROM_HOME * spread))


def signs_of(moves: Moves, watch: Columns, values: Array, spread: Array, alibis: Array) -> Array:
    """As (sign, sensor), squashed so that no one of them can outweigh all the rest."""
    side = (np.sign(moves.now[UNEXPLAINED] + moves.quick[UNEXPLAINED]) / spread).astype(np.float32)
    (step, round_habit, slack), quick = moves.habits / spread + 0.005, moves.quick * side
    agreed, shared = np.minimum(quick[OFF_ROUND], quick[UNEXPLAINED]), moves.now[OFF_ROUND] - moves.now[UNEXPLAINED]
    signs = Signs(
        move=(moves.now * side).min(axis=0),
        trend=3 * (moves.trend * side).min(axis=0),
        own_fault=agreed + np.maximum(1 - _CLEAR_LEAD * alibis, 0) * (quick[UNEXPLAINED] - agreed),
        off_round=quick[OFF_ROUND],
        off_round_in_habits=quick[OFF_ROUND] / round_habit,
        # A record that the neighbours share is not strange.
        strangeness=3 * familiar.strangeness(watch["familiar"], np.array([values, values - shared])).min(axis=0),
        slack=slack + (1 - moves.company) / 2,
        jump=np.minimum(moves.jumps[OWN], moves.jumps[UNEXPLAINED]) / spread,
        jump_in_steps=moves.jumps[OWN] / spread / step,
        repeats=watch["repeats"],
    )
    return np.asarray(np.arcsinh(np.array(signs, np.float32)))


def settle(course: Columns, moves: Moves, signs: Array, alibis: Array) -> Array:
    """Which are drifting. One that keeps close to its neighbours need not go far. What lasts is the new normal."""
    caution = _CAUTION_AT_FIRST * np.exp(-course["seen"] / _CAUTION_FADES_IN)  # it has yet to show what is normal
    excess, named = np.array(WEIGHTS, np.float32) @ signs - BEGINS_AT - caution, Signs(*signs)
    parting = np.minimum(named.move, named.own_fault) / (_LEAST_MOVE + (_PARTING_IN_SLACKS + caution) * named.slack)
    distance, lasted = np.abs(moves.now[UNEXPLAINED]), course["drifting"].copy()
    was_drifting = lasted > 0
    is_unheard_of = distance > _PRECEDENT_MARGIN * course["precedent"]
    strays = (excess > np.where(is_unheard_of, 0, _BEYOND_DOUBT)) & (alibis < _CLEAR_LEAD)
    parts = (parting > 1) & (alibis < 1 / _CLEAR_LEAD)
    goes_on = (excess > -_LETS_GO_BELOW) | (parting > _STILL_PARTED)
    is_drifting = moves.counts & np.where(was_drifting, goes_on, (named.move > _LEAST_MOVE) & (strays | parts))

    np.copyto(course["drifting"], is_drifting * (lasted + 1), where=moves.counts)
    start_anew(course, course["drifting"] >= _LONGEST_DRIFT)
    # An excursion that fades by itself, or stays, may well have been real, so its like needs more evidence.
    course["furthest"] = np.maximum(was_drifting * course["furthest"], distance)
    has_ended = was_drifting & (course["drifting"] == 0)
    course["precedent"] = np.maximum(_PRECEDENT_FADING * course["precedent"], has_ended * course["furthest"])
    # The weather levels off where a drift goes on. So unless its neighbours gainsay it, it must worsen to stay flagged.
    worsens = excess > _WORSENS_BY * lasted - _LETS_GO_BELOW
    return np.asarray(is_drifting & (worsens | (parting > _STILL_PARTED)))
