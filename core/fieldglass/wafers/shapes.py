"""Which cells of a table are which wafer's points. docs/wafers.md shows the shapes that are understood."""

import re
from collections.abc import Iterator

from fieldglass.errors import InputError
from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row, refuse_wider_rows
from fieldglass.wafers.blocks import Block
from fieldglass.wafers.columns import Column, Role, plain_name
from fieldglass.wafers.drafts import FEWEST_POINTS, Draft, Point
from fieldglass.wafers.maps import STANDARD_POINTS

_SURELY_A_POINT = r"(p|pt|point|site|pos|position) ?#? ?\d+"
_LIKELY_A_POINT = rf"{_SURELY_A_POINT}|(r|rs|v|value|x|t)? ?#? ?\d+"
_PERHAPS_A_POINT = r".*\d|c|ctr|cent(er|re)|mid(dle)?|edge|top|bottom|left|right|flat|notch"
_MEASUREMENT = r"value|rs(\b.*|\d+)|(sheet )?resist.*|.*thick.*|ohm.*|reading|measurement"


class Shape:
    def __init__(self, block: Block, number: Numbers, origin: str) -> None:
        self._block, self._origin, columns = block, origin, block.columns(number)
        refuse_wider_rows(block.body, len(columns), origin)
        self._width = len(columns)
        # Of two columns with one role the first counts, except that `wafer` says more than `id` or `slot`.
        preferred = _named(r"wafer.*", columns) + columns
        self._places = {column.role: column.place for column in reversed(preferred)}
        self._values = [column for column in columns if column.role is Role.VALUE and self._has_numbers(column, number)]
        lot = ""
        lots = {row.line: (lot := self._cell(row, Role.LOT) or lot) for row in block.body}
        self._lots = lots if len(set(lots.values())) > 1 else {}

    def drafts(self, name: str) -> Iterator[Draft]:
        """`name` is for a wafer that the table does not name."""
        if self._has_a_wafer_per_row():
            yield from self._by_row(name)
            return
        columns = self._measurements()
        for index, column in enumerate(columns, 1):
            yield from self._down(column, name if len(columns) == 1 else column.name or f"{name}-{index}")

    def _has_numbers(self, column: Column, number: Numbers) -> bool:
        """Or should: an empty `slot3` is a wafer with its points missing, not a column of notes."""
        is_numbered = not column.name or column.name[-1].isdigit()
        return is_numbered or any(number(row.cell(column.place)) is not None for row in self._block.body)

    def _has_a_wafer_per_row(self) -> bool:
        places, header, width, height = self._places, self._block.header, len(self._values), len(self._block.body)
        if Role.X in places or width < FEWEST_POINTS:
            return False
        if len(_named(_SURELY_A_POINT, self._values)) > width / 2 and height != STANDARD_POINTS:
            return True
        if Role.SITE in places and header:
            return False
        if Role.WAFER in places or Role.LABEL in places or height == 1:
            return True
        if header:
            return width == STANDARD_POINTS != height or _named(_LIKELY_A_POINT, self._values) == self._values
        if (width == STANDARD_POINTS) == (height == STANDARD_POINTS):
            raise InputError(
                f"{self._origin}: each row or each column may be a wafer; add a header with a `wafer` or `site` column"
            )
        return width == STANDARD_POINTS

    def _by_row(self, name: str) -> Iterator[Draft]:
        """Beside columns named as points, others such as `pressure` are notes."""
        body, named = self._block.body, _named(_PERHAPS_A_POINT, self._values)
        columns = named if len(named) > len(self._values) / 2 else self._values
        for index, row in enumerate(body, 1):
            own_name = self._in_lot(row, self._cell(row, Role.WAFER) or (name if len(body) == 1 else f"{name}-{index}"))
            points = [
                Point(f"point {column.name or site} (line {row.line})", (row.cell(column.place),))
                for site, column in enumerate(columns, 1)
            ]
            yield Draft(own_name, self._cell(row, Role.SOURCE), {self._cell(row, Role.LABEL)}, points)

    def _measurements(self) -> list[Column]:
        """Beside a column named for the measurement, the others are the instrument's own, and not further wafers."""
        named = _named(_MEASUREMENT, self._values)
        columns = named or self._values
        names = list(dict.fromkeys(column.name for column in columns))
        if Role.WAFER in self._places and len(names) > 1 and not named:
            raise InputError(f"{self._origin}: {' or '.join(names[:3])} may be the measurement; name that one `value`")
        is_one = Role.WAFER in self._places or self._block.wafer_name or (self._block.header and len(names) == 1)
        return columns[:1] if is_one else columns

    def _down(self, column: Column, name: str) -> Iterator[Draft]:
        """A row that names no wafer is of the one above it."""
        position = [self._places[role] for role in (Role.X, Role.Y) if role in self._places]
        places, drafts = [column.place, *(position if len(position) == 2 else ())], dict[str, Draft]()
        for row in self._rows_with_gaps():
            name, site = self._cell(row, Role.WAFER) or name, self._cell(row, Role.SITE)
            if (own_name := self._in_lot(row, name)) not in drafts:
                drafts[own_name] = Draft(own_name, self._cell(row, Role.SOURCE))
            draft = drafts[own_name]
            draft.labels.add(self._cell(row, Role.LABEL))
            point_name = f"site {site or len(draft.points) + 1} (line {row.line})"
            draft.points.append(Point(point_name, tuple(map(row.cell, places)), site))
        yield from drafts.values()

    def _rows_with_gaps(self) -> list[Row]:
        """In a lone column a missing point is an empty line. It is one, if counting it gives the standard map."""
        body = self._block.body
        lines = range(body[0].line, body[-1].line + 1)
        if self._width > 1 or len(lines) != STANDARD_POINTS:
            return body
        by_line = {row.line: row for row in body}
        return [by_line.get(line, Row(line, [])) for line in lines]

    def _in_lot(self, row: Row, wafer: str) -> str:
        """Where there are several lots, each has its own wafer 1."""
        return f"{self._lots[row.line]}/{wafer}" if self._lots else wafer

    def _cell(self, row: Row, role: Role) -> str:
        return row.cell(self._places[role]) if role in self._places else ""


def _named(pattern: str, columns: list[Column]) -> list[Column]:
    return [column for column in columns if re.fullmatch(pattern, plain_name(column.name))]
