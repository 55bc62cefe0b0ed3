"""A wide table of readings: the time, then a column for each sensor."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.tables.dates import looks_like_time, read_times
from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row, read_rows

_CLOCK = re.compile(r"\d\d?([:.])\d\d\1\d\d(\.\d+)?( ?[AaPp][Mm])?|\d\d?:\d\d( ?[AaPp][Mm])?")
_MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_LONGEST_PREAMBLE = 100


@dataclass(frozen=True)
class SeriesTable:
    names: list[str]
    times_us: Array
    values: Array
    """(time, sensor), in time order, with NaN for a missing reading."""


def read_series(path: Path) -> SeriesTable:
    rows = read_rows(path)
    start, time_column = _find_start(rows, path)
    header, body = rows[start - 1], [row for row in rows[start:] if not row.cells[0].startswith("#")]
    time_columns = [time_column, time_column + 1] if _CLOCK.fullmatch(body[0].cell(time_column + 1)) else [time_column]
    cells = [" ".join(map(row.cell, time_columns)) for row in body]
    times = np.array(read_times(cells, [row.line for row in body], str(path)))

    if wider := next((row for row in body if len(row.cells) > len(header.cells)), None):
        raise InputError(f"{path}, line {wider.line} has more cells than the header; name every column")
    number = Numbers(body, str(path))
    columns = {}
    for column, name in enumerate(header.cells):
        if (
            name
            and column not in time_columns
            and (values := _read_column(body, column, name, number, path)) is not None
        ):
            if name in columns:
                raise InputError(f"{path} has two columns named {name}; rename one")
            columns[name] = values
    if not columns:
        raise InputError(f"{path} has no column of numbers; put the time first, then a column for each sensor")
    order = np.argsort(times, kind="stable")
    return SeriesTable(list(columns), times[order], np.column_stack(list(columns.values()))[order])


def _find_start(rows: list[Row], path: Path) -> tuple[int, int]:
    """The first of the rows that hold a time, and the column of that time. Titles may lie above the header."""
    for index, row in enumerate(rows[:_LONGEST_PREAMBLE]):
        column = next((column for column, cell in enumerate(row.cells[:3]) if looks_like_time(cell)), None)
        following = rows[index + 1] if index + 1 < len(rows) else row
        if column is not None and index and len(rows[index - 1].cells) > 1 and looks_like_time(following.cell(column)):
            if looks_like_time(rows[index - 1].cell(column)):
                break
            return index, column
    raise InputError(f"{path} has no header above a column of times; start with a row like time,temperature,humidity")


def _read_column(body: list[Row], column: int, name: str, number: Numbers, path: Path) -> Array | None:
    """None for a column of notes."""
    values = np.array([number(row.cell(column)) for row in body], float)
    words = [
        body[index] for index in np.flatnonzero(np.isnan(values)) if body[index].cell(column).lower() not in _MISSING
    ]
    if np.isnan(values).all():
        return None
    if words:
        raise InputError(
            f"{path}, line {words[0].line}: `{words[0].cell(column)}` under {name} is not a number; "
            "correct it or leave it empty"
        )
    return values
