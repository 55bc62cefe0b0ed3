"""Writes tables that a spreadsheet can open without running anything in them."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fieldglass.durable import replacing
from fieldglass.errors import InputError

_HARMLESS = r"[-+][\d.,' ]*(?:[eE][-+]?\d+)?|--"
_could_be_formula = re.compile(rf"(?=[-+=@\t\r])(?!(?:{_HARMLESS})\Z)").match


def as_text(cell: str) -> str:
    return f"'{cell}" if _could_be_formula(cell) else cell


def check_csv_name(path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        raise InputError(f"{path} would hold CSV, not a workbook; end its name with .csv")


def csv_bytes(rows: Iterable[Sequence[str]], separator: str = ",") -> bytes:
    text = io.StringIO()
    safe = (map(as_text, row) if any(map(_could_be_formula, row)) else row for row in rows)
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(safe)
    return text.getvalue().encode(errors="backslashreplace")  # a file's name may not be UTF-8


def write_csv(path: Path, rows: Iterable[Sequence[str]], separator: str = ",") -> None:
    write_pieces(path, [csv_bytes(rows, separator)])


def write_pieces(path: Path, pieces: Iterable[bytes]) -> None:
    """Gzipped, if the name says so."""
    with replacing(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped:
                zipped.writelines(pieces)
        else:
            file.writelines(pieces)


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """A row for each, under the keys that they share."""
    write_csv(path, [list(records[0]), *([str(record[key]) for key in records[0]] for record in records)])
