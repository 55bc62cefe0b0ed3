"""A column of times, in whichever spelling the column as a whole uses."""

import math
import re
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import lru_cache

from dateutil import parser

from fieldglass.errors import InputError
from fieldglass.readings.values import time_of
from fieldglass.times import SECOND, rfc3339, to_us

_DAY_AND_MONTH = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d(\d\d)?\b")
_DOTTED_CLOCK = re.compile(r"(?<= )(\d\d?)\.(\d\d)(?:\.(\d\d))?$")
_ZONE = re.compile(r"(Z|UTC|:\d\d(\.\d+)? ?[-+]\d\d(:?\d\d)?)$")
_EPOCH_COUNT = re.compile(r"\d{9,19}(\.\d+)?")
_NUMERIC_DATE = rf"{_DAY_AND_MONTH.pattern}|\d{{4}}[-/.]\d\d?[-/.]\d\d?"
_DATE_AND_CLOCK = re.compile(rf"(?P<date>{_NUMERIC_DATE})[ T](?P<clock>\d[-+:.\d ]*([AaPp][Mm]|Z)?)")
_DATE = re.compile(rf"{_NUMERIC_DATE}|\d{{8}}[T ]|(?=.*\d.*\d\d).*\b[A-Za-z]{{3,9}}\.?[-, ]+\d")


def looks_like_time(cell: str) -> bool:
    try:
        return bool(_EPOCH_COUNT.fullmatch(cell) or (_DATE.match(cell) and _microseconds(cell, False)))
    except (ValueError, ArithmeticError):
        return False


def read_times(cells: Sequence[str], lines: Sequence[int], origin: str) -> list[int]:
    """Microseconds since 1970. A time with no zone keeps its digits, as if it were UTC."""
    times = dict.fromkeys(cells, 0)
    pairs = {(int(match[1]), int(match[2])) for match in map(_DAY_AND_MONTH.match, times) if match}
    day_first = any(first > 12 for first, _ in pairs) or (bool(pairs) and "." in cells[0][:3])
    if not day_first and any(first != second for first, second in pairs) and all(second <= 12 for _, second in pairs):
        raise InputError(
            f"{origin}, line {lines[0]}: in {cells[0]} the day or the month may come first; write dates as 2026-12-30"
        )
    for cell in times:
        try:
            times[cell] = _microseconds(cell, day_first)
        except (ValueError, ArithmeticError):
            place = f"{origin}, line {lines[cells.index(cell)]}"
            raise InputError(f"{place}: `{cell}` is not a time; write it like 2026-12-30T12:00:00Z") from None
    return [times[cell] for cell in cells]


def spelt_like(sample: str, time_us: int) -> str:
    """As a step or an epoch count if `sample` is one. Otherwise as ISO 8601, with a zone only if `sample` has one."""
    if _EPOCH_COUNT.fullmatch(sample):
        per_second = 1000 ** round(math.log(float(sample) * SECOND / max(time_of(sample) or 0, 1), 1000))
        return str(time_us * per_second // SECOND) if sample.isdecimal() else f"{time_us * per_second / SECOND:.6f}"
    if sample.isdecimal():
        return str(time_us // SECOND)
    time = rfc3339(time_us) if _ZONE.search(sample) else rfc3339(time_us).removesuffix("Z")
    return time.replace("T", " ") if " " in sample else time


def _microseconds(cell: str, day_first: bool) -> int:
    if _EPOCH_COUNT.fullmatch(cell):
        return time_of(cell) or 0
    try:
        return _as_us(datetime.fromisoformat(cell))
    except ValueError:
        if not _DATE.match(cell):  # dateutil would take `7` for a day of this month
            raise
    if parts := _DATE_AND_CLOCK.fullmatch(cell):  # dateutil is slow, and a table has few dates and few times of day
        return _parsed(parts["date"], day_first) + _parsed(f"1970-01-01 {parts['clock']}", False)
    return _parsed(cell, day_first)


@lru_cache(maxsize=4096)
def _parsed(text: str, day_first: bool) -> int:
    with_colons = _DOTTED_CLOCK.sub(lambda clock: ":".join(filter(None, clock.groups())), text)
    return _as_us(parser.parse(with_colons, dayfirst=day_first and bool(_DAY_AND_MONTH.match(text))))


def _as_us(moment: datetime) -> int:
    return to_us(moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc))
