"""Runs the watch along a whole grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import familiar
from fieldglass.filling.columns import Columns
from fieldglass.filling.grid import Grid
from fieldglass.filling.lanes import Lanes
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.profiles import has_profile
from fieldglass.filling.watch import Watch
from fieldglass.models.runner import Runner
from fieldglass.times import DAY

_LEAST_WARM_UP = 4000  # with half of it, event F1 fell by up to 0.03


class Screening(NamedTuple):
    """As (time, sensor)."""

    is_believed: Array
    """When it came; the next reading may yet show a fault."""
    faults: Array


def screen(
    grid: Grid, stages: Sequence[tuple[range, Lessons]], judge: Runner, ranges: Array, is_live: bool
) -> Screening:
    """Each stage's rows are judged by its lessons."""
    week = 7 * DAY // grid.period_us if has_profile(grid.period_us) else 0
    lanes = Lanes(grid, [rows for rows, _ in stages], max(_LEAST_WARM_UP, week), is_live)
    lessons = Columns.of(Lessons.joined([stages[stage][1].of(grid.names) for stage in lanes.stretch_of]).lessons)
    watch = Watch(judge, len(lanes.everyone))
    watch.ranges = ranges[lanes.everyone % lanes.width]
    for who, history in lanes.histories(grid.within(ranges).values):
        familiar.recall(watch.cases["chart"]["familiar"], who, history)

    found = Screening(np.zeros(grid.values.shape, bool), np.zeros(grid.values.shape, np.uint8))
    for turn in lanes:
        rows = turn.rows.repeat(lanes.width)
        believed, _, flags = watch.step(lanes.everyone, turn.beat, rows, turn.read(grid.values), lessons)
        turn.write(found.is_believed, believed == believed)
        if len(flags):
            flags = lanes.own(turn, flags)
            found.faults[flags["time"], flags["series"]] = flags["note"]
    return found
