"""Decides which readings to believe, and flags the faults."""

from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import faults, symptoms
from fieldglass.filling.columns import Columns
from fieldglass.filling.gossip import Gossip
from fieldglass.filling.judge import Judge
from fieldglass.filling.profiles import Beat, Profiles
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault, Kind, joined, records

_HEEDED = "neighbours", "level_weights", "level_shares", "usual_weights"


class Ruling(NamedTuple):
    believed: Array
    """The values, with NaN for those to leave out of forecasts."""
    usual: Array
    """As (sensor, round), by the readings believed before."""
    flags: Array


class Watch:
    def __init__(self, judge: Runner, count: int = 0) -> None:
        self._judge = Judge(judge)
        self.layout = np.dtype([*self._judge.fields, ("last_us", "i8")])  # 0 if that reading is flagged already
        self.cases, self.ranges = Columns.of(np.zeros(0, self.layout)), np.zeros((0, 2))
        self.profiles, self.gossip = Profiles(), Gossip()
        self.grow(count)

    def grow(self, count: int) -> None:
        if (new := count - len(self.ranges)) > 0:
            self.cases, self.ranges = self.cases.lengthened(count), np.r_[self.ranges, [faults.WIDEST_RANGE] * new]
            self.profiles.grow(count)
            self.gossip.grow(count)

    def step(self, who: Array, beat: Beat, times_us: Array, values: Array, lessons: Columns) -> Ruling:
        """`lessons` are everyone's, and the rest is of `who` alone."""
        is_outside = faults.is_out_of_range(self.ranges.take(who, axis=0), values)
        inside, lesson = np.where(is_outside, np.nan, values), Columns({name: lessons[name] for name in _HEEDED})
        usual = self.profiles.usual(who, places := self.profiles.places(who, beat))
        with self.cases.editing(who) as case:
            noted = symptoms.observe(case["chart"], self.gossip, who, beat, lesson.take(who), inside, usual)
            verdict = self._judge.rule(case, noted, is_regular=beat.period_us > 0)
            verdict.fault[is_outside] = Fault.OUT_OF_RANGE
            earlier_fault = verdict.earlier_fault * (case["last_us"] != 0)
            flags = [
                *_flags(who, times_us, values, verdict.fault),
                *_flags(who, case["last_us"], case["chart"]["earlier"], earlier_fault),
            ]
            np.copyto(case["last_us"], times_us * (verdict.fault == 0), where=inside == inside)
        believed = np.where(verdict.is_doubted, np.nan, inside)
        self.profiles.add(who, places, beat, believed)
        return Ruling(believed, usual, joined(flags))


def _flags(who: Array, times_us: Array, values: Array, found: Array) -> list[Array]:
    if not len(faulty := found.nonzero()[0]):
        return []
    return [records(who[faulty], times_us[faulty], values[faulty], kind=Kind.FLAGGED, note=found[faulty])]
