"""Makes each line from a serial device stand alone, by giving CSV values their column names."""

import csv
import json
import re
from collections.abc import Sequence

from fieldglass.readings.values import number_of

_NAMED_VALUES = re.compile(r"^\s*[{\[]|[^\W\d]\w* ?[=:] ?[-+.\d]")
_TIME_OF_DAY = re.compile(r"T\d\d:")


class SerialText:
    def __init__(self, columns: Sequence[str] = ()) -> None:
        self._configured, self._header = list(columns), list[str]()

    def payload_of(self, line: bytes) -> bytes | None:
        """None for a header."""
        text = line.decode(errors="replace").strip()
        if _NAMED_VALUES.search(_TIME_OF_DAY.sub("", text)) or "\0" in text:
            return line
        separator = next((mark for mark in ";\t," if mark in text), " ")
        cells = [
            cell.strip().replace(",", ".")
            for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
        ]
        numbers = sum(number_of(cell) is not None for cell in cells)
        if not numbers and separator != " " and not any(cell.lower() in ("", "nan") for cell in cells):
            self._header = cells
            return None
        if (names := self._configured or self._header) and len(names) == len(cells):
            return json.dumps(dict(zip(names, cells, strict=True))).encode()
        if self._configured or len(cells) < 2 or (separator == " " and numbers < len(cells)):
            return line
        return json.dumps({f"column_{place}": cell for place, cell in enumerate(cells, 1)}).encode()
