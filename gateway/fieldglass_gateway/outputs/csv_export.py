"""Stored readings as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

from fieldglass.readings.records import current, described
from fieldglass.tables.writing import as_text
from fieldglass_gateway.store import history
from fieldglass_gateway.store.database import Database

_COLUMNS, _DETAILS = ("time", "sensor", "value", "kind"), ("low", "high", "method", "fault")


def export(
    database: Database,
    only: Sequence[int] | None = None,
    span: tuple[int, int] = history.ALL_TIME,
    details: bool = False,
) -> Iterator[str]:
    """The header, then a piece for each sensor, in time order."""
    yield ",".join(_COLUMNS + _DETAILS * details) + "\r\n"
    with database.read() as reader:
        names = {
            id: f"{sensor}/{field}" for id, sensor, field in reader.execute("SELECT id, sensor, field FROM series")
        }
        chosen = sorted(names if only is None else only, key=names.__getitem__)
        for series, records in zip(chosen, history.read(reader, [(series, *span) for series in chosen]), strict=True):
            # Only the name can need quoting, so it alone goes through the slow CSV writer.
            csv.writer(quoted := io.StringIO()).writerow([as_text(names[series])])
            name, lines = quoted.getvalue().removesuffix("\r\n"), []
            for reading in described(current(records)):
                more = "".join(f",{reading.get(column, '')}" for column in _DETAILS) if details else ""
                lines.append(f"{reading['time']},{name},{reading['value']},{reading['kind']}{more}\r\n")
            yield "".join(lines)
