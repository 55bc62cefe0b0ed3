"""Turns a live stream into the engine's steps, however its readings are timed, and those into fills and flags."""

import numpy as np

from fieldglass.arrays import Array, lengthened
from fieldglass.filling import cadence, gaps
from fieldglass.filling.engine import Engine
from fieldglass.filling.profiles import Beat
from fieldglass.filling.steps import STEP, eventful, in_series_order
from fieldglass.models.runner import Runner
from fieldglass.readings.records import joined
from fieldglass.times import SECOND

PACE = np.dtype(
    [
        ("last_us", "i8"),  # of the last reading stepped, and of the last step, which may be a miss
        ("stepped_us", "i8"),
        ("misses", "i8"),
        ("heard_us", "i8"),
        ("heard_at_s", "f8"),
        ("period_s", "f8"),
        ("nominal_us", "i8"),
        ("intervals_s", "f4", cadence.INTERVALS_KEPT),
        ("bursts", "f4"),  # how often of late its readings have come several at a time, and how far apart
        ("burst_s", "f4"),
        ("times_behind", "i4"),
    ]
)
_FOLLOWS_US = 1000  # closer than this, two readings belong to one step
_NEVER, _TIMES_BEHIND = 2**62, 4


class Filler:
    """It has no clock: `now_s` is any steady one, and the readings' own times need not agree with it.

    A step waits until a period after its beat. By then stragglers are in, and neighbours step together.
    """

    def __init__(self, general_lstm: Runner, judge: Runner, max_gap_periods: int) -> None:
        self.engine, self.max_gap = Engine(general_lstm, judge), max_gap_periods
        self.pace, self.waiting, self.open_steps = np.zeros(0, PACE), joined([]), np.zeros(0, STEP)

    def grow(self, count: int) -> None:
        if count > len(self.pace):
            self.pace = lengthened(self.pace, count)
            self.engine.grow(count)

    def update(self, measured: Array, now_s: float, silence_counts: bool = True) -> Array:
        """Takes measurements, and returns fills, revised fills and flags. In a backlog, silence does not count."""
        self._hear(measured, now_s)
        pace = self.pace
        silent_s = (now_s - pace["heard_at_s"] - self._patience_s()).clip(0) * silence_counts
        steps, flags = self._steps_until(pace["heard_us"] + (silent_s * SECOND).astype(np.int64))
        if not len(new := in_series_order(steps)):
            return joined(flags)
        forecaster = self.engine.forecaster
        touched = np.isin(self.open_steps["series"], new["series"][new["taken"]])
        closing = in_series_order([self.open_steps[touched], new])
        is_given_up = forecaster.sensors["track"]["missed"] > self.max_gap
        older = self.open_steps.compress(~(touched | is_given_up[self.open_steps["series"]]))
        newer = closing.compress((gaps.gap_ends(closing) < 0) & ~is_given_up[closing["series"]])
        self.open_steps = np.concatenate([older, newer], dtype=STEP)
        fills = gaps.live_fills(new, self.max_gap), gaps.revised_fills(closing, forecaster.weights, self.max_gap)
        found = joined([*fills, *flags])
        return np.asarray(found[np.isfinite(found["value"] + found["below"] + found["above"])])

    def periods_silent(self, now_s: float) -> Array:
        """0 for a sensor with no regular period."""
        silent_s, period_s = now_s - self.pace["heard_at_s"] - self._patience_s(), self.pace["period_s"]
        return np.asarray(silent_s / np.where(period_s > 0, period_s, np.inf))

    def _patience_s(self) -> Array:
        """A node that sends a minute's readings at once is not silent in between."""
        return np.where(self.pace["bursts"] > 1.5, 1.25 * self.pace["burst_s"], 0)

    def _hear(self, measured: Array, now_s: float) -> None:
        if not len(measured):
            return
        self.grow(int(measured["series"].max()) + 1)
        pace, (who, counts) = self.pace, np.unique(measured["series"], return_counts=True)
        silence_s, period_s = now_s - pace["heard_at_s"][who], pace["period_s"][who]
        is_burst = (silence_s > 2 * period_s) & (np.abs(counts * period_s - silence_s) < 0.25 * silence_s)
        pace["bursts"][who] = np.where(is_burst, np.minimum(pace["bursts"][who] + 1, 4), pace["bursts"][who] / 2)
        pace["burst_s"][who[is_burst]], pace["heard_at_s"][who] = silence_s[is_burst], now_s
        self._follow_clocks(who, measured)

        waiting = joined([self.waiting, measured])
        waiting = waiting.take(np.lexsort((waiting["time"], waiting["series"])))
        is_next = (np.diff(waiting["time"], prepend=0) > _FOLLOWS_US) | (np.diff(waiting["series"], prepend=-1) != 0)
        self.waiting = waiting[is_next & (waiting["time"] > pace["last_us"][waiting["series"]] + _FOLLOWS_US)]

    def _follow_clocks(self, who: Array, measured: Array) -> None:
        """A sensor whose readings all lie in its past has had its clock set back, and starts again from there."""
        pace, latest_us = self.pace, np.zeros(len(self.pace), np.int64)
        np.maximum.at(latest_us, measured["series"], measured["time"])
        pace["times_behind"][who] = (latest_us[who] < pace["last_us"][who]) * (pace["times_behind"][who] + 1)
        if len(reset := who[pace["times_behind"][who] > _TIMES_BEHIND]):
            pace["last_us"][reset] = pace["heard_us"][reset] = 0
            pace["stepped_us"][reset] = latest_us[reset]
            self.waiting = self.waiting[~np.isin(self.waiting["series"], reset)]
        pace["heard_us"] = np.maximum(pace["heard_us"], latest_us)

    def _steps_until(self, clocks_us: Array) -> tuple[list[Array], list[Array]]:
        """The eventful ones, and the flags."""
        everyone, waiting = np.arange(len(self.pace)), self.waiting
        heads, ends = (waiting["series"].searchsorted(everyone, side) for side in ("left", "right"))
        times, values = np.append(waiting["time"], _NEVER), np.append(waiting["value"], np.nan)
        groups, is_prompt = self.engine.forecaster.groups, self._patience_s() == 0
        who, steps, flags = everyone, [], []
        while len(who):
            pace, head = self.pace.take(who), np.where(heads[who] < ends[who], heads[who], -1)
            period_us = np.rint(pace["period_s"] * SECOND).astype(np.int64)
            due_us = pace["stepped_us"] + period_us
            is_miss = (period_us > 0) & (times[head] > due_us + period_us // 2) & (pace["misses"] <= self.max_gap)
            time_us = np.where(is_miss, due_us, times[head])
            beat_us = cadence.beat_of(time_us, np.maximum(pace["nominal_us"], 1))
            is_ready = (time_us != _NEVER) & (clocks_us[who] >= beat_us + pace["nominal_us"] * 9 // 10)

            earliest = np.full(len(groups), _NEVER)
            np.minimum.at(earliest, groups[who[is_ready]], beat_us[is_ready])
            # Once its neighbours' beat is over, so is its own: in a backlog, that is how a silence shows.
            goes = (beat_us == earliest[groups[who]]) & (time_us != _NEVER) & (is_ready | ~is_miss | is_prompt[who])
            if goes.any():
                stepped = self._paced(pace[goes], time_us[goes], is_miss[goes])
                beat = Beat(beat_us[goes], pace["nominal_us"][goes])
                value = np.where(is_miss, np.nan, values[head])[goes]
                new_steps, new_flags = self.engine.step(who[goes], beat, time_us[goes], value)
                steps.append(eventful(new_steps))
                flags.append(new_flags)
                self.pace.put(who[goes], stepped)
                heads[who[goes & ~is_miss]] += 1
            who = who[earliest[groups[who]] != _NEVER]
        self.waiting = waiting[np.arange(len(waiting)) >= heads[waiting["series"]]]
        return steps, flags

    @staticmethod
    def _paced(pace: Array, time_us: Array, is_miss: Array) -> Array:
        pace["stepped_us"], pace["misses"] = time_us, is_miss * (pace["misses"] + 1)
        interval_s = np.where(pace["last_us"] > 0, (time_us - pace["last_us"]) / SECOND, 0)
        intervals_s = np.column_stack([pace["intervals_s"][:, 1:], interval_s])
        np.copyto(pace["intervals_s"], intervals_s, where=~is_miss[:, None], casting="same_kind")
        np.copyto(pace["last_us"], time_us, where=~is_miss)
        pace["period_s"] = cadence.period_s(pace["intervals_s"], pace["period_s"])
        pace["nominal_us"] = cadence.nominal_us(pace["period_s"], pace["nominal_us"])
        return pace
