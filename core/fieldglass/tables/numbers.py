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
    """1,234 and 1.234 can each be read two ways. The table's other cells, such as 1,5 or 0.25, settle which."""

    def __init__(self, rows: Sequence[Row], origin: str) -> None:
        self.has_decimal_comma = self._has_decimal_point = False
        if not any("," in cell for row in rows for cell in row.cells):
            return
        doubtful, met = None, set[str]()
        for row in rows:
            for cell in (cell for cell in row.cells if cell not in met):
                met.add(cell)
                point, comma = _with_point(cell), _with_comma(cell)
                self._has_decimal_point |= comma is None and point is not None
                self.has_decimal_comma |= point is None and comma is not None
                if "," in cell and point is not None:
                    doubtful = doubtful or f"{origin}, line {row.line}: {cell}"
        if doubtful and not (self.has_decimal_comma or self._has_decimal_point):
            raise InputError(f"{doubtful} may have a decimal comma or a thousands separator; save numbers with neither")

    def __call__(self, cell: str) -> float | None:
        comma_first = self.has_decimal_comma and ("," in cell or not self._has_decimal_point)
        first, second = (_with_comma, _with_point) if comma_first else (_with_point, _with_comma)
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
