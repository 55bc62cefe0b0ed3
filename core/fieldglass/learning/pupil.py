"""Makes one sensor's lesson from its practice, and keeps only what beats the simple fillers on its latest readings."""

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import lessons
from fieldglass.filling.clues import GENERAL, NEWS, TERMS
from fieldglass.filling.lessons import Lessons
from fieldglass.learning import calibration
from fieldglass.learning.averages import fading_mean, mean_of
from fieldglass.learning.practice import Practice
from fieldglass.learning.ridge import robust_ridge, thinned
from fieldglass.learning.scenes import Scene
from fieldglass.readings.records import Method

_DEEP = 8  # steps into a gap
_CLEAR_LEAD, _MOST_FLATTERY = 1.2, 1.5
_FAIR_TRIAL = 500  # steps; an LSTM learns from true silences of the site alone, and a large site has few


class Pupil:
    """Arrays are (copy, time, ...), and what it learns goes straight into its row of `learnt`."""

    def __init__(self, practice: Practice, learnt: Lessons, row: int) -> None:
        self._practice, self._clues = practice, practice.clues
        self._lesson, self._weights = learnt.lessons[row : row + 1], learnt.weights[row]
        self._scene = scene = Scene.of(practice)
        self._alone, self._depth = scene.as_if_alone(), lessons.depth_of(self._clues.age)
        self._is_first, self._is_deep = scene.known & (self._clues.age == 1), scene.known & (self._clues.age > _DEEP)
        self._change_alone = self._fit_ridge(self._alone)
        self._fit_ridge(scene)
        self._change = self._ridge_change = self._forecast(self._weights["ridge"], scene)
        misses = scene.misses(self._change)
        self._lesson["step_miss"] = step_miss = mean_of(misses[self._is_first], mean_of(misses[scene.known]))
        self._lesson["gap_miss"] = max(mean_of(misses[self._is_deep]), step_miss)

    def homework(self) -> tuple[Array, Array]:
        miss = self._practice.change - self._change
        last_miss = np.roll(np.where(self._practice.given & self._scene.known, miss, 0), 1, axis=1)
        raw = lessons.raw_lstm_inputs(self._clues, self._change, last_miss)
        sample = raw[self._scene.known][::5]
        self._lesson["input_centres"] = centres = sample.mean(axis=0)
        spreads = np.abs(sample - centres).mean(axis=0)
        self._lesson["input_spreads"] = np.where(spreads > 1e-6 * np.abs(centres), spreads, np.inf)
        unit = lessons.usual_miss(self._lesson, self._depth) + 1e-30
        return lessons.lstm_inputs(self._lesson, raw).astype(np.float16), miss / unit

    def take_corrections(self, forecast: Array) -> None:
        scene, corrected = self._scene, self._change + forecast * lessons.usual_miss(self._lesson, self._depth)
        corrected, methods = lessons.within_room(corrected, self._clues), self._lesson["methods"][0]
        for alone in (0, 1):
            trial = scene.known & scene.is_recent & (scene.situation % 2 == alone)
            ours, ridge, last = (scene.error(change, trial) for change in (corrected, self._change, 0 * corrected))
            if ours < min(last, _CLEAR_LEAD * ridge) and trial.sum() >= alone * _FAIR_TRIAL:
                methods[alone::2] = np.where(methods[alone::2] == Method.RIDGE, Method.SENSOR_LSTM, methods[alone::2])
        self._change = np.where(methods[scene.situation] == Method.SENSOR_LSTM, corrected, self._change)

    def finish(self) -> None:
        misses = self._scene.misses(self._change)
        recent_miss = fading_mean(misses, lessons.RECENT, self._practice.given & self._is_first)
        recent_miss = np.roll(recent_miss, 1, axis=1).clip(0)
        self._lesson["unrest"] = mean_of(self._clues.unrest[self._scene.known])
        expected = lessons.expected_miss(self._lesson, self._depth, self._clues.unrest, recent_miss) + 1e-30
        calibration.fit_trial_reach(self._lesson, self._alone, self._change_alone, expected)
        calibration.fit_trial_reach(self._lesson, self._scene, self._ridge_change, expected)
        # Alone comes first, since the true scene has steps of that kind too, and needs their reaches.
        for scene, change in (self._alone, self._change_alone), (self._scene, self._change):
            reach = calibration.fit_reaches(self._lesson, scene, change, expected)
            calibration.fit_revision(self._weights, scene, change, reach)
        self._lesson["reaches"][0, self._scene.taught[1:]] *= self._flattery()

    def _fit_ridge(self, scene: Scene) -> Array:
        """Each situation is first tried on readings that it was not fitted to. Returns the forecast of that trial."""
        terms, ridge = self._clues.terms, self._weights["ridge"]
        general, trial = np.eye(TERMS, dtype=np.float32)[GENERAL], np.zeros_like(ridge)

        def fitted(rows: Array) -> Array:
            chosen = thinned(np.flatnonzero(rows))
            heeded = terms[np.unravel_index(chosen, rows.shape)]
            heeded[:, NEWS] *= not scene.is_alone
            return robust_ridge(heeded, self._practice.change.take(chosen), 0 * general)

        rows_of = {situation: scene.known & (scene.situation == situation) for situation in scene.taught}
        trial[scene.taught] = [fitted(rows & ~scene.is_recent) for rows in rows_of.values()]
        forecast = self._forecast(trial, scene)
        rivals = {Method.RIDGE: forecast, Method.GENERAL_LSTM: terms[..., GENERAL], Method.LAST_VALUE: 0 * forecast}
        for situations in scene.taught[:2], scene.taught[2:]:  # the young gaps, and the old
            tried = np.any([rows_of[situation] for situation in situations], axis=0)
            errors = {method: scene.error(change, tried & scene.is_recent) for method, change in rivals.items()}
            if errors[Method.RIDGE] < errors[Method.LAST_VALUE]:  # on a short trial, a narrow lead is luck
                errors[Method.GENERAL_LSTM] *= _CLEAR_LEAD
            self._lesson["methods"][0, situations] = best = min(errors, key=errors.__getitem__)
            np.copyto(forecast, rivals[best], where=tried)
            if best == Method.RIDGE:
                ridge[situations] = [fitted(rows_of[situation]) for situation in situations]
            else:
                ridge[situations] = general * (best == Method.GENERAL_LSTM)
        return forecast

    def _forecast(self, ridge: Array, scene: Scene) -> Array:
        in_each_situation = self._clues.terms @ ridge.T  # which is quicker than to pick each step's weights
        change = np.take_along_axis(in_each_situation, scene.situation[..., None], -1)[..., 0]
        return lessons.within_room(change, self._clues)

    def _flattery(self) -> float:
        """How much better the LSTM does in the long gaps that it learnt from than in others. Intervals allow for it."""
        lately, ever = (
            self._scene.error(self._change, rows) / (self._scene.error(self._ridge_change, rows) + 1e-30)
            for rows in (self._is_deep & self._scene.is_recent, self._is_deep)
        )
        return float(np.clip(lately / (ever + 1e-30), 1, _MOST_FLATTERY))
