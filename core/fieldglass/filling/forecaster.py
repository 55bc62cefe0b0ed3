"""Foretells each sensor's reading, keeps the score of its forecasts, and takes the reading in."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array, lengthened
from fieldglass.filling import clues, general, lessons, recurrent, standing, trials
from fieldglass.filling.clues import NOBODY, Board, Clues, Post
from fieldglass.filling.columns import Columns
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import Beat
from fieldglass.filling.site_lstm import SiteLstm
from fieldglass.filling.steps import STEP
from fieldglass.models.card import FillerContract
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Method
from fieldglass.times import SECOND


class _Round(NamedTuple):
    """The sensors that step together, and what is known of them before their readings are."""

    who: Array
    beat: Beat
    sensors: Columns
    lesson: Columns
    is_learnt: Array
    quantiles: Array
    usual: Array


class _Forecast(NamedTuple):
    clues: Clues
    posts: Post
    situation: Array
    depth: Array
    method: Array
    ridge: Array
    change: Array
    site_state: Array


class Forecaster:
    def __init__(self, general_lstm: Runner, count: int = 0) -> None:
        layout = [
            ("track", general.TRACK),
            ("past", clues.PAST),
            ("recent_miss", "f8"),
            ("trial", trials.TRIAL),
            ("standing", standing.STANDING),
            ("outputs", "f4", len(general.QUANTILES)),
            ("state", "f4", 2 * general_lstm.contract(FillerContract).units),
            ("site_state", "f4", 2 * lessons.LSTM_UNITS),
            ("last_miss", "f4"),
            ("fractional", "?"),
        ]
        self.layout = np.dtype(layout, align=True)
        self.sensors = Columns.of(np.zeros(0, self.layout))
        self.lessons, self.weights = Columns.of(np.zeros(0, lessons.LESSON)), np.zeros(0, lessons.WEIGHTS)
        self.board, self._general = Board(), general_lstm
        self._site_lstm: SiteLstm | None = None
        self.grow(count)

    def grow(self, count: int) -> None:
        if (known := self.sensors.count) < count:
            self.sensors, self.lessons = self.sensors.lengthened(count), self.lessons.lengthened(count)
            Columns.of(Lessons.blank([""]).lessons).put_into(self.lessons, slice(known, None))
            self.weights = lengthened(self.weights, count)
            self.board.grow(count)

    @property
    def groups(self) -> Array:
        """Numbers the sensors that were learnt together alike. One with no lesson is a group of its own."""
        groups = np.where(self.lessons["group"] > 0, self.lessons["group"], -np.arange(self.sensors.count))
        return np.unique(groups, return_inverse=True)[1]

    def teach(self, taught: Lessons, who: Array, site_lstm: Runner | None = None, only: Array | bool = True) -> None:
        """`who` numbers the sensor of each lesson, or is NOBODY for one that we do not have."""
        if site_lstm:
            self._site_lstm = SiteLstm(site_lstm, who)
        present = (who != NOBODY) & only
        new, who = taught.renumbered(who)[present], who[present]
        standing.pardon(self.sensors["standing"], refitted := who[new["gap_miss"] != self.lessons["gap_miss"][who]])
        self.sensors["trial"]["is_open"][refitted] = False
        moved = (new["neighbours"] != self.lessons["neighbours"][who]).any(axis=1)
        clues.meet(self.sensors["past"], who[moved], self.board, new["neighbours"][moved])
        Columns.of(new).put_into(self.lessons, who)
        self.weights[who] = taught.weights[present]

    def recall(self, who: Array, history: Array) -> None:
        """Tells new sensors what a warm-up would not, from their earlier readings as (time, sensor)."""
        clues.recall(self.sensors["past"], who, history)
        self.sensors["fractional"][who] = (np.floor(history) < history).any(axis=0)

    def step(self, who: Array, beat: Beat, times_us: Array, values: Array, believed: Array, usual: Array) -> Array:
        """A STEP for each sensor. The last two arguments are as in the watch's ruling."""
        with self.sensors.editing(who) as sensors:
            track, steps = sensors["track"], np.zeros(len(who), STEP)
            steps["series"], steps["time"], steps["value"], steps["base"] = who, times_us, values, track["last"]
            steps["age"], steps["taken"] = track["missed"] + 1, believed == believed
            now = self._begin(who, beat, sensors, believed, usual)
            forecast = self._forecast(now, believed)
            self._report(now, forecast, steps)
            self._keep_score(now, believed, forecast.clues, steps)
            sensors["last_miss"] = clues.zero_where_unknown(believed - track["last"] - forecast.ridge)
            sensors["site_state"] = forecast.site_state
            self._take_in(now, believed, forecast.clues, forecast.posts)
        return steps

    def rehearse(self, beat: Beat, values: Array, overheard: Array, usual: Array) -> Clues:
        """A step of every sensor, for the sake of its clues. Its neighbours may overhear a reading that it missed.

        Its leads are then stale. Keep them so: with exact ones, outages on the Beijing set filled 2% worse.
        """
        now = self._begin(np.arange(len(values)), beat, self.sensors, overheard, usual)
        found, posts = self._clues(now, overheard)
        self._take_in(now, values, found, posts)
        return found

    def _begin(self, who: Array, beat: Beat, sensors: Columns, values: Array, usual: Array) -> _Round:
        track, past, lesson = sensors["track"], sensors["past"], self.lessons.take(who)
        np.copyto(
            past["origin"], values, where=(track["seen"] == 0) & (past["low"] == past["high"]) & (values == values)
        )
        quantiles, levels = general.changes_from(track, sensors["outputs"]), usual.T - past["origin"]
        is_learnt = lesson["period_us"] == beat.period_us
        return _Round(who, beat, sensors, lesson, is_learnt, quantiles, levels.astype(np.float32, order="C").T)

    def _clues(self, now: _Round, values: Array) -> tuple[Clues, Post]:
        past, age = now.sensors["past"], now.sensors["track"]["missed"] + 1
        self.board.post(now.who, now.beat, past, now.usual, values - past["origin"])
        return clues.gather(self.board, now.beat, past, now.lesson["neighbours"], now.usual, age, now.quantiles[:, 1])

    def _forecast(self, now: _Round, values: Array) -> _Forecast:
        (found, posts), state = self._clues(now, values), now.sensors["site_state"]
        situation, depth = lessons.situation_of(found.age, found.support), lessons.depth_of(found.age)
        method = now.is_learnt * now.lesson["methods"][np.arange(len(situation)), situation]
        change = ridge = lessons.within_room(now.quantiles[:, 1], found)
        if now.is_learnt.any():
            learnt = lessons.ridge_change(self.weights["ridge"][now.who, situation], found)
            change = ridge = np.where(now.is_learnt, learnt, ridge)
            if self._site_lstm:
                raw = lessons.raw_lstm_inputs(found, ridge, now.sensors["last_miss"])
                misses, state = self._site_lstm(now.who, lessons.lstm_inputs(now.lesson, raw), state)
                corrected = lessons.within_room(ridge + misses * lessons.usual_miss(now.lesson, depth), found)
                change = np.where(method == Method.SENSOR_LSTM, corrected, ridge)
            trust = np.where(now.is_learnt, standing.trust(now.sensors["standing"], situation, depth), 1)
            change, method[trust == 0] = change * trust, Method.LAST_VALUE
        return _Forecast(found, posts, situation, depth, method, ridge, change, state)

    def _report(self, now: _Round, forecast: _Forecast, steps: Array) -> None:
        found, (low, middle, high) = forecast.clues, now.quantiles.T
        reach = now.lesson["reaches"][np.arange(len(steps)), forecast.situation]
        reach *= lessons.expected_miss(now.lesson, forecast.depth, found.unrest, now.sensors["recent_miss"])
        reach *= standing.stretch(now.sensors["standing"], forecast.situation, forecast.depth)
        steps["situation"], steps["method"] = forecast.situation, forecast.method
        steps["estimate"], steps["period_s"] = steps["base"] + forecast.change, now.beat.period_us / SECOND
        steps["below"], steps["above"] = np.where(now.is_learnt, reach, (middle - low, high - middle))
        steps["lowest"], steps["highest"] = steps["base"] + found.room.T
        steps["whole"], steps["is_learnt"] = ~now.sensors["fractional"], now.is_learnt
        steps["has_base"], steps["never_negative"] = now.sensors["track"]["seen"] > 0, steps["lowest"] > -1e-9

    def _keep_score(self, now: _Round, values: Array, found: Clues, steps: Array) -> None:
        record, recent_miss = now.sensors["standing"], now.sensors["recent_miss"]
        values = np.where((found.age == 1) & steps["has_base"], values, np.nan)
        miss, memory = values - steps["estimate"], np.minimum(now.sensors["track"]["seen"] + 1, lessons.RECENT)
        recent_miss += clues.zero_where_unknown(np.abs(miss) - recent_miss) / memory
        standing.note_step(record, np.where(now.is_learnt, miss, np.nan), steps["above"])
        if len(due := np.flatnonzero(now.is_learnt & trials.is_due(now.beat))):
            found, ridge = found.of(due), self.weights["ridge"][now.who[due, None], trials.SITUATIONS]
            reaches = trials.reaches_of(now.lesson.take(due), found.unrest, recent_miss[due])
            outcome = trials.turn(now.sensors["trial"], due, ridge, found, values[due] - found.origin, reaches)
            standing.note_gaps(record, outcome, now.lesson["gap_miss"])

    def _take_in(self, now: _Round, values: Array, found: Clues, posts: Post) -> None:
        sensors, levels = now.sensors, values - now.sensors["past"]["origin"]
        sensors["fractional"] |= np.floor(values) < values
        clues.remember(sensors["past"], found, posts, levels)
        sensors["outputs"] = recurrent.advance(
            self._general, general.advance(sensors["track"], values), sensors["state"]
        )
