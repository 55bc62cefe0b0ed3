"""Numbers in a table, with whichever decimal mark the table as a whole uses."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from fieldglass.arrays import Array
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
_DIGITS_ALIKE = str.maketrans("23456789", "1" * 8)
_SWAP_MARKS = str.maketrans(",.", ".,")


class Numbers:
    """1,234 and 1.234 can each be read two ways. The table's other cells, such as 1,5 or 0.25, settle which."""

    def __init__(self, rows: Sequence[Row], origin: str) -> None:
        self._number = lru_cache(maxsize=1024)(_number)
        text = "\0".join(["\0".join(row.cells) for row in rows])
        # Millions of cells have only a few forms.
        forms = set(text.translate(_DIGITS_ALIKE).split("\0")) if "," in text else ()
        readings = {(_with_point(form) is not None, _with_comma(form) is not None) for form in forms}
        self._has_decimal_point, self.has_decimal_comma = (True, False) in readings, (False, True) in readings
        if not (self.has_decimal_comma or self._has_decimal_point) and any(map(_is_doubtful, forms)):
            for row in rows:
                if cell := next(filter(_is_doubtful, row.cells), None):
                    raise InputError(
                        f"{origin}, line {row.line}: {cell} may have a decimal comma or a thousands separator; "
                        "save numbers with neither"
                    )

    def __call__(self, cell: str) -> float | None:
        return self._number(cell, self.has_decimal_comma and ("," in cell or not self._has_decimal_point))

    def column(self, cells: Sequence[str]) -> Array:
        """NaN for a cell that is no number. The same as calling this on each, and several times as fast."""
        text, values = "".join(cells), list[float | None]()
        if "_" in text or (self.has_decimal_comma and "." in text):  # `float` would misread these
            return np.array(list(map(self, cells)), float)
        for cell in [cell.replace(",", ".") for cell in cells] if self.has_decimal_comma else cells:
            try:
                values.append(float(cell) if cell else math.nan)
            except ValueError:
                values.append(self(cells[len(values)]))
        column = np.array(values, float)
        return np.where(np.isinf(column), np.nan, column)


def _number(cell: str, comma_first: bool) -> float | None:
    first, second = (_with_comma, _with_point) if comma_first else (_with_point, _with_comma)
    value = first(cell)
    return second(cell) if value is None else value


def _is_doubtful(cell: str) -> bool:
    return "," in cell and _with_point(cell) is not None


def _with_point(cell: str) -> float | None:
    if not _PLAIN.fullmatch(cell):
        cell = cell.translate(_SPELLING)
        if not (_PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell)):
            return None
    value = float(cell.replace(",", ""))
    return value if math.isfinite(value) else None


def _with_comma(cell: str) -> float | None:
    return _with_point(cell.translate(_SWAP_MARKS))
