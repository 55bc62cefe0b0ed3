"""What counts as a number, and what counts as a time, in a sensor's message."""

import re
from datetime import datetime
from typing import TypeAlias

from pydantic import TypeAdapter

from fieldglass.times import SECOND, to_us

Reading: TypeAlias = tuple[str, str, float, int | None]
"""Sensor, field, value, and the time if the message states one. A plain tuple, as intake makes millions."""

MAX_NAME_LENGTH = 512
NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_QUANTITY = re.compile(
    rf"\s*({NUMBER})(?:\s?[%°µ][^\d\s]{{0,5}}|\s[A-Za-z][A-Za-z/²³]{{0,5}}3?|[CFVAW]|[hk]Pa|[cm]m|pp[mb])?\s*"
)
_SWITCH_STATES = {"on": 1.0, "off": 0.0, "true": 1.0, "false": 0.0, "open": 1.0, "closed": 0.0}
_DATETIME = TypeAdapter(datetime)


def number_of(value: object) -> float | None:
    """None for null, NaN, infinity and words: none of them is zero."""
    if isinstance(value, str):
        if match := _QUANTITY.fullmatch(value) if len(value) < 64 else None:
            return number_of(float(match[1]))
        return _SWITCH_STATES.get(value.strip().lower())
    if isinstance(value, int | float) and -1e300 < value < 1e300:
        return float(value)
    return None


def time_of(value: object) -> int | None:
    """Microseconds, from a date with its zone or an epoch count in any unit. A date with no zone is never guessed."""
    if isinstance(value, str):
        if (count := number_of(value)) is not None:
            return time_of(int(value) if value.isdigit() else count)
        try:
            moment = _DATETIME.validate_python(value)
        except ValueError:
            return None
        return to_us(moment) if moment.tzinfo else None
    if not isinstance(value, int | float) or not 0 < value < 1e19:
        return None
    if value < 1e11:
        return round(value * SECOND)
    return round(value * 1000) if value < 1e14 else round(value) if value < 1e17 else int(value) // 1000
