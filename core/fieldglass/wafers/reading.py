"""Wafer maps from files and messages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fieldglass.errors import InputError
from fieldglass.tables.numbers import Numbers
from fieldglass.tables.rows import Row, read_table, text_table
from fieldglass.wafers.blocks import split_blocks
from fieldglass.wafers.drafts import Draft, Point
from fieldglass.wafers.maps import WaferMap
from fieldglass.wafers.shapes import Shape

MAX_MESSAGE_BYTES = 1_000_000

Result = WaferMap | InputError
"""One bad wafer does not spoil the others in its file."""


def read_wafers(path: Path) -> list[Result]:
    return _from_rows(read_table(path).rows, str(path), Path(path.name.removesuffix(".gz")).stem)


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
    draft = Draft(str(given.wafer), given.source)
    for site, value in enumerate(given.values):
        position = (repr(given.x[site]), repr(given.y[site])) if given.x else ()
        draft.points.append(Point(f"point {site + 1}", ("" if value is None else str(value), *position)))
    return [draft.finished(Numbers([], origin), origin)]


class _JsonMap(BaseModel):
    wafer: str | int = "unnamed"
    values: list[float | str | None]
    x: list[float] = []
    y: list[float] = []
    source: str = ""


def _from_rows(rows: list[Row], origin: str, fallback_name: str) -> list[Result]:
    number = Numbers(rows, origin)
    drafts = [
        draft
        for block in split_blocks(rows, number)
        for draft in Shape(block, number, origin).drafts(block.wafer_name or fallback_name)
    ]
    if not drafts:
        raise InputError(f"{origin} holds no wafer map; give a column of values, with or without x and y")
    # Where the other wafers agree on a count, one that stops short was cut off.
    [(usual_count, wafers_with_it)] = Counter(len(draft.points) for draft in drafts).most_common(1)
    is_agreed = wafers_with_it > max(len(drafts) / 2, 1)
    return [draft.finished(number, origin, usual_count if is_agreed else 0) for draft in drafts]
