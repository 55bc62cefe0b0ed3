"""Makes each sensor's lesson from its practice, and keeps only what beats the simple fillers on its latest readings."""

import logging
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import gaps, lessons, spikes
from fieldglass.filling.clues import GENERAL, LONGEST_AGE, OFF_ITS_ROUND, TERMS, USUAL, WAVES
from fieldglass.filling.grid import Grid
from fieldglass.filling.lessons import REVISION_SITUATIONS, SITUATIONS, Lessons
from fieldglass.filling.profiles import has_profile
from fieldglass.filling.steps import STEP
from fieldglass.learning import limits
from fieldglass.learning.averages import fading_mean
from fieldglass.learning.neighbours import groups_of, neighbours_of
from fieldglass.learning.practice import FEWEST_COPIES, Practice, practise
from fieldglass.learning.ridge import robust_ridge, thinned
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Method
from fieldglass.times import DAY

log = logging.getLogger(__name__)

FEWEST_READINGS = 200
RECENT_SHARE = 0.15
_THREADS = 2  # NumPy lets go of the interpreter for only part of a fit
_CLEAR_LEAD, _LUCKY_AND_SURE_GAINS = 1.2, (0.1, 0.4)
# A long gap goes wrong in ways that the past has not shown, so 90% to come takes more than 90% of the past.
_COVERAGES = np.linspace((0.905, 0.92), (0.958, 0.98), SITUATIONS // 2).ravel()
_REVISED_COVERAGES = np.array([0.91, 0.935, 0.91, 0.95])


@dataclass(frozen=True)
class Effort:
    """Learning takes about 300 bytes of memory for each row of practice of each sensor in a group."""

    practice_rows: int
    largest_group: int

    @property
    def rows(self) -> int:
        """How much of a sensor's history is used."""
        return self.practice_rows // FEWEST_COPIES


THOROUGH, LIGHT = Effort(39_000, 96), Effort(9000, 32)


@dataclass(frozen=True)
class Homework:
    """What the ridges leave for the LSTMs, as (sensor, copy, time, ...)."""

    inputs: Array
    misses: Array
    """In usual misses, with NaN where there is nothing to learn."""


Tutor = Callable[[Homework], Array]
"""Trains a group's LSTMs, holding out the recent share, and returns their forecast of each miss."""


def learn(
    grids: Iterable[Grid], general_lstm: Runner, tutor: Tutor | None = None, seed: int = 0, effort: Effort = THOROUGH
) -> Lessons:
    """Leaves out the sensors with too few readings."""
    rng, parts = np.random.default_rng(seed), []
    for grid in grids:
        grid = grid.rows(slice(-effort.rows, None))
        grid = grid.columns(np.flatnonzero((grid.values == grid.values).sum(axis=0) >= FEWEST_READINGS))
        for group in groups_of(grid.values, effort.largest_group) if grid.names else ():
            log.info("learning %d sensors from %d rows", len(group), len(grid.values))
            parts.append(_learn_group(grid.columns(group), general_lstm, tutor, rng, effort))
    return Lessons.joined(parts)


def _learn_group(
    grid: Grid, general_lstm: Runner, tutor: Tutor | None, rng: np.random.Generator, effort: Effort
) -> Lessons:
    learnt = Lessons.blank(grid.names)
    learnt.lessons["neighbours"] = neighbours_of(grid.values)
    practice = practise(grid, learnt, general_lstm, rng, effort.practice_rows)
    spans_days = grid.times_us[-1] - grid.times_us[0] >= 2 * DAY
    if not spans_days:  # part of one day's round would be learnt as a trend
        practice.clues.surroundings[..., WAVES] = 0
        for daily in (WAVES, USUAL, OFF_ITS_ROUND):
            practice.clues.terms[..., daily] = 0
    learnt.lessons["period_us"] = grid.period_us
    learnt.lessons["group"] = zlib.crc32("\n".join(grid.names).encode()) + 1
    with ThreadPoolExecutor(_THREADS) as pool:
        pupils = list(pool.map(lambda row: _Pupil(practice.of(row), learnt, row), range(len(grid.names))))
        if tutor:
            inputs, misses = zip(*(pupil.homework() for pupil in pupils), strict=True)
            for pupil, forecast in zip(pupils, tutor(Homework(np.array(inputs), np.array(misses))), strict=True):
                pupil.take_corrections(forecast)
        list(pool.map(lambda pupil: pupil.finish(has_daily_round=spans_days & has_profile(grid.period_us)), pupils))
    return learnt


class _Pupil:
    """One sensor. Arrays are (copy, time, ...), and what it learns goes straight into its row of `learnt`."""

    def __init__(self, practice: Practice, learnt: Lessons, row: int) -> None:
        self._practice = practice
        self._clues, self._given, self._truth = practice.clues, practice.given, practice.change
        self._lesson, self._weights = learnt.lessons[row : row + 1], learnt.weights[row]
        self._situation, self._known = lessons.situation_of(self._clues), practice.change == practice.change
        known_by_now = self._known.sum(axis=0).cumsum()
        self._is_recent = np.broadcast_to(known_by_now > (1 - RECENT_SHARE) * known_by_now[-1], self._known.shape)
        self._fit_ridge()
        self._change = lessons.ridge_change(self._weights["ridge"][self._situation], self._clues)
        miss, age = np.abs(self._truth - self._change), self._clues.age
        self._lesson["step_miss"] = step_miss = _mean(miss[self._known & (age == 1)], _mean(miss[self._known]))
        self._lesson["gap_miss"] = max(_mean(miss[self._known & (age > 8)]), step_miss)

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
            trial = self._known & self._is_recent & (self._situation % 2 == alone)
            if self._error(corrected, trial) < min(
                self._error(0 * corrected, trial), _CLEAR_LEAD * self._error(self._change, trial)
            ):
                methods[alone::2] = np.where(methods[alone::2] == Method.RIDGE, Method.SENSOR_LSTM, methods[alone::2])
        self._change = np.where(methods[self._situation] == Method.SENSOR_LSTM, corrected, self._change)

    def finish(self, has_daily_round: Array) -> None:
        miss, age = np.abs(self._truth - self._change), self._clues.age
        recent_miss = fading_mean(miss, spikes.RECENT, self._given & self._known & (age == 1))
        self._lesson["unrest"] = _mean(self._clues.unrest[self._known])
        expected = lessons.expected_miss(self._lesson, self._clues, np.roll(recent_miss, 1, axis=1).clip(0)) + 1e-30
        self._lesson["reaches"] = _reaches((miss / expected)[self._known], self._situation[self._known], _COVERAGES)
        self._fit_revision(self._lesson["reaches"][0][self._situation] * expected)
        self._lesson["spike_limit"] = limits.spike_limit(self._practice, miss)
        limits.fit_level(self._lesson[0], self._practice, has_daily_round)

    def _fit_ridge(self) -> None:
        """Each situation is first tried on readings that it was not fitted to."""
        terms, truth, ridge = self._clues.terms, self._truth, self._weights["ridge"]
        general = np.eye(TERMS, dtype=np.float32)[GENERAL]

        def fitted(rows: Array) -> Array:
            chosen = np.unravel_index(thinned(np.flatnonzero(rows)), rows.shape)
            return robust_ridge(terms[chosen], truth[chosen], 0 * general)

        rows_of = [self._known & (self._situation == situation) for situation in range(SITUATIONS)]
        trial = np.array([fitted(rows & ~self._is_recent) for rows in rows_of], np.float32)
        forecast = lessons.ridge_change(trial[self._situation], self._clues)
        rivals = {Method.RIDGE: forecast, Method.GENERAL_LSTM: terms[..., GENERAL], Method.LAST_VALUE: 0 * forecast}
        for situations in (range(0, 4, 2), range(4, SITUATIONS, 2), range(1, 4, 2), range(5, SITUATIONS, 2)):
            recent = np.any([rows_of[situation] for situation in situations], axis=0) & self._is_recent
            errors = {method: self._error(change, recent) for method, change in rivals.items()}
            if errors[Method.RIDGE] < errors[Method.LAST_VALUE]:  # on a short trial, a narrow lead is luck
                errors[Method.GENERAL_LSTM] *= _CLEAR_LEAD
            best = min(errors, key=errors.__getitem__)
            for situation in situations:
                self._lesson["methods"][0, situation] = best
                ridge[situation] = (
                    fitted(rows_of[situation]) if best == Method.RIDGE else general * (best != Method.LAST_VALUE)
                )

    def _fit_revision(self, reach: Array) -> None:
        steps = np.zeros(self._given.shape, STEP)  # with every base at 0, since only differences within a gap count
        columns = {"series": np.arange(len(steps))[:, None], "taken": self._given, "value": self._truth}
        columns |= {"age": self._clues.age, "situation": self._situation, "estimate": self._change}
        for name, column in (columns | {"below": reach, "above": reach}).items():
            steps[name] = column
        seen = gaps.hindsight(steps.ravel(), LONGEST_AGE)
        miss = (self._truth - self._change).ravel()[seen.rows]
        usable, is_recent = np.isfinite(miss + seen.terms.sum(axis=1)), self._is_recent.ravel()[seen.rows]
        for situation, weights in enumerate(self._weights["revision"]):
            rows = usable & (seen.situation == situation)
            terms, wanted = seen.terms[rows], miss[rows]
            fitted = robust_ridge(terms, wanted, gaps.SPREAD_THE_MISS)
            ours, line = (np.abs(wanted - terms @ one) for one in (fitted, gaps.INTERPOLATE))
            lately, ever = (1 - _mean(ours[some]) / (_mean(line[some]) + 1e-30) for some in (is_recent[rows], ...))
            trust = float(lately >= 0)
            if situation >= REVISION_SITUATIONS // 2:  # whole-site outages are few, so a lead there is partly luck
                trust = np.interp(min(lately, ever), _LUCKY_AND_SURE_GAINS, (0, 1))
            weights[:] = gaps.INTERPOLATE + trust * (fitted - gaps.INTERPOLATE)
        left = np.abs(miss - (self._weights["revision"][seen.situation] * seen.terms).sum(axis=1)) / (
            seen.reach + 1e-30
        )
        self._weights["revised_reaches"] = _reaches(left[usable], seen.situation[usable], _REVISED_COVERAGES)

    def _error(self, change: Array, rows: Array) -> float:
        return _mean(np.abs(self._truth - change)[rows])


def _mean(values: Array, otherwise: float = 0.0) -> float:
    return float(values.mean()) if values.size else otherwise


def _reaches(misses: Array, situations: Array, coverages: Array) -> list[float]:
    """A situation that was seldom met borrows from all of them."""
    of_each = (misses[situations == situation] for situation in range(len(coverages)))
    enough = (some if len(some) > 50 else np.append(misses, 1) for some in of_each)
    return [float(np.quantile(some, coverage)) for some, coverage in zip(enough, coverages, strict=True)]
