"""What each column of a wafer table holds, by its name or, with no header, by its numbers."""

import itertools
import re
from enum import Enum
from typing import NamedTuple

from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row

STATISTIC = (
    r"mean|average|avg|median|min(imum)?|max(imum)?|range|total"
    r"|(3 ?)?(% ?)?(std? ?dev|std|sigma)|(non ?)?uniformity ?%?"
)


class Role(Enum):
    """Each value is the pattern of that role's names, without their units."""

    X = r"(site|die|pos|position)? ?x ?(mm|um|pos|position|coord|coordinate)?"
    Y = r"(site|die|pos|position)? ?y ?(mm|um|pos|position|coord|coordinate)?"
    SITE = r"(site|point|pt|position|index|idx|no|nr|number|n|#) ?(#|no|nr|id|number|index)?"
    WAFER = r"(wafer|slot|sample|name|id) ?(#|no|nr|id|number|name)?"
    LABEL = r"label|class|(is )?uniform|verdict|result"
    LOT = r"(lot|batch) ?(#|no|nr|id|number|name)?"
    SOURCE = r"source"
    OTHER = (
        r"gof|goodness of fit|radius|theta|angle|(die )?(row|col|column)|recipe|passes|operator|date|time|timestamp"
        rf"|notes?|comments?|status|units?|temp(erature)?|unnamed \d+|{STATISTIC}"
    )
    VALUE = r".*"


class Column(NamedTuple):
    place: int
    name: str
    role: Role


def plain_name(cell: str) -> str:
    return " ".join(re.sub(r"\(.*?\)|\[.*?\]|[_.:-]", " ", cell.lower()).split())


def role_of(cell: str) -> Role:
    return next(role for role in Role if re.fullmatch(role.value, plain_name(cell)))


def named_columns(names: list[str]) -> list[Column]:
    return [Column(place, cell, role_of(cell) if cell else Role.OTHER) for place, cell in enumerate(names)]


def unnamed_columns(body: list[Row], number: Numbers) -> list[Column]:
    """A leading count from 0 or 1 is the site; then two columns with both signs are x and y."""

    def numbers_in(place: int) -> list[float]:
        return [value for row in body if (value := number(row.cell(place))) is not None]

    width, first = max(len(row.cells) for row in body), numbers_in(0)
    roles = []
    if width > 1 and not first:
        roles = [Role.WAFER]
    elif width > 1 and _is_a_count(first):
        roles = [Role.SITE]
    pair = numbers_in(len(roles)), numbers_in(len(roles) + 1)
    if width > len(roles) + 2 and all(min(values, default=0) < 0 < max(values, default=0) for values in pair):
        roles += [Role.X, Role.Y]
    roles += [Role.VALUE] * (width - len(roles))
    return [Column(place, "", role) for place, role in enumerate(roles)]


def _is_a_count(numbers: list[float]) -> bool:
    """It may skip, and it may start again."""
    if len(set(numbers)) < 3 or numbers[0] not in (0, 1) or any(number % 1 for number in numbers):
        return False
    return all(after > before or after == numbers[0] for before, after in itertools.pairwise(numbers))
