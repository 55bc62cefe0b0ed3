"""Stored readings as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

from fieldglass.readings.records import Kind, current
from fieldglass.times import rfc3339
from fieldglass_gateway.store import history
from fieldglass_gateway.store.database import Database

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def export(
    database: Database, only: Sequence[int] | None = None, span: tuple[int, int] = history.ALL_TIME
) -> Iterator[str]:
    """The header, then a piece for each sensor, in time order."""
    yield "time,sensor,value,kind\r\n"
    with database.read() as reader:
        names = {
            id: f"{sensor}/{field}" for id, sensor, field in reader.execute("SELECT id, sensor, field FROM series")
        }
        chosen = sorted(names if only is None else only, key=names.__getitem__)
        for series, records in zip(chosen, history.read(reader, [(series, *span) for series in chosen]), strict=True):
            name = f"'{names[series]}" if names[series].startswith(_FORMULA_STARTS) else names[series]
            piece = io.StringIO()
            csv.writer(piece).writerows(
                (rfc3339(time), name, value, "measured" if kind == Kind.MEASURED else "filled")
                for time, value, kind in current(records)[["time", "value", "kind"]].tolist()
            )
            yield piece.getvalue()
