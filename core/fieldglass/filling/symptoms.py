"""What the fault judge is told about each reading, free of the sensor's units. Training reads it here too.

No verdict feeds back into what is kept here, so the judge meets in the field what it was trained on. Users keep the
judges that they train, so no symptom may change, and new ones go last.
"""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar, freezes, moves, precedents
from fieldglass.filling.clues import zero_where_unknown
from fieldglass.filling.columns import Columns
from fieldglass.filling.gossip import Gossip, Hearsay, News
from fieldglass.filling.moves import OFF_ROUND, QUICK_UNEXPLAINED, UNEXPLAINED, Leads
from fieldglass.filling.profiles import Beat
from fieldglass.times import DAY

COUNT = 59
CHART = np.dtype(
    [
        ("familiar", familiar.FAMILIAR),
        ("course", moves.COURSE),
        ("runs", freezes.RUNS),
        ("precedents", precedents.PRECEDENTS),
        ("unexplained_before_run", "f4"),
        ("previous", "f8"),
        ("earlier", "f8"),
        ("missed", "f4"),
    ]
)
_LEAST_HABIT = 0.003  # in spreads
_GROWN_UP, _LONG_SILENCE, _MOST_STEPS_A_DAY = 4000, 1000, 3000


def observe(
    chart: Columns, gossip: Gossip, who: Array, beat: Beat, lesson: Columns, values: Array, usual: Array
) -> Array:
    """Takes in a step, and returns its symptoms as (sensor, symptom). NaN is a missed reading, or an unknown round."""
    home, course, spoke = chart["familiar"], chart["course"], values == values
    previous = np.where(home["seen"] > 0, chart["previous"], zero_where_unknown(values))
    values = np.where(spoke, values, previous)
    run = freezes.follow(chart["runs"], home, previous, values, spoke, usual[:, 0])
    familiar.widen(home, tamed := familiar.tamed(home, values), spoke)
    spread, pace = familiar.spread(home).astype(np.float32), (spoke / np.maximum(home["seen"], 1)).astype(np.float32)

    leads = moves.leads_of(course, tamed, usual, pace, knows_round=home["seen"] * beat.period_us > 2 * DAY)
    hearsay = gossip.exchange(who, beat.time_us, spoke, lesson, news := _news(chart, leads, spread))
    implied = hearsay.implied_lead + np.einsum("sr,sr->s", lesson["usual_weights"], leads.rounds)
    moved = moves.follow(course, leads, implied, spoke)
    symptoms = [
        *_distances(chart, values, previous, moved, spread),
        _sizes(chart, beat, spread),
        _signs(chart, spoke, run, news, hearsay, has_neighbours=lesson["level_shares"][:, 0] > 0),
        _oddness(chart, run, peak_of(chart["earlier"], previous, values) / spread, spread),
    ]
    moves.learn_habits(course, spread, pace)
    precedents.age(chart["precedents"], spoke)
    np.copyto(chart["unexplained_before_run"], moved[UNEXPLAINED], where=run.ending_step > 0)
    np.copyto(chart["earlier"], previous, where=spoke)
    chart["previous"], chart["missed"] = values, ~spoke * np.minimum(chart["missed"] + 1, _LONG_SILENCE)
    return np.concatenate(symptoms).T


def _news(chart: Columns, leads: Leads, spread: Array) -> News:
    """A sensor and its neighbours see the same disagreement. The suspect is one that has left its round that way."""
    habits, disagreement = chart["course"]["habits"].T, chart["course"]["moves"][:, QUICK_UNEXPLAINED]
    off_round, least = leads.own - leads.rounds[:, 0], _LEAST_HABIT * spread
    motive = 0.25 + 0.5 * np.maximum(np.sign(disagreement) * off_round / spread, 0)
    in_habits = off_round / (habits[OFF_ROUND] + least), motive * disagreement / (habits[QUICK_UNEXPLAINED] + least)
    return News(leads.own, np.log1p(chart["runs"]["repeats"]) / 2, *_squashed(np.abs(in_habits)))


def _distances(chart: Columns, values: Array, previous: Array, moved: Array, spread: Array) -> list[Array]:
    home, course, runs = chart["familiar"], chart["course"], chart["runs"]
    marks = home["low"], home["lower"], home["middle"], home["upper"], home["high"], previous, chart["earlier"]
    lengths = np.concatenate([values - marks, [runs["overslept"] / 4, runs["usual_overslept"] / 4], moved], dtype="f4")
    records = np.where(moved > 0, course["rises"].T, course["falls"].T) + _LEAST_HABIT * spread
    return [_squashed(lengths / spread), _squashed(2 * moved / records)]


def _sizes(chart: Columns, beat: Beat, spread: Array) -> Array:
    course, runs = chart["course"], chart["runs"]
    sizes = [*course["habits"].T / spread, course["liveliness"] / spread, runs["grain"] / spread]
    sizes += [runs["repeating"], 100 * runs["lingering"], 1 - runs["stillness"], *1 + runs["usual_repeats"].T]
    sizes += [1 + chart["missed"], np.minimum(chart["familiar"]["seen"], _GROWN_UP) / 1000]
    sizes += [np.full(len(spread), 100 * np.minimum(np.maximum(beat.period_us / DAY, 1 / _MOST_STEPS_A_DAY), 1))]
    return _logarithms(sizes)


def _signs(
    chart: Columns, spoke: Array, run: freezes.Run, news: News, hearsay: Hearsay, has_neighbours: Array
) -> Array:
    own = spoke, spoke & (chart["runs"]["repeats"] > 0), run.is_at_an_end, run.is_where_it_has_rested
    return np.array([*own, has_neighbours, news.repeats, news.suspicion, *hearsay[1:]], np.float32)


def _oddness(chart: Columns, run: freezes.Run, peak: Array, spread: Array) -> Array:
    """How seldom it has had such a peak or run; and what the run has missed, which a freeze makes up at once."""
    has_ended, was_resting = run.ending_step > 0, run.is_at_an_end | run.is_where_it_has_rested
    are_over = np.array([has_ended, has_ended & ~was_resting, has_ended & was_resting])
    rates = precedents.rates_of(chart["precedents"], np.array([peak, run.repeats, run.repeats]), are_over)
    missed = np.abs(chart["course"]["moves"][:, UNEXPLAINED] - chart["unexplained_before_run"])
    return _logarithms([*1000 * rates, 1 + run.repeats, *(run.ending_step, run.usual_ending, missed) / spread])


def peak_of(before: Array, middle: Array, after: Array) -> Array:
    """How far the middle reading lies beyond both the others; negative if it lies between them."""
    return np.asarray(np.maximum(middle - np.maximum(before, after), np.minimum(before, after) - middle))


def _logarithms(sizes: list[Array]) -> Array:
    return np.asarray(np.log(np.minimum(np.array(sizes, np.float32), 1e5) + 1e-3) / 3)


def _squashed(values: Array) -> Array:
    values = np.minimum(np.maximum(values, -50), 50)
    return np.asarray(values / np.sqrt(4 + 4 * np.abs(values)))
