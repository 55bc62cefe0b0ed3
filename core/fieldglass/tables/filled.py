"""A user's table with its gaps filled, and every other cell as it was."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.batch import Plan, fill_grid
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Fault, Kind, Method
from fieldglass.tables.dates import spelt_like
from fieldglass.tables.grids import Placed, grids_of
from fieldglass.tables.rows import Row
from fieldglass.tables.series import BOOKKEEPING, SeriesTable

DETAILS = ("time", "sensor", "kind", "value", "low", "high", "method", "fault")


class Findings(NamedTuple):
    """Records whose series and time are a column and a row of the grid."""

    placed: Placed
    fills: Array
    flags: Array


class FilledTable:
    """With `adds_rows`, a step for which a device has no row at all gets one."""

    def __init__(self, table: SeriesTable, plan: Plan, general_lstm: Runner, adds_rows: bool) -> None:
        self._table, self.findings = table, list[Findings]()
        for placed in grids_of(table, plan.max_gap):
            found = fill_grid(placed.grid, plan, general_lstm)
            is_flag = found["kind"] == Kind.FLAGGED
            fills = found[~is_flag & np.isfinite(found["value"])]
            before = self._row_before(placed, fills)
            is_own = placed.rows[before] == fills["time"]
            # Nothing is added after a device's last row, for it may simply have ended.
            is_within = np.append(placed.first_columns, -1)[before + 1] == placed.first_columns[before]
            self.findings.append(Findings(placed, fills[is_own | (adds_rows & is_within)], found[is_flag]))

    def rows(self) -> Iterator[list[str]]:
        table, width = self._table, len(self._table.header.cells)
        cells = {(index, 0): row.cells + [""] * (width - len(row.cells)) for index, row in enumerate(table.rows)}
        kinds = [column for column, title in enumerate(table.header.cells) if title == "kind" and table.key_columns]
        for placed, fills, _ in self.findings:
            before = self._row_before(placed, fills)
            places = (
                placed.table_rows[before],
                fills["time"] - placed.rows[before],
                fills["series"] - placed.first_columns[before],
            )
            for index, later, column, fill in zip(*(part.tolist() for part in places), fills, strict=True):
                if (index, later) not in cells:
                    cells[index, later] = self._added(table.rows[index], int(placed.grid.times_us[fill["time"]]))
                cells[index, later][table.value_columns[column]] = self._spelt(fill)
                for kind in kinds:
                    cells[index, later][kind] = "filled"
        yield table.header.cells
        yield from (cells[key] for key in sorted(cells, key=lambda key: (table.rows[key[0]].line, key)))

    def details(self) -> Iterator[list[str]]:
        yield list(DETAILS)
        sample = " ".join(map(self._table.rows[0].cell, self._table.time_columns))
        for placed, fills, flags in self.findings:
            for series, row, value, kind, note, below, above, _ in (*fills.tolist(), *flags.tolist()):
                place = [spelt_like(sample, int(placed.grid.times_us[row])), placed.grid.names[series]]
                if kind == Kind.FLAGGED:
                    yield [*place, "flagged", repr(value), "", "", "", Fault(note).label]
                else:
                    figures = (_rounded(figure, below + above) for figure in (value, value - below, value + above))
                    yield [*place, "filled", *figures, Method(note).label, ""]

    def summary(self) -> dict[str, Any]:
        methods = Counter(Method(note).label for found in self.findings for note in found.fills["note"].tolist())
        faults = Counter(Fault(note).label for found in self.findings for note in found.flags["note"].tolist())
        in_own_rows = sum(
            int((placed.rows[self._row_before(placed, fills)] == fills["time"]).sum())
            for placed, fills, _ in self.findings
        )
        return {
            "sensors": sum(len(found.placed.grid.names) for found in self.findings),
            "filled": sum(methods.values()),
            "left_empty": int(np.isnan(self._table.values).sum()) - in_own_rows,
            "filled_by": dict(methods.most_common()),
            "flagged": dict(faults.most_common()),
        }

    def _row_before(self, placed: Placed, fills: Array) -> Array:
        """For each fill, its device's row at that step or else the last one before, as an index into `placed`."""
        width, steps = len(self._table.value_columns), len(placed.grid.values)
        wanted = fills["series"].astype(np.int64) // width * width * steps + fills["time"]
        return np.asarray((placed.first_columns * steps + placed.rows).searchsorted(wanted, "right") - 1)

    def _added(self, before: Row, time_us: int) -> list[str]:
        table = self._table
        cells = [
            before.cell(column) if column in table.key_columns or title.casefold() in BOOKKEEPING else ""
            for column, title in enumerate(table.header.cells)
        ]
        time = spelt_like(" ".join(map(before.cell, table.time_columns)), time_us)
        for column, part in zip(table.time_columns, time.split(" ", len(table.time_columns) - 1), strict=True):
            cells[column] = part
        return cells

    def _spelt(self, fill: Array) -> str:
        text = _rounded(float(fill["value"]), float(fill["below"] + fill["above"]))
        return text.replace(".", ",") if self._table.has_decimal_comma else text


def _rounded(value: float, interval: float) -> str:
    """To a thousandth of its interval, and at least to the unit."""
    decimals = 3 - math.floor(math.log10(interval)) if 0 < interval < math.inf else 15
    return f"{round(value, max(decimals, 0)) + 0.0:.15g}"
