"""Everything that is known about a sensor's next reading: its own past, the clock, and its neighbours up to now."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array, lengthened
from fieldglass.filling.columns import Columns
from fieldglass.filling.profiles import Beat

NEIGHBOURS, WATCHED, NOBODY = 8, 4, -1
LONGEST_AGE = 96

# What is compared between now and the moment at which the sensor last spoke: its anchor.
USUAL, WAVES, LEVELS, SURROUNDINGS = slice(0, 2), slice(2, 6), slice(6, 6 + NEIGHBOURS), 6 + NEIGHBOURS
_OWN_HABITS = 6
_HABITS, _CLOSEST = _OWN_HABITS + 2 * NEIGHBOURS, 3
SLOPE, GENERAL = SURROUNDINGS, SURROUNDINGS + _HABITS + _CLOSEST
TERMS = GENERAL + 2
OFF_ITS_ROUND = slice(SLOPE + 4, SLOPE + _OWN_HABITS)
NEWS = np.r_[LEVELS, GENERAL - _CLOSEST : GENERAL]  # what the neighbours have said since the anchor
OWN_LEAD, LEADS = SLOPE + 3, SLOPE + _OWN_HABITS + NEIGHBOURS  # over the slow average

PAST = np.dtype(
    [
        ("origin", "f8"),  # levels are counted from the first reading, so that they fit 32 bits
        ("recent", "f8", 2),
        ("averages", "f8", 2),
        ("anchor", "f4", SURROUNDINGS),
        ("habits", "f4", _HABITS),
        ("low", "f8"),
        ("high", "f8"),
        ("rises", "f4"),
        ("falls", "f4"),
        ("unrest", "f4", 2),  # a fading total of how far it has been from its daily round, and that total's weight
    ]
)
_FADING = np.array([0.3, 0.04])
_RANK_WEIGHTS = (1 / np.arange(1, NEIGHBOURS + 1)).astype(np.float32)
_DAILY_PULL, _UNREST_FADING = 0.7, 1 / 500
_MARGIN, _MARGIN_WITH_SUPPORT = 0.1, 1.0
_COUNTER_RISES = 20


class Clues(NamedTuple):
    """The first axis is the sensor. Learning stacks a second, for time."""

    terms: Array
    """What the ridge weighs, to foretell the change since the last reading. No level is among them, as levels
    move with the seasons."""
    surroundings: Array
    heard: Array
    """Which neighbours spoke at this beat."""
    nearby: Array
    """What the first few of them read, or are thought to."""
    support: Array
    """`heard` as one share, by rank."""
    age: Array
    """Steps since the last reading."""
    base: Array
    """The level of that reading."""
    origin: Array
    room: Array
    """The lowest and the highest change that would make sense."""
    weekend: Array
    unrest: Array
    """How far from its daily round the sensor has been for the last few hundred readings; 0 if it has no round."""

    def of(self, sensors: Array | int) -> "Clues":
        return Clues(*(clue[sensors] for clue in self))


class Board:
    """Where each sensor posts its level for its neighbours. The last row belongs to NOBODY."""

    def __init__(self) -> None:
        self.posts = np.zeros((1, 6), np.float32)
        """The level; its lead over two averages and over the last level; whether it was measured; the value itself."""
        self.times_us = np.full(1, -1)

    def grow(self, count: int) -> None:
        self.posts = lengthened(self.posts, count + 1)
        self.times_us = np.append(self.times_us[:-1], np.full(count + 2 - len(self.times_us), -1))

    def post(self, who: Array, beat: Beat, past: Columns, usual: Array, levels: Array) -> None:
        """A silent sensor posts its last level, moved along its daily round."""
        spoke = levels == levels
        rough = past["recent"][:, 0] + _DAILY_PULL * zero_where_unknown(usual[:, 0] - past["anchor"][:, 0])
        posts = np.empty((len(who), 6), np.float32)
        posts[:, 0] = np.where(spoke, levels, rough)
        posts[:, 1:3] = posts[:, :1] - past["averages"]
        earlier = self.posts.take(who, axis=0)  # a second post at one beat corrects the first
        posts[:, 3] = posts[:, 0] - earlier[:, 0] + earlier[:, 3] * (self.times_us.take(who) == beat.time_us)
        posts[:, 4], posts[:, 5] = spoke, posts[:, 0] + past["origin"]
        self.posts[who], self.times_us[who] = posts, beat.time_us


def gather(
    board: Board, beat: Beat, past: Columns, neighbours: Array, usual: Array, age: Array, general: Array
) -> tuple[Clues, Array]:
    """The clues, and the neighbours' posts, which `remember` needs."""
    posts, in_step = board.posts.take(neighbours, axis=0), board.times_us.take(neighbours) == beat.time_us[:, None]
    now = np.empty((len(age), SURROUNDINGS), np.float32)
    now[:, USUAL], now[:, WAVES] = usual, beat.waves
    now[:, LEVELS] = np.where(in_step, posts[..., 0], past["anchor"][:, LEVELS])
    heard, base = posts[..., 4] * in_step, past["recent"][:, 0].copy()

    terms = np.empty((len(age), TERMS), np.float32)
    terms[:, :SURROUNDINGS] = zero_where_unknown(now - past["anchor"])
    terms[:, SURROUNDINGS : GENERAL - _CLOSEST] = past["habits"]
    terms[:, GENERAL - _CLOSEST : GENERAL] = posts[:, :_CLOSEST, 3] * in_step[:, :_CLOSEST]
    terms.T[GENERAL:] = general, past["habits"][:, 3] * np.minimum(age, LONGEST_AGE)  # the last carries a trend on
    support = heard @ _RANK_WEIGHTS / ((neighbours != NOBODY) @ _RANK_WEIGHTS + 1e-6)
    return Clues(
        terms,
        now,
        heard,
        posts[:, :WATCHED, 5],
        support,
        age,
        base,
        past["origin"].copy(),
        _room(past, support),
        np.full(len(age), beat.is_weekend),
        past["unrest"][:, 0] / (past["unrest"][:, 1] + 1e-30),
    ), posts


def remember(past: Columns, clues: Clues, posts: Array, levels: Array) -> None:
    """Moves the anchor of each sensor whose level is not NaN."""
    spoke, column, base = (levels == levels)[:, None], levels[:, None], clues.base
    past["rises"] += levels > base
    past["falls"] += levels < base
    past["low"], past["high"] = np.fmin(past["low"], levels), np.fmax(past["high"], levels)
    past["averages"] += _FADING * zero_where_unknown(column - past["averages"])
    own = column - np.concatenate([past["recent"], past["averages"], clues.surroundings[:, USUAL]], axis=1)
    astray = np.abs(levels - clues.surroundings[:, USUAL.start])
    past["unrest"] += _UNREST_FADING * zero_where_unknown(np.array([astray, 1 + 0 * astray]).T - past["unrest"])
    np.copyto(
        past["habits"], np.concatenate([zero_where_unknown(own), posts[..., 1], posts[..., 2]], axis=1), where=spoke
    )
    np.copyto(past["recent"], np.array([levels, base]).T, where=spoke)
    np.copyto(past["anchor"], clues.surroundings, where=spoke)


def aged(terms: Array, steps: int) -> Array:
    """Those of a gap's first step as they will be so many steps on, were the surroundings to stand still."""
    return np.column_stack([terms[:, :-1], terms[:, -1] * steps])


def meet(past: Columns, who: Array, board: Board, neighbours: Array) -> None:
    """Forgets the old neighbours, and anchors on the new ones as they are now."""
    past["anchor"][who, LEVELS], past["habits"][who, _OWN_HABITS:] = board.posts[neighbours, 0], 0


def is_counter(past: Columns) -> Array:
    """It only ever rises, but for a rare reset."""
    return np.asarray(past["rises"] > _COUNTER_RISES * (1 + 5 * past["falls"]))


def _room(past: Columns, support: Array) -> Array:
    """Somewhat past all it has read, and further where neighbours lead; but not below zero if it never was."""
    low, high, counts = past["low"], past["high"], is_counter(past)
    margin, base = (_MARGIN + _MARGIN_WITH_SUPPORT * support) * (high - low), past["recent"][:, 0]
    floor = np.where(low >= -past["origin"], np.maximum(low - margin, -past["origin"]), low - margin)
    return np.array([np.where(counts, 0, floor - base), np.where(counts, np.inf, high + margin - base)]).T


def zero_where_unknown(values: Array) -> Array:
    return np.where(values == values, values, 0)
