"""Lays a table's readings on grids, one for each period at which its devices report."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import cadence
from fieldglass.filling.grid import Grid, lay_out
from fieldglass.tables.series import SeriesTable
from fieldglass.times import SECOND

_MOST_STEPS_PER_ROW, _FEW_STEPS = 10, 20_000


class Placed(NamedTuple):
    grid: Grid
    table_rows: Array
    rows: Array
    """Of the grid, for each of `table_rows`."""
    first_columns: Array
    """Of the grid, for each of `table_rows`. The row's other values follow it."""


def grids_of(table: SeriesTable, longest_hole: int) -> list[Placed]:
    names, device_of_rows = table.devices()
    order = np.argsort(device_of_rows, kind="stable")
    by_period = defaultdict(list)
    for device, rows in enumerate(np.split(order, np.flatnonzero(np.diff(device_of_rows[order])) + 1)):
        period_us = _period_us(table.times_us[rows], longest_hole)
        by_period[int(cadence.nominal_us(np.array([period_us / SECOND]))[0])].append((device, rows, period_us))

    placed, width = [], len(table.value_columns)
    for nominal_us, members in by_period.items():
        devices, rows_of_each, periods_us = zip(*members, strict=True)
        rows = np.concatenate(rows_of_each)
        slots = np.concatenate(
            [_slots(table.times_us[own], period) for own, period in zip(rows_of_each, periods_us, strict=True)]
        )
        first_columns = np.repeat(np.arange(len(devices)) * width, list(map(len, rows_of_each)))
        columns = first_columns[:, None] + np.arange(width)
        grid_names = [name for device in devices for name in names[device]]
        if len(devices) > 1:
            slots = _side_by_side(slots, table.times_us[rows], first_columns, float(np.median(periods_us)))
        grid, grid_rows = lay_out(
            grid_names, nominal_us, longest_hole, slots, table.times_us[rows], columns, table.values[rows]
        )
        placed.append(Placed(grid, rows, grid_rows, first_columns))
    return placed


def _period_us(times_us: Array, longest_hole: int) -> int:
    """The usual interval; but rows that come in bursts would then be lost among empty steps, and get their mean."""
    intervals = np.diff(np.unique(times_us))
    usual_us = int(np.quantile(intervals, 0.4, method="lower")) if len(intervals) else SECOND
    steps = np.minimum(intervals / usual_us, longest_hole).sum()
    return usual_us if steps < _MOST_STEPS_PER_ROW * len(times_us) + _FEW_STEPS else int(intervals.mean())


def _slots(times_us: Array, period_us: int) -> Array:
    """Counted from one row to the next, so that neither jitter nor a drifting clock makes a gap."""
    beats = np.diff(times_us, prepend=times_us[0]) / period_us
    return np.asarray(np.maximum(np.rint(beats), 1).astype(np.int64).cumsum())


def _side_by_side(slots: Array, times_us: Array, devices: Array, period_us: float) -> Array:
    """Moves each device's slots, as a whole, to where its times lie among the others'."""
    device = np.unique(devices, return_inverse=True)[1]
    offsets = np.bincount(device, (times_us - times_us.min()) / period_us - slots) / np.bincount(device)
    return np.asarray(slots + np.rint(offsets - offsets[0]).astype(np.int64)[device])
