"""The cells of a CSV or XLSX file, as text."""

import csv
import gzip
import io
import itertools
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from fieldglass.errors import InputError

MAX_TEXT_BYTES = 500_000_000
_SEPARATORS = "\t;|,"  # of two that split equally well, the comma is more likely a decimal mark
_LINES_SNIFFED = 200
_UNIT = re.compile(
    r"-?|\(\D.*\)|\[\D.*\]|[%°Å].{0,3}|[nuµmck]?(m|g|s|V|W|Pa|ohms?|Ω)(/\w{1,3})?|hPa|pp[mb]|units?", re.IGNORECASE
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    rows: list[Row]
    separator: str


def read_table(path: Path) -> Table:
    """Without empty rows, a row of units, empty cells at the ends of rows, or spaces around cells."""
    try:
        if path.suffix.lower() == ".xlsx":
            return Table(_workbook_rows(path), ",")
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = b"".join(itertools.islice(iter(lambda: file.read(1_000_000), b""), MAX_TEXT_BYTES // 1_000_000 + 1))
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over {MAX_TEXT_BYTES // 10**6} MB; split it")
        return text_table(data.decode("utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8, or as XLSX") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path} ({getattr(error, 'strerror', None) or error}); check the file") from None


def text_table(text: str, origin: str) -> Table:
    lines = io.StringIO(text, newline=None).readlines()
    sample = [line for line in lines[:_LINES_SNIFFED] if any(character.isdigit() for character in line)]
    try:
        separator = max(_SEPARATORS, key=lambda mark: _lines_split_alike(sample, mark))
        if (
            not _lines_split_alike(sample, separator)
            and _lines_split_alike([line.strip() for line in sample], " ") > len(sample) / 2
        ):
            separator, lines = " ", [line.lstrip(" ") for line in lines]
        if separator == "," and _is_one_column_with_decimal_commas(lines[:_LINES_SNIFFED]):
            separator = ";"
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return Table(_tidied((reader.line_num, cells) for cells in reader), separator)
    except csv.Error as error:
        raise InputError(f"{origin} is not a readable table ({error}); save it as CSV UTF-8") from None


def columns_of(rows: Sequence[Row], width: int) -> list[Sequence[str]]:
    columns: list[Sequence[str]] = list(itertools.zip_longest(*(row.cells for row in rows), fillvalue=""))
    return columns + [[""] * len(rows)] * (width - len(columns))


def refuse_wider_rows(rows: Iterable[Row], width: int, origin: str) -> None:
    if wider := next((row for row in rows if len(row.cells) > width), None):
        raise InputError(f"{origin}, line {wider.line} has more cells than the header; name every column")


def _lines_split_alike(lines: list[str], separator: str) -> int:
    widths = Counter(
        len(cells) for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True) if len(cells) > 1
    )
    return max(widths.values(), default=0)


def _is_one_column_with_decimal_commas(lines: list[str]) -> bool:
    """As opposed to two columns of whole numbers, which have a header of two names or a first column that counts."""
    pairs = [re.fullmatch(r"(\d{1,30}),\d+", line.strip()) for line in lines if "," in line]
    firsts = [int(pair[1]) for pair in pairs if pair]
    return len(firsts) == len(pairs) > 0 and not (firsts[0] <= 1 and firsts == sorted(set(firsts)))


def _workbook_rows(path: Path) -> list[Row]:
    """Of all its sheets, one after another."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_TEXT_BYTES // 10**6} MB; split it")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            rows = []
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                rows += [
                    (line, ["" if value is None else str(value) for value in values])
                    for line, values in enumerate(sheet.values, 1)
                ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError):
        raise InputError(f"{path} is not a readable XLSX workbook; save it again") from None
    return _tidied(rows)


def _tidied(numbered: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows: list[Row] = []
    for line, raw in numbered:
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (rows and _gives_units(cells, rows[-1].cells)):
            rows.append(Row(line, cells))
    return rows


def _gives_units(cells: list[str], above: list[str]) -> bool:
    """A second header row, such as `-, (mm), °C`."""
    return (
        len(cells) > 1
        and all(map(_UNIT.fullmatch, cells))
        and not any(cell.lstrip("-")[:1].isdigit() for cell in above)
    )
