"""Readings in lines of text: InfluxDB's line protocol, and `key=value` or `key: value` pairs."""

import re

from fieldglass.readings.documents import json_readings
from fieldglass.readings.values import Reading, number_of, time_of

# Runs are matched whole: a group repeated for each character costs the matcher over 100 bytes a character.
_WORD = r"(?=[^,= ])[^\\,= ]*(?:\\.[^\\,= ]*)*"
_FIELD = rf'({_WORD})=("[^"\\]*(?:\\.[^"\\]*)*"|[^", ]+)'
_POINT = re.compile(
    rf"(?P<measurement>{_WORD})(?P<tags>(?:,{_WORD}={_WORD})*)"
    rf" +(?P<fields>{_FIELD}(?:,{_FIELD})*)(?: +(?P<time>\d{{1,19}}))?"
)
# A comma before a digit is part of the value, so 21,5 is never cut to 21, nor 1,234.5 to 1.
_PAIR = re.compile(r'(?<![\w.])([^\W\d][\w.]*) ?[=:] ?("[^"]*"|[^\s,;&|]+(?:,\d[^\s,;&|]*)*)')
_BOOLEANS = {"t": "1", "f": "0"}


def text_readings(topic: str, text: str) -> list[Reading]:
    readings: list[Reading] = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("#"):
            continue
        if point := _POINT.fullmatch(line):
            readings += _point_readings(topic, point)
        else:
            pairs = {key: value.strip('"').replace(",", ".") for key, value in _PAIR.findall(line)}
            readings += json_readings(topic, pairs, 0)
    return readings


def _point_readings(topic: str, point: re.Match[str]) -> list[Reading]:
    tags = sorted(re.findall(rf",({_WORD})=({_WORD})", point["tags"]))
    sensor = "/".join([topic, *map(_unescaped, [point["measurement"], *(value for _, value in tags)])])
    time, readings = time_of(point["time"]), list[Reading]()
    for key, value in re.findall(_FIELD, point["fields"]):
        if (number := number_of(_BOOLEANS.get(value.lower()) or re.sub(r"(?<=\d)[iu]$", "", value))) is not None:
            readings.append((sensor, _unescaped(key), number, time))
    return readings


def _unescaped(word: str) -> str:
    return re.sub(r"\\([,= \\])", r"\1", word)
