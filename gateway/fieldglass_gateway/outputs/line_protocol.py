"""Readings and events as InfluxDB's line protocol. Every number is a float, so a field never changes type."""

from collections.abc import Callable
from functools import cache

from fieldglass.arrays import Array
from fieldglass.readings.records import Fault, Kind, Method
from fieldglass_gateway.store.events import Event

# The protocol has no escape for a line break, and versions disagree about backslashes, so those are spelt as in a URL.
_TAG = str.maketrans(
    {",": r"\,", "=": r"\=", " ": r"\ ", "\\": "%5C"} | {chr(code): f"%{code:02X}" for code in range(32)}
)
_TEXT = str.maketrans({'"': r"\"", "\\": "\\\\", "\n": " ", "\r": " "})


class LineWriter:
    def __init__(self, site: str, name_of: Callable[[int], tuple[str, str]]) -> None:
        self._site, self._name_of = site, name_of
        self._tags_of = cache(self._series_tags)

    def of_records(self, records: Array) -> list[str]:
        is_measured, tags_of = records["kind"] == Kind.MEASURED, self._tags_of
        measured = records[is_measured]
        columns = (measured[name].tolist() for name in ("series", "time", "value"))
        lines = [
            f"reading{tags_of(series)} value={value!r} {time}000" for series, time, value in zip(*columns, strict=True)
        ]
        for series, time, value, kind, note, below, above, _ in records[~is_measured].tolist():
            if kind == Kind.FLAGGED:
                lines.append(f"flagged{tags_of(series)},fault={Fault(note).label} value={value!r} {time}000")
                continue
            # InfluxDB 3 may keep either of two writes to one point, so a revision is a series of its own.
            stage = "live" if kind == Kind.FILLED else "revised"
            fields = f'value={value!r},low={value - below!r},high={value + above!r},method="{Method(note).label}"'
            lines.append(f"filled{tags_of(series)},stage={stage} {fields} {time}000")
        return lines

    def of_event(self, event: Event) -> str:
        fields = (
            f'{name.translate(_TAG)}="{value.translate(_TEXT)}"'
            if isinstance(value, str)
            else f"{name.translate(_TAG)}={float(value)!r}"
            for name, value in event.fields.items()
        )
        # The id fills the nanoseconds, so that events of one instant, such as the faces in a frame, stay apart.
        return f"{event.kind}{self._tags(event.tags)} {','.join(fields)} {event.time_us}{event.id % 1000:03}"

    def _series_tags(self, series: int) -> str:
        sensor, field = self._name_of(series)
        return self._tags({"field": field, "sensor": sensor})

    def _tags(self, tags: dict[str, str]) -> str:
        return "".join(
            f",{key}={value.translate(_TAG) or '-'}" for key, value in sorted({**tags, "site": self._site}.items())
        )
