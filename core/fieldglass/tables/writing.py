"""Writes tables that a spreadsheet can open without running anything in them."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fieldglass.durable import replacing
from fieldglass.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_HARMLESS = re.compile(r"[-+][\d.,' ]*([eE][-+]?\d+)?|--")


def as_text(cell: str) -> str:
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) and not _HARMLESS.fullmatch(cell) else cell


def check_csv_name(path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        raise InputError(f"{path} would hold CSV, not a workbook; end its name with .csv")


def write_csv(path: Path, rows: Iterable[Sequence[str]], separator: str = ",") -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    data = text.getvalue().encode()
    with replacing(path) as file:
        file.write(gzip.compress(data, 6, mtime=0) if path.suffix.lower() == ".gz" else data)
