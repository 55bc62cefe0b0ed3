"""Gathers the lines that a probe prints into whole maps."""

import re

from fieldglass.readings.values import NUMBER

_CELL_BREAK = re.compile(rb"[,;\s]+")
_STARTS_WITH_NUMBER = re.compile(rf"\s*{NUMBER}(\s*($|[,;\t])| +[-+.\d])".encode())  # but not a note like `3 STDDEV`
_PAUSE_S = 120
_MOST_NOTES = 100
_WIDTHS_WITH_A_SITE = (2, 4, 5)


class ProbeLines:
    """A map that stops short is handed on as it is, to be refused by name. It is never joined to the next."""

    def __init__(self, points: int) -> None:
        self._points, self._heard_at = points, 0.0
        self._notes: list[bytes] = []
        self._rows: list[bytes] = []

    def add(self, line: bytes, now_s: float) -> list[bytes]:
        cells = _CELL_BREAK.split(line.strip())
        is_whole_map = line.lstrip().startswith(b"{") or len(cells) >= self._points > 8
        is_end = line.strip().upper() == b"END"
        # In mid-map, a lone word stands for a point that failed.
        is_point = not is_end and (bool(_STARTS_WITH_NUMBER.match(line)) or (bool(self._rows) and len(cells) == 1))
        starts_again = (
            bool(self._rows) and len(cells) in _WIDTHS_WITH_A_SITE and cells[0] in (b"0", b"1") and len(self._rows) > 1
        )
        is_stale, self._heard_at = now_s - self._heard_at > _PAUSE_S, now_s

        maps = self._flush() if self._rows and (is_stale or is_whole_map or starts_again or not is_point) else []
        if is_whole_map:
            return [*maps, line] if re.search(rb"(^|[,;\s\[])[-+]?\d", line) else maps
        if not is_end:
            (self._rows if is_point else self._notes).append(line)
            del self._notes[:-_MOST_NOTES]
        return [*maps, *self._flush()] if len(self._rows) == self._points else maps

    def _flush(self) -> list[bytes]:
        text, self._notes, self._rows = b"\n".join(self._notes + self._rows), [], []
        return [text]
