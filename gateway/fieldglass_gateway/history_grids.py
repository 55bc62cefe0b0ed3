"""The gateway's history as grids to learn from, a few sensors at a time."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling import cadence
from fieldglass.filling.clues import LONGEST_AGE
from fieldglass.filling.grid import Grid, lay_out
from fieldglass.learning.teacher import FEWEST_READINGS, Effort
from fieldglass.readings.records import Fault, Kind, current, joined
from fieldglass.times import SECOND
from fieldglass_gateway.store import history
from fieldglass_gateway.store.database import Database

_SERIES_PER_READ = 200


def history_grids(database: Database, effort: Effort) -> Iterator[Grid]:
    """Sensors go together by period and then by name, so that a device's fields can be each other's neighbours."""
    everyone = database.rows("SELECT id, sensor || '/' || field FROM series ORDER BY sensor, field")
    waiting: dict[int, dict[str, Array]] = defaultdict(dict)
    for first in range(0, len(everyone), _SERIES_PER_READ):
        ids, names = zip(*everyone[first : first + _SERIES_PER_READ], strict=True)
        with database.read() as reader:
            latest = list(history.read_latest(reader, ids, effort.rows))
        for name, records in zip(names, map(current, latest), strict=True):
            sound = records[(records["kind"] == Kind.MEASURED) & (records["note"] == Fault.NONE)][-effort.rows :]
            if len(sound) >= FEWEST_READINGS and (period_us := cadence.nominal_of(np.diff(sound["time"]) / SECOND)):
                waiting[period_us][name] = sound
                if len(waiting[period_us]) == effort.largest_group:
                    yield _grid(period_us, waiting.pop(period_us))
    yield from (_grid(period_us, readings) for period_us, readings in waiting.items())


def _grid(period_us: int, readings: dict[str, Array]) -> Grid:
    """By the same beats as the live filler, so that neighbours line up as they will there."""
    records, columns = (
        joined(list(readings.values())),
        np.repeat(np.arange(len(readings)), list(map(len, readings.values()))),
    )
    beats_us = cadence.beat_of(records["time"], period_us)
    return lay_out(
        list(readings),
        period_us,
        LONGEST_AGE,
        beats_us // period_us,
        beats_us,
        columns[:, None],
        records["value"][:, None],
    )[0]
