"""Steps sensors on by one reading each: foretells it, judges it if it came, and takes it in.

The gateway, `fill` and learning all run this one step, so a model meets in the field what it was fitted on.
"""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array, lengthened
from fieldglass.filling import clues, faults, general, lessons, recurrent, standing, symptoms, trials
from fieldglass.filling.clues import NOBODY, Board, Clues
from fieldglass.filling.columns import Columns
from fieldglass.filling.gossip import Gossip
from fieldglass.filling.judge import Judge
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import Beat, Profiles
from fieldglass.filling.site_lstm import SiteLstm
from fieldglass.filling.steps import STEP
from fieldglass.models import FAULT_JUDGE
from fieldglass.models.card import FillerContract
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault, Method
from fieldglass.times import SECOND


class _Round(NamedTuple):
    """The sensors that step together, and what is known of them before their readings are."""

    who: Array
    beat: Beat
    sensors: Columns
    lesson: Array
    is_learnt: Array
    quantiles: Array
    places: Array
    usual: Array


class _Forecast(NamedTuple):
    clues: Clues
    posts: Array
    situation: Array
    depth: Array
    method: Array
    ridge: Array
    change: Array
    site_state: Array


class Engine:
    """Sensors are numbered from 0."""

    def __init__(self, general_lstm: Runner, count: int = 0, judge: Runner | None = None) -> None:
        self._judge = Judge(judge or Runner.load(FAULT_JUDGE))
        layout = [
            ("track", general.TRACK),
            ("past", clues.PAST),
            ("watch", [("range", "f8", 2), ("recent_miss", "f8")]),
            ("case", self._judge.layout),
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
        self.profiles, self.board, self.gossip, self.learnt = Profiles(), Board(), Gossip(), Lessons.blank([])
        self._general = general_lstm
        self._site_lstm: SiteLstm | None = None
        self.grow(count)

    def __len__(self) -> int:
        return len(self.profiles.table)

    def grow(self, count: int) -> None:
        if (known := len(self)) < count:
            self.sensors = self.sensors.mapped(lambda column: lengthened(column, count))
            self.profiles.table = lengthened(self.profiles.table, count)
            self.sensors["watch"]["range"][known:] = faults.WIDEST_RANGE
            self.board.grow(count)
            self.gossip.grow(count)
            self.learnt = Lessons.joined([self.learnt, Lessons.blank([""] * (count - known))])

    def teach(self, taught: Lessons, who: Array, site_lstm: Runner | None = None, only: Array | bool = True) -> None:
        """`who` numbers the sensor of each lesson, or is NOBODY for one that we do not have."""
        if site_lstm:
            self._site_lstm = SiteLstm(site_lstm, who)
        present = (who != NOBODY) & only
        new, who, old = taught.renumbered(who)[present], who[present], self.learnt.lessons[who[present]]
        self.learnt.lessons[who], self.learnt.weights[who] = new, taught.weights[present]
        standing.pardon(self.sensors["standing"], refitted := who[new["gap_miss"] != old["gap_miss"]])
        self.sensors["trial"]["is_open"][refitted] = False
        moved = (new["neighbours"] != old["neighbours"]).any(axis=1)
        clues.meet(self.sensors["past"], who[moved], self.board, new["neighbours"][moved])

    def step(self, who: Array, beat: Beat, times_us: Array, values: Array) -> Array:
        """`who` ascends, and `values` has NaN for a missed reading. Returns a STEP for each sensor."""
        now = self._begin(who, beat)
        track, steps = now.sensors["track"], np.zeros(len(who), STEP)
        steps["series"], steps["time"], steps["value"], steps["base"] = who, times_us, values, track["last"]
        steps["age"] = track["missed"] + 1

        values = np.where(self._doubt(now, values, steps), np.nan, values)
        forecast = self._forecast(now, values)
        steps["taken"] = values == values
        self._report(now, forecast, steps)
        self._keep_score(now, values, forecast.clues, steps)
        now.sensors["last_miss"] = np.where(steps["taken"], values - track["last"] - forecast.ridge, 0)
        now.sensors["site_state"] = forecast.site_state
        self._take_in(now, values, forecast.clues, forecast.posts)
        if now.sensors is not self.sensors:
            now.sensors.put_into(self.sensors, who)
        return steps

    def rehearse(self, beat: Beat, values: Array, overheard: Array) -> Clues:
        """A step of every sensor, for the sake of its clues. Its neighbours may overhear a reading that it missed.

        Its leads are then stale. Keep them so: with exact ones, outages on the Beijing set filled 2% worse.
        """
        now = self._begin(np.arange(len(values)), beat)
        found, posts = self._clues(now, overheard)
        self._take_in(now, values, found, posts)
        return found

    def _begin(self, who: Array, beat: Beat) -> _Round:
        sensors, lesson = self.sensors, self.learnt.lessons
        if len(who) < len(self):
            sensors, lesson = sensors.take(who), lesson.take(who)
        quantiles, places = general.changes_from(sensors["track"], sensors["outputs"]), self.profiles.places(who, beat)
        is_learnt = lesson["period_us"] == beat.period_us
        return _Round(who, beat, sensors, lesson, is_learnt, quantiles, places, self.profiles.usual(places))

    def _clues(self, now: _Round, values: Array) -> tuple[Clues, Array]:
        track, past = now.sensors["track"], now.sensors["past"]
        np.copyto(past["origin"], values, where=(track["seen"] == 0) & (values == values))
        self.board.post(now.who, now.beat, past, now.usual, values - past["origin"])
        neighbours, age = now.lesson["neighbours"], track["missed"] + 1
        return clues.gather(self.board, now.beat, past, neighbours, now.usual, age, now.quantiles[:, 1])

    def _forecast(self, now: _Round, values: Array) -> _Forecast:
        (found, posts), state = self._clues(now, values), now.sensors["site_state"]
        situation, depth = lessons.situation_of(found.age, found.support), lessons.depth_of(found.age)
        method = now.is_learnt * now.lesson["methods"][np.arange(len(situation)), situation]
        change = ridge = lessons.within_room(now.quantiles[:, 1], found)
        if now.is_learnt.any():
            learnt = lessons.ridge_change(self.learnt.weights["ridge"][now.who, situation], found)
            change = ridge = np.where(now.is_learnt, learnt, ridge)
            if self._site_lstm:
                raw = lessons.raw_lstm_inputs(found, ridge, now.sensors["last_miss"])
                misses, state = self._site_lstm(now.who, lessons.lstm_inputs(now.lesson, raw), state)
                corrected = lessons.within_room(ridge + misses * lessons.usual_miss(now.lesson, depth), found)
                change = np.where(method == Method.SENSOR_LSTM, corrected, ridge)
            trust = np.where(now.is_learnt, standing.trust(now.sensors["standing"], situation, depth), 1)
            change, method[trust == 0] = change * trust, Method.LAST_VALUE
        return _Forecast(found, posts, situation, depth, method, ridge, change, state)

    def _doubt(self, now: _Round, values: Array, steps: Array) -> Array:
        """Which readings to leave out. Notes the faults among them in `steps`."""
        case, is_outside = now.sensors["case"], faults.is_out_of_range(now.sensors["watch"]["range"], values)
        steps["fault"][is_outside] = Fault.OUT_OF_RANGE
        values, usual = np.where(is_outside, np.nan, values), now.sensors["past"]["origin"][:, None] + now.usual
        noted = symptoms.observe(case["chart"], self.gossip, now.who, now.beat, now.lesson, values, usual)
        return self._judge.rule(case, noted, steps, is_regular=now.beat.period_us > 0)

    def _report(self, now: _Round, forecast: _Forecast, steps: Array) -> None:
        found, (low, middle, high) = forecast.clues, now.quantiles.T
        reach = now.lesson["reaches"][np.arange(len(steps)), forecast.situation]
        reach *= lessons.expected_miss(now.lesson, forecast.depth, found.unrest, now.sensors["watch"]["recent_miss"])
        reach *= standing.stretch(now.sensors["standing"], forecast.situation, forecast.depth)
        steps["situation"], steps["method"] = forecast.situation, forecast.method
        steps["estimate"], steps["period_s"] = steps["base"] + forecast.change, now.beat.period_us / SECOND
        steps["below"], steps["above"] = np.where(now.is_learnt, reach, (middle - low, high - middle))
        steps["lowest"], steps["highest"] = steps["base"] + found.room.T
        steps["whole"], steps["is_learnt"] = ~now.sensors["fractional"], now.is_learnt
        steps["has_base"], steps["never_negative"] = now.sensors["track"]["seen"] > 0, steps["lowest"] > -1e-9

    def _keep_score(self, now: _Round, values: Array, found: Clues, steps: Array) -> None:
        record, watch = now.sensors["standing"], now.sensors["watch"]
        values = np.where((found.age == 1) & steps["has_base"], values, np.nan)
        miss, memory = values - steps["estimate"], np.minimum(now.sensors["track"]["seen"] + 1, lessons.RECENT)
        watch["recent_miss"] += clues.zero_where_unknown(np.abs(miss) - watch["recent_miss"]) / memory
        standing.note_step(record, np.where(now.is_learnt, miss, np.nan), steps["above"])
        if len(due := np.flatnonzero(now.is_learnt & trials.is_due(now.beat))):
            found, ridge = found.of(due), self.learnt.weights["ridge"][now.who[due, None], trials.SITUATIONS]
            reaches = trials.reaches_of(now.lesson[due], found.unrest, watch["recent_miss"][due])
            outcome = trials.turn(now.sensors["trial"], due, ridge, found, values[due] - found.origin, reaches)
            standing.note_gaps(record, outcome, now.lesson["gap_miss"])

    def _take_in(self, now: _Round, values: Array, found: Clues, posts: Array) -> None:
        sensors, levels = now.sensors, values - now.sensors["past"]["origin"]
        sensors["fractional"] |= np.floor(values) < values
        self.profiles.add(now.places, now.beat, levels)
        clues.remember(sensors["past"], found, posts, levels)
        sensors["outputs"] = recurrent.advance(
            self._general, general.advance(sensors["track"], values), sensors["state"]
        )
