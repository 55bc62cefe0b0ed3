"""Wafer maps from files and messages. docs/wafers.md shows the shapes of table that are understood."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ValidationError

from fieldglass.errors import InputError
from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row, read_table, text_table
from fieldglass.wafers.blocks import Block, split_blocks
from fieldglass.wafers.columns import Column, Role, plain_name
from fieldglass.wafers.maps import STANDARD_POINTS, WaferMap

MAX_POINTS, MAX_MESSAGE_BYTES = 100_000, 1_000_000
_FEWEST_POINTS = 3
_POINT_NAME = re.compile(r"(p|pt|point|site|pos|position|r|rs|v|value|x|t)? ?#? ?\d+")
_MEASUREMENT_NAME = re.compile(r"value|rs(\b.*|\d+)|(sheet )?resist.*|.*thick.*|ohm.*|reading|measurement")
_LABELS = dict.fromkeys(("1", "true", "yes", "uniform", "pass", "good", "ok"), True) | dict.fromkeys(
    ("0", "false", "no", "non uniform", "nonuniform", "not uniform", "fail", "bad"), False
)

Result = WaferMap | InputError
"""One bad wafer does not spoil the others in its file."""


def read_wafers(path: Path) -> list[Result]:
    return _from_rows(read_table(path).rows, str(path), path.name.partition(".")[0])


def read_all(paths: Iterable[Path]) -> Iterator[Result]:
    for path in paths:
        try:
            yield from read_wafers(path)
        except InputError as error:
            yield error


def wafers_in_message(payload: bytes, origin: str) -> list[Result]:
    """A message holds what a file would, or one JSON object."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise InputError(f"{origin}: the message is over {MAX_MESSAGE_BYTES} bytes")
    text = payload.decode("utf-8-sig", errors="replace").strip("\0")
    if not text.lstrip().startswith("{"):
        return _from_rows(text_table(text, origin).rows, origin, "unnamed")
    try:
        given = _JsonMap.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{origin}: {'.'.join(map(str, fault['loc'])) or 'the JSON'}: {fault['msg']}") from None
    if not len(given.x) == len(given.y) in (0, len(given.values)):
        raise InputError(f"{origin}: give as many `x` and `y` as `values`, or none")
    draft = _Draft(str(given.wafer), given.source)
    for site, value in enumerate(given.values):
        position = (repr(given.x[site]), repr(given.y[site])) if given.x else None
        draft.points.append(_Point(f"point {site + 1}", "" if value is None else str(value), position))
    return [draft.finished(Numbers([], origin), origin)]


class _JsonMap(BaseModel):
    wafer: str | int = "unnamed"
    values: list[float | str | None]
    x: list[float] = []
    y: list[float] = []
    source: str = ""


@dataclass(frozen=True)
class _Point:
    name: str
    cell: str
    position: tuple[str, str] | None = None
    site: str = ""


@dataclass
class _Draft:
    name: str
    source: str = ""
    label: str = ""
    points: list[_Point] = field(default_factory=list)

    def finished(self, number: Numbers, origin: str, usual_count: int = 0) -> Result:
        if fault := self._fault(number, usual_count):
            return InputError(f"{origin}, wafer {self.name}: {fault}")
        points = self.points
        if all(point.site.isdecimal() for point in points):
            points = sorted(points, key=lambda point: int(point.site))
        values = np.array([number(point.cell) for point in points])
        positions = np.array([[number(cell) for cell in point.position] for point in points if point.position])
        is_simulated = self.source.lower() == "simulated"
        return WaferMap(
            self.name, values, positions if len(positions) else None, _LABELS.get(plain_name(self.label)), is_simulated
        )

    def _fault(self, number: Numbers, usual_count: int) -> str | None:
        faults = [
            f"{point.name} is `{cell}`, not a number" if cell else f"{point.name} is missing"
            for point in self.points
            for cell in (point.cell, *(point.position or ()))
            if not abs(value if (value := number(cell)) is not None else np.inf) < 1e100
        ]
        sites = Counter(int(point.site) for point in self.points if point.site.isdecimal() and len(point.site) < 7)
        if sites and max(sites) <= 2 * len(self.points):  # otherwise they are names, not a count
            last = max(max(sites), usual_count - 1 + min(*sites, 1))
            faults += [f"site {site} is missing" for site in range(1, last + 1) if site not in sites]
        faults += [f"site {site} occurs {count} times" for site, count in sites.items() if count > 1]
        if faults:
            return f"{', '.join(faults[:5])}{', and more' * (len(faults) > 5)}; measure again, or correct the file"
        if len(self.points) == STANDARD_POINTS - 1 and not (sites or self.points[0].position):
            return f"it is one point short of {STANDARD_POINTS}; add a `site` column to show that none is missing"
        if not _FEWEST_POINTS <= len(self.points) <= MAX_POINTS:
            return f"it has {len(self.points)} points, and a map needs {_FEWEST_POINTS} to {MAX_POINTS}"
        if not sum(number(point.cell) or 0 for point in self.points) > 1e-100:
            return "its mean is not above zero, so it has no non-uniformity; check which column holds the values"
        return None


def _from_rows(rows: list[Row], origin: str, fallback_name: str) -> list[Result]:
    number = Numbers(rows, origin)
    blocks = list(split_blocks(rows, number))
    drafts = [draft for block in blocks for draft in _drafts(block, number, origin, block.wafer_name or fallback_name)]
    if not drafts:
        raise InputError(f"{origin} holds no wafer map; give a column of values, with or without x and y")
    # Where the other wafers agree on a count, one that stops short was cut off.
    [(usual_count, wafers_with_it)] = Counter(len(draft.points) for draft in drafts).most_common(1)
    return [draft.finished(number, origin, usual_count if wafers_with_it > len(drafts) / 2 else 0) for draft in drafts]


def _drafts(block: Block, number: Numbers, origin: str, name: str) -> Iterator[_Draft]:
    columns = block.columns(number)
    if wider := next((row for row in block.body if len(row.cells) > len(columns)), None):
        raise InputError(f"{origin}, line {wider.line} has more cells than the header; name every column")
    places = {column.role: column.place for column in reversed(columns)}
    values = [column for column in columns if column.role is Role.VALUE and _holds_numbers(column, block.body, number)]

    def cell(row: Row, role: Role) -> str:
        return row.cell(places[role]) if role in places else ""

    def draft_for(row: Row, default_name: str) -> _Draft:
        return _Draft(cell(row, Role.WAFER) or default_name, cell(row, Role.SOURCE), cell(row, Role.LABEL))

    if _has_a_wafer_per_row(block, places, values, origin):
        for index, row in enumerate(block.body, 1):
            draft = draft_for(row, name if len(block.body) == 1 else f"{name}-{index}")
            draft.points = [
                _Point(f"point {column.name or site} (line {row.line})", row.cell(column.place))
                for site, column in enumerate(values, 1)
            ]
            yield draft
        return

    # Beside a column named for the measurement, the others are the instrument's own, and not further wafers.
    values = [column for column in values if _MEASUREMENT_NAME.fullmatch(plain_name(column.name))] or values
    if Role.WAFER in places or block.wafer_name or (block.header and len({column.name for column in values}) == 1):
        values = values[:1]
    for index, column in enumerate(values, 1):
        drafts: dict[str, _Draft] = {}
        for row in _with_gaps(block.body, len(columns)):
            draft = draft_for(
                row, next(reversed(drafts), name if len(values) == 1 else column.name or f"{name}-{index}")
            )
            draft, site = drafts.setdefault(draft.name, draft), cell(row, Role.SITE)
            position = (cell(row, Role.X), cell(row, Role.Y)) if Role.X in places and Role.Y in places else None
            draft.points.append(
                _Point(
                    f"site {site or len(draft.points) + 1} (line {row.line})", row.cell(column.place), position, site
                )
            )
        yield from drafts.values()


def _holds_numbers(column: Column, body: Sequence[Row], number: Numbers) -> bool:
    """Or should: an empty `slot3` is a wafer with its points missing, not a column of notes."""
    is_numbered = not column.name or column.name[-1].isdigit()
    return is_numbered or any(number(row.cell(column.place)) is not None for row in body)


def _has_a_wafer_per_row(block: Block, places: dict[Role, int], values: list[Column], origin: str) -> bool:
    if Role.X in places or (Role.SITE in places and block.header) or len(values) < _FEWEST_POINTS:
        return False
    if Role.WAFER in places or Role.LABEL in places or len(block.body) == 1:
        return True
    if block.header:
        return len(values) == STANDARD_POINTS != len(block.body) or all(
            _POINT_NAME.fullmatch(plain_name(column.name)) for column in values
        )
    if (len(values) == STANDARD_POINTS) == (len(block.body) == STANDARD_POINTS):
        raise InputError(
            f"{origin}: each row or each column may be a wafer; add a header with a `wafer` or a `site` column"
        )
    return len(values) == STANDARD_POINTS


def _with_gaps(body: list[Row], width: int) -> list[Row]:
    """In a lone column a missing point is an empty line. It is one, if counting it gives the standard map."""
    lines = range(body[0].line, body[-1].line + 1)
    if width > 1 or len(lines) != STANDARD_POINTS:
        return body
    by_line = {row.line: row for row in body}
    return [by_line.get(line, Row(line, [])) for line in lines]
