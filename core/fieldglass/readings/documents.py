"""Readings in JSON: every number is one, named by its path and dated by the nearest time above it."""

import re
from functools import lru_cache
from typing import Any

from fieldglass.errors import InputError
from fieldglass.readings.values import MAX_NAME_LENGTH, Reading, number_of, time_of
from fieldglass.times import SECOND

MAX_DEPTH = 16

_VALUE, _TIME, _MAYBE_TIME, _IDENTITY, _MAYBE_IDENTITY, _ID, _NOISE = range(7)
_ROLES = {
    _TIME: "time ts timestamp datetime date lastseen receivedat createdat measuredat "
    "epoch unixtime timeutc utc timems tsms",
    _MAYBE_TIME: "t dt",
    _IDENTITY: "model channel deviceid devid deveui sensorid nodeid moteid stationid mac serial",
    _MAYBE_IDENTITY: "device sensor node station name location room",
    _ID: "id",
    _NOISE: "version ver fw firmware ip",
}
_ROLE_OF = {key: role for role, keys in _ROLES.items() for key in keys.split()}
_YEAR_2001_US = 10**9 * SECOND
_SENML_RELATIVE_BELOW = 2**28  # RFC 8428, 4.5.3


def json_readings(topic: str, document: dict[str, Any] | list[Any], now_us: int) -> list[Reading]:
    readings: list[Reading] = []
    if isinstance(document, dict):
        _read_object(_without_lorawan_envelope(document), topic, None, readings, 1)
    elif _is_senml(document):
        return _senml_readings(topic, document, now_us)
    else:
        _read_list(document, topic, "", None, readings, 1)
    return readings


@lru_cache(maxsize=10_000)
def _role(key: str) -> int:
    if len(key) > MAX_NAME_LENGTH:  # refused here, so that the cache never holds it
        raise InputError(f"a key's name is over {MAX_NAME_LENGTH} characters")
    return _ROLE_OF.get(re.sub(r"[-_ @]", "", key.lower()), _VALUE)


def _read_object(members: dict[str, Any], sensor: str, time: int | None, readings: list[Reading], depth: int) -> None:
    if depth > MAX_DEPTH:
        raise InputError(f"the JSON is nested more than {MAX_DEPTH} deep")
    values, own_time, names = [], None, []
    for key, value in members.items():
        role = _role(key)
        if role == _VALUE or isinstance(value, dict | list):
            values.append((key, value))
        elif role == _TIME or (role == _MAYBE_TIME and (time_of(value) or 0) > _YEAR_2001_US):
            own_time = own_time or time_of(value)
        elif _names_sensor(role, value, members):
            names.append((key, str(value)))
        elif role in (_MAYBE_TIME, _MAYBE_IDENTITY):
            values.append((key, value))
    time = own_time or time
    if names:  # one topic often carries many devices
        path = re.split("[/:]", sensor)
        sensor = "/".join([sensor, *(name for _, name in sorted(names, reverse=True) if name not in path)])

    for key, value in values:
        if type(value) is float and -1e300 < value < 1e300:
            readings.append((sensor, key, value, time))
        elif isinstance(value, dict):
            _read_object(value, f"{sensor}/{key}", time, readings, depth + 1)
        elif isinstance(value, list):
            _read_list(value, sensor, key, time, readings, depth + 1)
        elif (number := number_of(value)) is not None:
            readings.append((sensor, key, number, time))


def _names_sensor(role: int, value: object, members: dict[str, Any]) -> bool:
    if value is None or value == "":
        return False
    if role == _ID and "model" not in members:  # some senders number their messages, not their sensors
        return len(value) < 32 if isinstance(value, str) else isinstance(value, int) and value < 256
    return role in (_ID, _IDENTITY) or (role == _MAYBE_IDENTITY and isinstance(value, str) and number_of(value) is None)


def _read_list(items: list[Any], sensor: str, key: str, time: int | None, readings: list[Reading], depth: int) -> None:
    for index, item in enumerate(items):
        if isinstance(item, dict):
            # Items that carry a time or a name tell themselves apart; the others have only their place.
            is_record = len(items) == 1 or any(_role(member) not in (_VALUE, _NOISE) for member in item)
            steps = sensor, key, "" if is_record else str(index)
            _read_object(item, "/".join(filter(None, steps)), time, readings, depth + 1)
        else:
            _read_object({f"{key or 'value'}_{index}": item}, sensor, time, readings, depth)


def _without_lorawan_envelope(document: dict[str, Any]) -> dict[str, Any]:
    """A network server wraps the decoded payload in radio settings and counters that nobody measured."""
    if isinstance(uplink := document.get("uplink_message"), dict):
        decoded, time = uplink.get("decoded_payload"), uplink.get("received_at", document.get("received_at"))
    elif "rxInfo" in document and "fCnt" in document:
        decoded, time = document.get("object"), document.get("time")
    else:
        return document
    if not isinstance(decoded, dict):
        raise InputError("the uplink has no decoded payload; add a decoder on the network server")
    return {**decoded, "received_at": time}  # last, so that a time from the sensor itself wins


def _is_senml(pack: list[Any]) -> bool:
    records = [record for record in pack if isinstance(record, dict)]
    named = any("n" in record or "bn" in record for record in records)
    return len(records) == len(pack) and named and any(record.keys() & {"v", "vb", "vs", "s"} for record in records)


def _senml_readings(topic: str, pack: list[dict[str, Any]], now_us: int) -> list[Reading]:
    """RFC 8428: a base field holds for its own record and all later ones."""
    readings: list[Reading] = []
    base: dict[str, Any] = {}

    def resolved(record: dict[str, Any], key: str) -> float:
        return (number_of(base.get(f"b{key}")) or 0) + (number_of(record.get(key)) or 0)

    for record in pack:
        base |= {key: record[key] for key in ("bn", "bt", "bv", "bs") if key in record}
        key = next((key for key in ("v", "vb", "s") if number_of(record.get(key)) is not None), None)
        if key is None:
            continue
        prefix, field = str(base.get("bn", "")).rstrip(":/."), str(record.get("n", ""))
        if not field:
            field = re.split("[:/]", prefix)[-1]
            prefix = prefix.removesuffix(field).rstrip(":/")
        time = _senml_time(resolved(record, "t"), now_us)
        readings.append((f"{topic}/{prefix}" if prefix else topic, field or "value", resolved(record, key), time))
    return readings


def _senml_time(seconds: float, now_us: int) -> int | None:
    if seconds >= _SENML_RELATIVE_BELOW:
        return time_of(seconds)
    return now_us + round(seconds * SECOND) if seconds else None
