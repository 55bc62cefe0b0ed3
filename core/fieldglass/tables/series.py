"""A table of readings: wide, with a column for each sensor, or long, with columns that name each row's sensor."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.tables.dates import looks_like_time, read_times
from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row, columns_of, read_table, refuse_wider_rows
from fieldglass.times import SECOND

BOOKKEEPING = {"result", "table", "_start", "_stop", "kind"}
"""Columns of InfluxDB's exports, and of ours."""

_CLOCK = re.compile(r"\d\d?([:.])\d\d\1\d\d(\.\d+)?( ?[AaPp][Mm])?|\d\d?:\d\d( ?[AaPp][Mm])?")
_DAY_NUMBER = re.compile(r"\d{5}([.,]\d+)?")
_MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_TIME_TITLES, _STEP_TITLES = ("_time", "time", "timestamp"), ("reading", "step", "sample", "index")
_NAMING_TITLE = re.compile(
    r"_?(name|tags|field|measurement|topic|site|variable|parameter|metric|series|id)"
    r"|(sensor|device|node|mote|station|entity|channel)([ _-]?(id|name))?"
)
_VALUE_TITLES = ("value", "_value")
_LONGEST_PREAMBLE = 100


@dataclass(frozen=True)
class SeriesTable:
    header: Row
    rows: list[Row]
    """In time order, as are the arrays."""
    file_order: Array
    """Indexes `rows` as the file had them."""
    separator: str
    has_decimal_comma: bool
    time_columns: list[int]
    time_cells: list[str]
    """Each row's time as it was written, with a date and a clock column joined by a space."""
    times_us: Array
    key_columns: list[int]
    """Those that say which device a row is from. A wide table has none."""
    value_columns: list[int]
    values: Array
    """(row, value column), with NaN for a missing reading."""

    @property
    def names(self) -> list[str]:
        return [self.header.cells[column] for column in self.value_columns]

    def time_named(self, text: str) -> int:
        """A time as ISO 8601, or spelt exactly as one of the table's own."""
        if text in self.time_cells:
            return int(self.times_us[self.time_cells.index(text)])
        try:
            return int(_read_times([text], [0], "")[0])
        except InputError:
            raise InputError(f"`{text}` is not a time, or is ambiguous; write it like 2026-12-30T12:00:00Z") from None

    def devices(self) -> tuple[list[list[str]], Array]:
        """The names of each device's sensors, and the device of each row."""
        keys = [tuple(map(row.cell, self.key_columns)) for row in self.rows]
        alike = {key: unicodedata.normalize("NFKC", "\0".join(key)).casefold() for key in dict.fromkeys(keys)}
        if len(set(alike.values())) < len(alike):  # two spellings are one device, unless they report at one time
            first, reports = (
                {form: key for key, form in reversed(alike.items())},
                set(zip(keys, self.times_us, strict=True)),
            )
            if len({(alike[key], time_us) for key, time_us in reports}) == len(reports):
                keys = [first[alike[key]] for key in keys]
        numbers: dict[tuple[str, ...], int] = {}
        of_rows = [numbers.setdefault(key, len(numbers)) for key in keys]
        fields = [[] if self.key_columns and name.casefold() in _VALUE_TITLES else [name] for name in self.names]
        return [["/".join([*key, *field]) for field in fields] for key in numbers], np.array(of_rows)


def read_series(path: Path, missing: Sequence[str] = ()) -> SeriesTable:
    """`missing` are further marks of a missing reading, such as -200."""
    rows, separator = read_table(path)
    start, time_column = _find_start(rows, path)
    header = rows[start - 1]
    body = [row for row in rows[start:] if not row.cells[0].startswith("#") and row.cells != header.cells]
    refuse_wider_rows(body, len(header.cells), str(path))
    time_columns = [time_column, time_column + 1] if _CLOCK.fullmatch(body[0].cell(time_column + 1)) else [time_column]
    cells, lines = columns_of(body, len(header.cells)), [row.line for row in body]
    time_cells = list(map(" ".join, zip(*(cells[column] for column in time_columns), strict=True)))
    times = _read_times(time_cells, lines, str(path))

    titles = {column: name for column, name in enumerate(header.cells) if name and column not in time_columns}
    has_value_title = any(name.casefold() in _VALUE_TITLES for name in titles.values())
    titles = {c: name for c, name in titles.items() if not (has_value_title and name.casefold() in BOOKKEEPING)}
    is_long, numbers = has_value_title or len(np.unique(times)) < 0.75 * len(times), Numbers(body, str(path))
    columns, keys = dict[int, Array](), []
    for column, name in titles.items():
        is_naming = bool(_NAMING_TITLE.fullmatch(name.casefold()))
        if not (is_naming and is_long) and not np.isnan(values := numbers.column(cells[column])).all():
            if (stray := _first_stray(cells[column], values, missing)) is not None:
                place = f"{path}, line {lines[stray]}: `{cells[column][stray]}` under {name}"
                raise InputError(f"{place} is not a number; correct it or leave it empty")
            if name in (titles[other] for other in columns):
                raise InputError(f"{path} has two columns named {name}; rename one")
            columns[column] = values
        elif (is_naming or (is_long and all(cells[column]))) and (has_value_title or len(set(cells[column])) > 1):
            keys.append(column)
    if not columns:
        raise InputError(f"{path} has no column of numbers; put the time first, then a column for each sensor")
    order = np.argsort(times, kind="stable").tolist()
    values = np.column_stack(list(columns.values()))[order]
    values[np.isin(values, numbers.column(missing))] = np.nan
    return SeriesTable(
        header=header,
        rows=[body[index] for index in order],
        file_order=np.argsort(order),
        separator=separator,
        has_decimal_comma=numbers.has_decimal_comma,
        time_columns=time_columns,
        time_cells=[time_cells[index] for index in order],
        times_us=times[order],
        key_columns=keys,
        value_columns=list(columns),
        values=values,
    )


def _first_stray(cells: Sequence[str], values: Array, missing: Sequence[str]) -> int | None:
    """The first row that holds neither a number nor a mark for a missing one."""
    marks = _MISSING | {mark.casefold() for mark in missing}
    return next((row for row in np.flatnonzero(np.isnan(values)).tolist() if cells[row].casefold() not in marks), None)


def _find_start(rows: list[Row], path: Path) -> tuple[int, int]:
    """The first of the rows that hold a time, and the column of that time. Titles may lie above the header."""
    for index, row in enumerate(rows[1:_LONGEST_PREAMBLE], 1):
        above, following = rows[index - 1], rows[index + 1] if index + 1 < len(rows) else row
        titled = [column for column, title in enumerate(above.cells) if title.casefold() in _TIME_TITLES]
        column = next((column for column in (*titled, 0, 1, 2) if looks_like_time(row.cell(column))), None)
        if column is not None and len(above.cells) > 1 and looks_like_time(following.cell(column)):
            if looks_like_time(above.cell(column)):
                break
            return index, column
        if column is None and above.cells[0].casefold() in _STEP_TITLES and _is_step(row.cells[0]):
            return index, 0
        if column is None and titled and _DAY_NUMBER.fullmatch(row.cell(titled[0])):
            place = f"{path}, line {row.line}: `{row.cell(titled[0])}`"
            raise InputError(f"{place} looks like a spreadsheet's day number; format that column as dates")
    raise InputError(f"{path} has no header above a column of times; start with a row like time,temperature,humidity")


def _is_step(cell: str) -> bool:
    return cell.isascii() and cell.isdecimal() and len(cell) < 9


def _read_times(cells: list[str], lines: list[int], origin: str) -> Array:
    """Numbered steps are taken as seconds."""
    if all(map(_is_step, cells)):
        return np.asarray(np.array(cells, np.int64) * SECOND)
    return np.array(read_times(cells, lines, origin))
