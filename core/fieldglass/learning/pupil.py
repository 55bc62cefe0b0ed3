"""Makes one sensor's lesson from its practice, and keeps only what beats the simple fillers on its latest readings."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import gaps, lessons, spikes
from fieldglass.filling.clues import GENERAL, LONGEST_AGE, NEWS, TERMS
from fieldglass.filling.lessons import REVISION_SITUATIONS, SITUATIONS, Lessons
from fieldglass.filling.steps import STEP
from fieldglass.learning import limits
from fieldglass.learning.averages import fading_mean
from fieldglass.learning.practice import Practice
from fieldglass.learning.ridge import robust_ridge, thinned
from fieldglass.readings.records import Method

RECENT_SHARE = 0.15
_DEEP = 8  # steps into a gap
_CLEAR_LEAD = 1.2
# Over a straight line: no trust, and full. Alone, a fill leans on the daily round, which another season may upset.
_TRUSTED_GAINS = (-0.01, 0), (-0.1, 0.1), (0.05, 0.55), (0.05, 0.55)
_FAIR_TRIAL = 500  # steps; an LSTM learns from true silences of the site alone, and a large site has few
# A long gap goes wrong in ways that the past has not shown, so 90% to come takes more than 90% of the past.
_COVERAGES = np.linspace((0.905, 0.905), (0.948, 0.932), SITUATIONS // 2).ravel()
_REVISED_COVERAGES = np.array([0.91, 0.935, 0.91, 0.935])


class _Scene(NamedTuple):
    """Outages of the whole site are too few to learn from. So every gap is seen twice: as it was, and as if alone."""

    situation: Array
    is_alone: bool


class Pupil:
    """Arrays are (copy, time, ...), and what it learns goes straight into its row of `learnt`."""

    def __init__(self, practice: Practice, learnt: Lessons, row: int) -> None:
        self._practice = practice
        self._clues, self._given, self._truth = practice.clues, practice.given, practice.change
        self._lesson, self._weights = learnt.lessons[row : row + 1], learnt.weights[row]
        self._situation, self._known = lessons.situation_of(self._clues), practice.change == practice.change
        known_by_now = self._known.sum(axis=0).cumsum()
        self._is_recent = np.broadcast_to(known_by_now > (1 - RECENT_SHARE) * known_by_now[-1], self._known.shape)
        self._scenes = _Scene(self._situation | 1, is_alone=True), _Scene(self._situation, is_alone=False)
        self._change_alone, _ = map(self._fit_ridge, self._scenes)
        self._change = self._forecast(self._weights["ridge"], self._situation)
        self._flattery = 1.0  # how much better the LSTM does in the long gaps that it learnt from than in others
        miss, age = np.abs(self._truth - self._change), self._clues.age
        self._lesson["step_miss"] = step_miss = _mean(miss[self._known & (age == 1)], _mean(miss[self._known]))
        self._lesson["gap_miss"] = max(_mean(miss[self._known & (age > _DEEP)]), step_miss)

    def homework(self) -> tuple[Array, Array]:
        miss = self._truth - self._change
        last_miss = np.roll(np.where(self._given & self._known, miss, 0), 1, axis=1)
        raw = lessons.raw_lstm_inputs(self._clues, self._change, last_miss)
        sample = raw[self._known][::5]
        self._lesson["input_centres"] = centres = sample.mean(axis=0)
        spreads = np.abs(sample - centres).mean(axis=0)
        self._lesson["input_spreads"] = np.where(spreads > 1e-6 * np.abs(centres), spreads, np.inf)
        unit = lessons.usual_miss(self._lesson, self._clues.age) + 1e-30
        return lessons.lstm_inputs(self._lesson, raw).astype(np.float16), miss / unit

    def take_corrections(self, forecast: Array) -> None:
        corrected = self._change + forecast * lessons.usual_miss(self._lesson, self._clues.age)
        corrected, methods = lessons.within_room(corrected, self._clues), self._lesson["methods"][0]
        for alone in (0, 1):
            rows = self._known & (self._situation % 2 == alone)
            trial = rows & self._is_recent
            ours, ridge, last = (self._error(change, trial) for change in (corrected, self._change, 0 * corrected))
            if ours < min(last, _CLEAR_LEAD * ridge) and trial.sum() >= alone * _FAIR_TRIAL:
                methods[alone::2] = np.where(methods[alone::2] == Method.RIDGE, Method.SENSOR_LSTM, methods[alone::2])
        corrected = np.where(methods[self._situation] == Method.SENSOR_LSTM, corrected, self._change)
        deep = self._known & (self._clues.age > _DEEP)
        lately, ever = (
            self._error(corrected, rows) / (self._error(self._change, rows) + 1e-30)
            for rows in (deep & self._is_recent, deep)
        )
        self._change, self._flattery = corrected, float(np.clip(lately / (ever + 1e-30), 1, 1.5))

    def finish(self, has_daily_round: Array) -> None:
        miss, age = np.abs(self._truth - self._change), self._clues.age
        recent_miss = fading_mean(miss, spikes.RECENT, self._given & self._known & (age == 1))
        self._lesson["unrest"] = _mean(self._clues.unrest[self._known])
        recent_miss = np.roll(recent_miss, 1, axis=1).clip(0)
        for scene, change in zip(self._scenes, (self._change_alone, self._change), strict=True):
            self._fit_revision(scene, change, self._fit_reaches(scene, change, recent_miss))
        self._lesson["reaches"][0, 2::2] *= self._flattery
        self._lesson["spike_limit"] = limits.spike_limit(self._practice, miss)
        limits.fit_level(self._lesson[0], self._practice, has_daily_round)

    def _fit_ridge(self, scene: _Scene) -> Array:
        """Each situation is first tried on readings that it was not fitted to. Returns the forecast of that trial."""
        terms, truth, ridge = self._clues.terms, self._truth, self._weights["ridge"]
        general, trial = np.eye(TERMS, dtype=np.float32)[GENERAL], np.zeros_like(ridge)

        def fitted(rows: Array) -> Array:
            chosen = thinned(np.flatnonzero(rows))
            known = terms[np.unravel_index(chosen, rows.shape)]
            known[:, NEWS] *= not scene.is_alone
            return robust_ridge(known, truth.take(chosen), 0 * general)

        rows_of = {one: self._known & (scene.situation == one) for one in range(scene.is_alone, SITUATIONS, 2)}
        trial[list(rows_of)] = [fitted(rows & ~self._is_recent) for rows in rows_of.values()]
        forecast = self._forecast(trial, scene.situation)
        rivals = {Method.RIDGE: forecast, Method.GENERAL_LSTM: terms[..., GENERAL], Method.LAST_VALUE: 0 * forecast}
        for situations in np.split(list(rows_of), [2]):  # the young gaps, and the old
            tried = np.any([rows_of[situation] for situation in situations], axis=0)
            errors = {method: self._error(change, tried & self._is_recent) for method, change in rivals.items()}
            if errors[Method.RIDGE] < errors[Method.LAST_VALUE]:  # on a short trial, a narrow lead is luck
                errors[Method.GENERAL_LSTM] *= _CLEAR_LEAD
            self._lesson["methods"][0, situations] = best = min(errors, key=errors.__getitem__)
            np.copyto(forecast, rivals[best], where=tried)
            if best == Method.RIDGE:
                ridge[situations] = [fitted(rows_of[situation]) for situation in situations]
            else:
                ridge[situations] = general * (best == Method.GENERAL_LSTM)
        return forecast

    def _fit_reaches(self, scene: _Scene, change: Array, recent_miss: Array) -> Array:
        """Returns the reach of each step."""
        expected, reaches = (
            lessons.expected_miss(self._lesson, self._clues, recent_miss) + 1e-30,
            self._lesson["reaches"][0],
        )
        misses = (np.abs(self._truth - change) / expected)[self._known]
        for situation in range(scene.is_alone, SITUATIONS, 2):
            reaches[situation] = _reach(misses, scene.situation[self._known] == situation, _COVERAGES[situation])
        return np.asarray(reaches[scene.situation] * expected)

    def _fit_revision(self, scene: _Scene, change: Array, reach: Array) -> None:
        steps = np.zeros(self._given.shape, STEP)  # with every base at 0, since only differences within a gap count
        columns = {"series": np.arange(len(steps))[:, None], "taken": self._given, "value": self._truth}
        columns |= {"age": self._clues.age, "situation": scene.situation, "estimate": change}
        for name, column in (columns | {"below": reach, "above": reach}).items():
            steps[name] = column
        seen = gaps.hindsight(steps.ravel(), LONGEST_AGE)
        miss = (self._truth - change).ravel()[seen.rows]
        usable, is_recent = np.isfinite(miss + seen.terms.sum(axis=1)), self._is_recent.ravel()[seen.rows]
        for situation in np.arange(REVISION_SITUATIONS).reshape(2, -1)[int(scene.is_alone)]:
            rows = usable & (seen.situation == situation)
            terms, wanted = seen.terms[rows], miss[rows]
            fitted = robust_ridge(terms, wanted, gaps.SPREAD_THE_MISS)
            ours, line = (np.abs(wanted - terms @ one) for one in (fitted, gaps.INTERPOLATE))
            lately, ever = (1 - _mean(ours[some]) / (_mean(line[some]) + 1e-30) for some in (is_recent[rows], ...))
            trust = np.interp(min(lately, ever), _TRUSTED_GAINS[situation], (0, 1))
            self._weights["revision"][situation] = weights = gaps.INTERPOLATE + trust * (fitted - gaps.INTERPOLATE)
            left = (np.abs(miss - seen.terms @ weights) / (seen.reach + 1e-30))[usable]
            self._weights["revised_reaches"][situation] = _reach(left, rows[usable], _REVISED_COVERAGES[situation])

    def _forecast(self, ridge: Array, situation: Array) -> Array:
        in_each_situation = self._clues.terms @ ridge.T  # which is quicker than to pick each step's weights
        return lessons.within_room(np.take_along_axis(in_each_situation, situation[..., None], -1)[..., 0], self._clues)

    def _error(self, change: Array, rows: Array) -> float:
        return _mean(np.abs(self._truth - change)[rows])


def _mean(values: Array, otherwise: float = 0.0) -> float:
    return float(values.mean()) if values.size else otherwise


def _reach(misses: Array, in_situation: Array, coverage: float) -> float:
    """A situation that was seldom met borrows from all of them."""
    return float(np.quantile(misses[in_situation] if in_situation.sum() > 50 else np.append(misses, 1), coverage))
