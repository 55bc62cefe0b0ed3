"""Reads which class each picture is of, from class folders or from a table."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from fieldglass.errors import InputError
from fieldglass.pictures.files import find_pictures
from fieldglass.tables.rows import Row, columns_of, read_table
from fieldglass_training.catalogue import Catalogue

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_LABEL_COLUMNS = ("diagnosis", "grade", "level", "label", "class")


class Labelled(NamedTuple):
    path: Path
    label: int


def spelling_of(name: str) -> str:
    return re.sub(r"[\W_]+", "_", re.sub(r"[.,]0+$", "", name.strip().casefold()))


def class_named(name: str, spellings: Mapping[str, int], place: object) -> int:
    if spelling_of(name) not in spellings:
        raise InputError(f"{place}: {name!r} is no class that we know; use one of {', '.join(spellings)}")
    return spellings[spelling_of(name)]


def read_labelled(place: Path, spellings: Mapping[str, int]) -> list[Labelled]:
    """`place` is a table, a folder with one table, or a folder with a folder for each class."""
    if not place.is_dir():
        return _from_table(place, spellings)
    inside = sorted(path for path in place.iterdir() if not path.name.startswith((".", "~", "__MACOSX")))
    tables = [path for path in inside if path.suffix.lower() in _TABLE_SUFFIXES]
    if len(tables) > 1:
        raise InputError(f"{place} holds {len(tables)} tables; name the one with the labels")
    if tables:
        return _from_table(tables[0], spellings)
    folders = [path for path in inside if path.is_dir()]
    if not folders:
        raise InputError(f"{place} has no labels; add a table of picture and class, or a folder for each class")
    return [
        Labelled(path, class_named(folder.name, spellings, folder))
        for folder in folders
        for path in find_pictures([folder])
    ]


def _from_table(table: Path, spellings: Mapping[str, int]) -> list[Labelled]:
    named, rows = Catalogue(table.parent).pictures_named, read_table(table).rows
    name_column = _name_column(rows, named, table)
    start = next(index for index, row in enumerate(rows) if named(row.cell(name_column)))
    header = rows[start - 1] if start else Row(0, [])
    label_column = _label_column(header, rows[start], name_column, spellings, table)
    while start and spelling_of(rows[start - 1].cell(label_column)) in spellings:
        start -= 1  # rows whose pictures are missing must be reported, not taken for a title
    labels: dict[Path, int] = {}
    for row in rows[start:]:
        place, paths = f"{table}, line {row.line}", named(row.cell(name_column))
        if len(paths) != 1:
            raise InputError(f"{place}: {len(paths)} pictures are named {row.cell(name_column)!r}; there must be one")
        label = class_named(row.cell(label_column), spellings, place)
        if labels.setdefault(paths[0], label) != label:
            raise InputError(f"{place}: {paths[0].name} has another class further up; keep one")
    return [Labelled(*pair) for pair in labels.items()]


def _name_column(rows: list[Row], named: Callable[[str], list[Path]], table: Path) -> int:
    """The one that names the most pictures: where those are numbered, a grade or a row's number names some too."""
    found = [tuple(path for cell in cells for path in named(cell)) for cells in columns_of(rows, 1)]
    counts = [len(set(pictures)) for pictures in found]
    if not (most := max(counts)):
        raise InputError(f"no row of {table} names a picture in or below its folder; put the table with the pictures")
    if len({pictures for pictures, count in zip(found, counts, strict=True) if count == most}) > 1:
        raise InputError(f"two columns of {table} could name the pictures; remove one, or give full file names")
    return counts.index(most)


def _label_column(header: Row, first: Row, name_column: int, spellings: Mapping[str, int], table: Path) -> int:
    titled = [column for column, title in enumerate(header.cells) if spelling_of(title) in _LABEL_COLUMNS]
    fitting = [column for column, cell in enumerate(first.cells) if spelling_of(cell) in spellings]
    others = [column for column in range(len(first.cells)) if column != name_column]
    candidates = [column for column in titled or fitting or others if column != name_column]
    if len(candidates) != 1:
        raise InputError(f"cannot tell which column of {table} holds the class; name that one alone `label`")
    return candidates[0]
