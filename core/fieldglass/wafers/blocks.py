"""Splits a file into its tables of numbers, each with the header and the notes above it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row
from fieldglass.wafers.columns import STATISTIC, Column, Role, named_columns, plain_name, role_of, unnamed_columns

_FAILED_POINT = re.compile(r"nan|#?n/?a|null|none|inf|err(or)?|fail(ed)?|missing|o(v)?l|[-?*x]+|#.*[!?]", re.IGNORECASE)
_WAFER_NOTES = ("wafer id", "wafer", "sample")


@dataclass
class Block:
    notes: list[Row] = field(default_factory=list)
    header: Row | None = None
    body: list[Row] = field(default_factory=list)

    def columns(self, number: Numbers) -> list[Column]:
        if self.header is None:
            return unnamed_columns(self.body, number)
        # An ellipsometer calls every column `Value`, and says further up what each holds.
        kinds = next((row for row in self.notes if plain_name(row.cells[0]) == "result type"), self.header)
        names = [kinds.cell(place) or name if name == "Value" else name for place, name in enumerate(self.header.cells)]
        return named_columns(names)

    @property
    def wafer_name(self) -> str | None:
        named = {plain_name(row.cells[0]): row.cell(1) for row in self.notes}
        return next(filter(None, map(named.get, _WAFER_NOTES)), None)


def split_blocks(rows: list[Row], number: Numbers) -> Iterator[Block]:
    block = Block()
    for row, following in zip(rows, [*rows[1:], None], strict=False):
        if re.fullmatch(STATISTIC, plain_name(row.cells[0])) or row.cells[0].startswith("# "):
            continue
        if _is_data(row, block, number):
            block.body.append(row)
            continue
        if block.body:
            yield block
            block = Block()
        block.notes += [block.header] if block.header else []
        block.header = row if _could_be_header(row, following) else None
        block.notes += [] if block.header else [row]
    if block.body:
        yield block


def _is_data(row: Row, block: Block, number: Numbers) -> bool:
    """Within a table, a row is data even if a word has taken a number's place."""
    first, numbers = row.cells[0], sum(number(cell) is not None for cell in row.cells)
    if len(row.cells) == 1 and not numbers:
        if block.body:
            return len(block.body[-1].cells) == 1 and row.cells != (block.header and block.header.cells)
        return bool(_FAILED_POINT.fullmatch(first))
    if not block.body and _counts_points(row):
        return False
    if number(first) is not None or numbers > 2:
        return True
    has_names = block.header is not None and any(
        role_of(cell) in (Role.WAFER, Role.SITE) for cell in block.header.cells
    )
    is_note = len(row.cells) == 2 and role_of(first) is not Role.VALUE  # such as `SLOT,1`
    return numbers > 0 and (bool(block.body) or has_names) and not is_note


def _counts_points(row: Row) -> bool:
    """As in the header `wafer,1,2,3`."""
    digits = [cell for cell in row.cells if cell.isdecimal()]
    return (
        len(digits) > 4 and digits == [str(int(digits[0]) + step) for step in range(len(digits))] and digits[0] in "01"
    )


def _could_be_header(row: Row, following: Row | None) -> bool:
    """A title is narrower than the table under it."""
    if following is None or (
        plain_name(row.cells[0]) in _WAFER_NOTES and len(row.cells) == 2 and len(following.cells) != 2
    ):
        return False
    return len(row.cells) > 1 or len(following.cells) == 1
