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
_FADING = np.array([[0.3], [0.04]])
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
    """Which of the first few neighbours spoke at this beat."""
    nearby: Array
    """What they read, or are thought to."""
    support: Array
    """The share of all the neighbours that spoke, weighted by rank."""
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

    def for_ridges(self) -> "Clues":
        """Without the bulky ones that only an LSTM learns from."""
        return self._replace(**dict.fromkeys(("surroundings", "heard", "nearby"), self.heard[:, :0]))

    def of(self, sensors: Array | int) -> "Clues":
        return Clues(*(clue[sensors] for clue in self))


class Post(NamedTuple):
    level: Array
    quick_lead: Array
    """Over its quick average; the next is over its slow one."""
    slow_lead: Array
    step: Array
    spoke: Array
    value: Array


class Board:
    """Where each sensor posts its level for its neighbours. The last sensor is NOBODY."""

    def __init__(self) -> None:
        self.posts, self.times_us = np.zeros((len(Post._fields), 1), np.float32), np.full(1, -1)

    def grow(self, count: int) -> None:
        self.posts = lengthened(self.posts.T, count + 1).T.copy()
        self.times_us = np.append(self.times_us[:-1], np.full(count + 2 - len(self.times_us), -1))

    def of(self, who: Array) -> Post:
        return Post(*self.posts.take(who, axis=1))

    def post(self, who: Array, beat: Beat, past: Columns, usual: Array, levels: Array) -> None:
        """A silent sensor posts its last level, moved along its daily round."""
        spoke, earlier = levels == levels, self.of(who)
        rough = past["recent"][:, 0] + _DAILY_PULL * zero_where_unknown(usual[:, 0] - past["anchor"][:, 0])
        level = np.where(spoke, levels, rough).astype(np.float32)
        is_correction = self.times_us.take(who) == beat.time_us  # a second post at one beat
        step = level - earlier.level + earlier.step * is_correction
        post = Post._make([level, *level - past["averages"].T, step, spoke, level + past["origin"]])
        self.posts[:, who], self.times_us[who] = np.array(post, np.float32), beat.time_us


def gather(
    board: Board, beat: Beat, past: Columns, neighbours: Array, usual: Array, age: Array, general: Array
) -> tuple[Clues, Post]:
    """The clues, and the neighbours' posts as (neighbour, sensor), which `remember` needs."""
    neighbours, anchor, habits = neighbours.T.astype(np.intp), past["anchor"].T, past["habits"].T
    posts, in_step = board.of(neighbours), board.times_us.take(neighbours) == beat.time_us
    now, heard = np.empty((SURROUNDINGS, len(age)), np.float32), posts.spoke * in_step
    now[USUAL], now[WAVES], now[LEVELS] = usual.T, beat.waves.T, np.where(in_step, posts.level, anchor[LEVELS])

    terms = np.empty((TERMS, len(age)), np.float32)
    np.subtract(now, anchor, out=terms[:SURROUNDINGS])
    terms[USUAL], terms[SURROUNDINGS : GENERAL - _CLOSEST] = zero_where_unknown(terms[USUAL]), habits
    terms[GENERAL - _CLOSEST : GENERAL] = posts.step[:_CLOSEST] * in_step[:_CLOSEST]
    terms[GENERAL], terms[-1] = general, habits[3] * np.minimum(age, LONGEST_AGE)  # the last carries a trend on
    support = _RANK_WEIGHTS @ heard / (_RANK_WEIGHTS @ (neighbours != NOBODY) + 1e-6)
    return Clues(
        terms.T,
        now.T,
        heard[:WATCHED].T,
        posts.value[:WATCHED].T,
        support,
        age,
        past["recent"][:, 0].copy(),
        past["origin"].copy(),
        _room(past, support),
        np.full(len(age), beat.is_weekend),
        past["unrest"][:, 0] / (past["unrest"][:, 1] + 1e-30),
    ), posts


def remember(past: Columns, clues: Clues, posts: Post, levels: Array) -> None:
    """Moves the anchor of each sensor whose level is not NaN."""
    recent, averages, unrest, habits = (past[name].T for name in ("recent", "averages", "unrest", "habits"))
    surroundings, base = clues.surroundings.T, clues.base
    past["rises"] += levels > base
    past["falls"] += levels < base
    past["low"], past["high"] = np.fmin(past["low"], levels), np.fmax(past["high"], levels)
    averages += _FADING * zero_where_unknown(levels - averages)
    own = (levels - np.concatenate([recent, averages, surroundings[USUAL]])).astype(np.float32)
    astray = np.abs(own[-2])
    unrest += _UNREST_FADING * zero_where_unknown(np.array([astray, 1 + 0 * astray]) - unrest)
    silent = np.flatnonzero(levels != levels)
    _renew(habits, [zero_where_unknown(own), posts.quick_lead, posts.slow_lead], but=silent)
    _renew(recent, [levels[None], base[None]], but=silent)
    _renew(past["anchor"].T, [surroundings], but=silent)


def _renew(old: Array, parts: list[Array], but: Array) -> None:
    """Few sensors are silent, so this is quicker than a masked copy."""
    kept = old.take(but, axis=1)
    np.concatenate(parts, out=old)
    old[:, but] = kept


def recall(past: Columns, who: Array, history: Array) -> None:
    """Starts sensors with the range of their (time, sensor) history."""
    last = history[len(history) - 1 - (history == history)[::-1].argmax(axis=0), np.arange(len(who))]
    ends = np.fmin.reduce(history) - last, np.fmax.reduce(history) - last
    past["origin"][who], past["low"][who], past["high"][who] = map(zero_where_unknown, (last, *ends))


def aged(terms: Array, steps: int) -> Array:
    """Those of a gap's first step as they will be so many steps on, were the surroundings to stand still."""
    return np.column_stack([terms[:, :-1], terms[:, -1] * steps])


def meet(past: Columns, who: Array, board: Board, neighbours: Array) -> None:
    """Forgets the old neighbours, and anchors on the new ones as they are now."""
    past["anchor"][who, LEVELS], past["habits"][who, _OWN_HABITS:] = board.of(neighbours).level, 0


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
