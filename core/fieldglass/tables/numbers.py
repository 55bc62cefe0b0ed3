"""Numbers in a table, with whichever decimal mark the table as a whole uses."""

import math
import re
from collections.abc import Sequence

from fieldglass.errors import InputError
from fieldglass.readings.values import NUMBER
from fieldglass.tables.rows import Row

_PLAIN = re.compile(NUMBER)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_SPELLING = str.maketrans(
    {
        "\N{MINUS SIGN}": "-",
        " ": ",",
        "\N{NO-BREAK SPACE}": ",",
        "\N{NARROW NO-BREAK SPACE}": ",",
        "'": ",",
        "\N{RIGHT SINGLE QUOTATION MARK}": ",",
    }
)
_SWAP_MARKS = str.maketrans(",.", ".,")


class Numbers:
    def __init__(self, rows: Sequence[Row], origin: str) -> None:
        self._has_decimal_comma = _has_decimal_comma(rows, origin)

    def __call__(self, cell: str) -> float | None:
        first, second = (_with_comma, _with_point) if self._has_decimal_comma else (_with_point, _with_comma)
        value = first(cell)
        return second(cell) if value is None else value


def _with_point(cell: str) -> float | None:
    if not _PLAIN.fullmatch(cell):
        cell = cell.translate(_SPELLING)
        if not (_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell)):
            return None
    value = float(cell.replace(",", ""))
    return value if math.isfinite(value) else None


def _with_comma(cell: str) -> float | None:
    return _with_point(cell.translate(_SWAP_MARKS))


def _has_decimal_comma(rows: Sequence[Row], origin: str) -> bool:
    """The first cell that can be read only one way settles it. 1,234 can be read both ways."""
    doubtful = None
    for row in rows:
        for cell in row.cells:
            point, comma = _with_point(cell), _with_comma(cell)
            if (point is None) != (comma is None):
                return point is None
            if point != comma and "," in cell:
                doubtful = doubtful or f"{origin}, line {row.line}: {cell}"
    if doubtful:
        raise InputError(f"{doubtful} may have a decimal comma or a thousands separator; save the numbers with neither")
    return False
