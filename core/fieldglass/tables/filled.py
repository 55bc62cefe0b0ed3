"""A user's table with its gaps filled, and every other cell as it was."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fieldglass.arrays import Array
from fieldglass.filling.batch import Plan, fill_grid
from fieldglass.readings.records import Fault, Kind, Method
from fieldglass.tables.dates import spelt_like
from fieldglass.tables.grids import Placed, grids_of
from fieldglass.tables.series import BOOKKEEPING, SeriesTable

DETAILS = ("time", "sensor", "kind", "value", "low", "high", "method", "fault")


class Findings(NamedTuple):
    """Records whose series and time are a column and a row of the grid."""

    placed: Placed
    fills: Array
    flags: Array
    before: Array
    """For each fill, its device's row at that step or else the last one before, as an index into `placed`."""


class FilledTable:
    """With `adds_rows`, a step for which a device has no row at all gets one."""

    def __init__(self, table: SeriesTable, plan: Plan, adds_rows: bool) -> None:
        self._table, self.findings = table, list[Findings]()
        for placed in grids_of(table, plan.max_gap):
            found = fill_grid(placed.grid, plan)
            is_flag = found["kind"] == Kind.FLAGGED
            fills = found[~is_flag & np.isfinite(found["value"])]
            before = self._row_before(placed, fills)
            is_own = placed.rows[before] == fills["time"]
            # Nothing is added after a device's last row, for it may simply have ended.
            is_within = np.append(placed.first_columns, -1)[before + 1] == placed.first_columns[before]
            kept = is_own | (adds_rows & is_within)
            self.findings.append(Findings(placed, fills[kept], found[is_flag], before[kept]))

    def rows(self) -> Iterator[list[str]]:
        """In the file's own order, with each added row after the one that it follows in time."""
        table, width = self._table, len(self._table.header.cells)
        own = [row.cells + [""] * (width - len(row.cells)) for row in table.rows]
        added: dict[int, dict[int, list[str]]] = defaultdict(dict)
        kinds = [column for column, title in enumerate(table.header.cells) if title == "kind" and table.key_columns]
        for placed, fills, _, before in self.findings:
            parts = (
                placed.table_rows[before],
                fills["time"] - placed.rows[before],
                placed.grid.times_us[fills["time"]],
                fills["series"] - placed.first_columns[before],
                fills["value"],
                fills["below"] + fills["above"],
            )
            for index, later, time_us, column, value, interval in zip(*(part.tolist() for part in parts), strict=True):
                if later and later not in added[index]:
                    added[index][later] = self._added(index, time_us)
                cells, text = added[index][later] if later else own[index], _rounded(value, interval)
                cells[table.value_columns[column]] = text.replace(".", ",") if table.has_decimal_comma else text
                for kind in kinds:
                    cells[kind] = "filled"
        yield table.header.cells
        for index in table.file_order.tolist():
            yield own[index]
            if index in added:
                yield from (cells for _, cells in sorted(added[index].items()))

    def details(self) -> Iterator[list[str]]:
        yield list(DETAILS)
        sample = self._table.time_cells[0]
        for placed, fills, flags, _ in self.findings:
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
            int((placed.rows[before] == fills["time"]).sum()) for placed, fills, _, before in self.findings
        )
        return {
            "sensors": sum(len(found.placed.grid.names) for found in self.findings),
            "filled": sum(methods.values()),
            "left_empty": int(np.isnan(self._table.values).sum()) - in_own_rows,
            "filled_by": dict(methods.most_common()),
            "flagged": dict(faults.most_common()),
        }

    def _row_before(self, placed: Placed, fills: Array) -> Array:
        width, steps = len(self._table.value_columns), len(placed.grid.values)
        wanted = fills["series"].astype(np.int64) // width * width * steps + fills["time"]
        return np.asarray((placed.first_columns * steps + placed.rows).searchsorted(wanted, "right") - 1)

    def _added(self, after: int, time_us: int) -> list[str]:
        table, before = self._table, self._table.rows[after]
        cells = [
            before.cell(column) if column in table.key_columns or title.casefold() in BOOKKEEPING else ""
            for column, title in enumerate(table.header.cells)
        ]
        time = spelt_like(table.time_cells[after], time_us)
        for column, part in zip(table.time_columns, time.split(" ", len(table.time_columns) - 1), strict=True):
            cells[column] = part
        return cells


def _rounded(value: float, interval: float) -> str:
    """To a thousandth of its interval, and at least to the unit."""
    decimals = 3 - math.floor(math.log10(interval)) if 0 < interval < math.inf else 15
    return f"{round(value, max(decimals, 0)) + 0.0:.15g}"
