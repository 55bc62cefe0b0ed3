"""Fills missed readings with one LSTM state for each sensor, stepping many sensors at once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import cadence, features
from fieldglass.models.card import FillerContract
from fieldglass.models.runner import Runner
from fieldglass.readings.records import RECORD, Kind, joined, records
from fieldglass.times import SECOND

_GRACE_PERIODS = 0.5
_FOLLOWS_US = 1000  # closer than this, two readings belong to one step


class Filler:
    """It has no clock: `now_s` is any steady one, and the readings' own times need not agree with it."""

    def __init__(self, runner: Runner, max_gap_periods: int) -> None:
        self._run, self._max_gap = runner, max_gap_periods
        self._sensors = np.zeros(
            0,
            [
                ("track", features.TRACK),
                ("last_us", "i8"),
                ("heard_at_s", "f8"),
                ("intervals_s", "f4", cadence.INTERVALS_KEPT),
                ("period_s", "f8"),
                ("fractional", "?"),
                ("outputs", "f4", len(features.QUANTILES)),
                ("state", "f4", 2 * runner.contract(FillerContract).units),
            ],
        )
        self._open_gaps: dict[int, list[tuple[float, ...]]] = defaultdict(list)

    def observe(self, measured: Array, now_s: float) -> Array:
        """Takes measurements, and returns revised fills for the gaps that they close."""
        if not len(measured):
            return measured
        if (missing := int(measured["series"].max()) + 1 - len(self._sensors)) > 0:
            self._sensors = np.append(self._sensors, np.zeros(missing, self._sensors.dtype))
        return joined([self._observe_one_each(one_each, now_s) for one_each in _rounds(measured)])

    def fill_overdue(self, now_s: float) -> Array:
        """Fills for the readings that should have come by now."""
        due = np.minimum(self.periods_silent(now_s) - _GRACE_PERIODS, self._max_gap).astype(int)
        return self._skip(np.arange(len(due)), due)

    def periods_silent(self, now_s: float) -> Array:
        """0 for a sensor with no regular period."""
        period_s = self._sensors["period_s"]
        return np.asarray((now_s - self._sensors["heard_at_s"]) / np.where(period_s > 0, period_s, np.inf))

    def to_arrays(self) -> dict[str, Array]:
        return {
            "sensors": self._sensors,
            "gaps": np.array([fill for gap in self._open_gaps.values() for fill in gap], RECORD),
        }

    def restore(self, arrays: Mapping[str, Array], now_s: float) -> None:
        """Silence counts from now, since the broker may hold what was sent while we were away."""
        self._sensors = np.zeros(len(arrays["sensors"]), self._sensors.dtype)
        for name in self._sensors.dtype.names or ():
            if arrays["sensors"][name].shape == self._sensors[name].shape:  # another model has another state
                self._sensors[name] = arrays["sensors"][name]
        self._sensors["heard_at_s"] = now_s
        self._remember(arrays["gaps"])

    def _observe_one_each(self, measured: Array, now_s: float) -> Array:
        self._sensors["heard_at_s"][measured["series"]] = now_s
        measured = measured[measured["time"] > self._sensors["last_us"][measured["series"]] + _FOLLOWS_US]
        series, before = measured["series"], self._sensors[measured["series"]]
        interval_s = np.where(before["last_us"] > 0, (measured["time"] - before["last_us"]) / SECOND, 0)
        missed = np.rint(interval_s / np.where(before["period_s"] > 0, before["period_s"], np.inf)).astype(int) - 1
        closes_gap = (missed > 0) & (missed <= self._max_gap)
        self._skip(series[closes_gap], missed[closes_gap])
        revised = [
            self._revised(record, count) for record, count in zip(measured[closes_gap], missed[closes_gap], strict=True)
        ]
        for ended in self._open_gaps.keys() & set(series.tolist()):
            del self._open_gaps[ended]

        sensors = self._sensors[series]
        sensors["last_us"] = measured["time"]
        sensors["intervals_s"] = np.column_stack([sensors["intervals_s"][:, 1:], interval_s])
        sensors["period_s"] = cadence.period_s(sensors["intervals_s"], sensors["period_s"])
        sensors["fractional"] |= measured["value"] % 1 != 0
        self._step(series, sensors, measured["value"])
        return joined(revised)

    def _skip(self, series: Array, missed: Array) -> Array:
        """Steps each series on until it has `missed` that many readings."""
        fills = []
        while len(series := series[behind := self._sensors["track"]["missed"][series] < missed]):
            missed, sensors = missed[behind], self._sensors[series]
            low, value, high = features.values_from(sensors["track"], np.sort(sensors["outputs"])).T
            times = sensors["last_us"] + (sensors["track"]["missed"] + 1) * np.rint(
                sensors["period_s"] * SECOND
            ).astype(int)
            spread = {"below": value - low, "above": high - value, "period_s": sensors["period_s"]}
            fills.append(
                records(
                    series, times, np.where(sensors["fractional"], value, np.rint(value)), kind=Kind.FILLED, **spread
                )
            )
            self._step(series, sensors, np.full(len(series), np.nan))
        return self._remember(joined(fills))

    def _revised(self, end: Array, missed: int) -> Array:
        """Spreads the miss at the gap's end back over the gap."""
        sensor = self._sensors[end["series"], None]
        gap = np.array(self._open_gaps[int(end["series"])], RECORD)
        expected = (
            gap["value"][missed]
            if len(gap) > missed
            else features.values_from(sensor["track"], sensor["outputs"])[0, 1]
        )
        gap = gap[:missed]
        progress = np.arange(1, len(gap) + 1) / (missed + 1)
        gap["value"] += progress * (end["value"] - expected)
        if not sensor["fractional"][0] and end["value"] % 1 == 0:
            gap["value"] = np.rint(gap["value"])
        for side in ("below", "above"):
            gap[side] = np.minimum(gap[side], gap[side][::-1])  # as sure near the end as near the start
        gap["kind"] = Kind.REVISED
        return gap

    def _step(self, series: Array, sensors: Array, values: Array) -> None:
        if len(series):
            result = self._run(np.hstack([features.advance(sensors["track"], values), sensors["state"]]))
            sensors["outputs"], sensors["state"] = np.hsplit(result, [len(features.QUANTILES)])
            self._sensors[series] = sensors

    def _remember(self, fills: Array) -> Array:
        for fill in fills.tolist():
            self._open_gaps[fill[0]].append(fill)
        return fills


def _rounds(measured: Array) -> Iterator[Array]:
    """Every series' first reading, then every series' second, and so on."""
    ordered = measured[np.lexsort((measured["time"], measured["series"]))]
    ranks = np.arange(len(ordered)) - np.searchsorted(ordered["series"], ordered["series"])
    yield from np.split(ordered[np.argsort(ranks, kind="stable")], np.cumsum(np.bincount(ranks))[:-1])
