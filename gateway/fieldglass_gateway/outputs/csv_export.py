"""Stored readings as CSV. They are read in rounds, so memory stays small and a slow taker holds up no clean-up."""

import csv
import io
from collections.abc import Iterator, Sequence

from fieldglass.arrays import Array
from fieldglass.readings.records import Kind, current, described, spelt_times
from fieldglass.tables.writing import as_text
from fieldglass.times import HOUR
from fieldglass_gateway.store import history
from fieldglass_gateway.store.database import Database
from fieldglass_gateway.store.history import Span

_COLUMNS, _DETAILS = ("time", "sensor", "value", "kind"), ("low", "high", "method", "fault")
_READINGS_PER_ROUND, _LINES_PER_PIECE = 200_000, 10_000


def export(
    database: Database,
    only: Sequence[int] | None = None,
    span: tuple[int, int] = history.ALL_TIME,
    details: bool = False,
) -> Iterator[str]:
    """The header, then each sensor in time order."""
    yield ",".join(_COLUMNS + _DETAILS * details) + "\r\n"
    names = dict(database.rows("SELECT id, sensor || '/' || field FROM series"))
    chosen = sorted(names if only is None else only, key=names.__getitem__)
    for spans in _rounds(database, chosen, *span):
        for (series, _, _), readings in zip(spans, _read(database, spans), strict=True):
            for first in range(0, len(readings), _LINES_PER_PIECE):
                yield _lines(names[series], readings[first : first + _LINES_PER_PIECE], details)


def _rounds(database: Database, chosen: Sequence[int], first_us: int, last_us: int) -> Iterator[list[Span]]:
    """By the hourly counts. Only a sensor that would fill a round by itself is cut in time."""
    spans, in_round = list[Span](), 0
    for series in chosen:
        from_us, in_span = first_us, 0
        for hour_us, count in database.rows(
            "SELECT hour_us, count FROM hours WHERE series = ? AND hour_us BETWEEN ? AND ? ORDER BY hour_us",
            series,
            first_us,
            last_us,
        ):
            if in_span >= _READINGS_PER_ROUND:
                yield [*spans, (series, from_us, hour_us - 1)]
                spans, in_round, from_us, in_span = [], 0, hour_us, 0
            in_span += count
        spans.append((series, from_us, last_us))
        if (in_round := in_round + in_span) >= _READINGS_PER_ROUND:
            yield spans
            spans, in_round = [], 0
    yield spans


def _read(database: Database, spans: list[Span]) -> list[Array]:
    """With a margin, since a measurement just outside a span may cover a fill just inside it."""
    with database.read() as reader:
        wider = history.read(reader, [(series, first_us - HOUR, last_us + HOUR) for series, first_us, last_us in spans])
        return [
            readings[slice(*readings["time"].searchsorted((first_us, last_us + 1)))]
            for (_, first_us, last_us), readings in zip(spans, map(current, wider), strict=True)
        ]


def _lines(name: str, readings: Array, details: bool) -> str:
    # Only the name can need quoting, so it alone goes through the slow CSV writer.
    csv.writer(quoted := io.StringIO()).writerow([as_text(name)])
    cell = quoted.getvalue().removesuffix("\r\n")
    columns = spelt_times(readings["time"]), readings["value"].tolist(), (readings["kind"] == Kind.MEASURED).tolist()
    lines = [
        f"{time},{cell},{value!r},{'measured' if is_measured else 'filled'}"
        for time, value, is_measured in zip(*columns, strict=True)
    ]
    if details:
        more = (",".join(str(reading.get(column, "")) for column in _DETAILS) for reading in described(readings))
        lines = list(map(",".join, zip(lines, more, strict=True)))
    return "\r\n".join(lines) + "\r\n"
