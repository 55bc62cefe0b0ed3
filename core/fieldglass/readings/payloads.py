"""What the gateway makes of a message."""

import re
from typing import Literal, NamedTuple

from pydantic_core import from_json

from fieldglass.errors import InputError
from fieldglass.readings import topics
from fieldglass.readings.documents import json_readings
from fieldglass.readings.text import text_readings
from fieldglass.readings.values import MAX_NAME_LENGTH, Reading, number_of
from fieldglass.times import SECOND

MAX_PAYLOAD_BYTES = 1_000_000
_MOST_AHEAD_US = 600 * SECOND
_PRESENCE = re.compile(
    rb'\s*("|\{\s*"stat(e|us)"\s*:\s*")?(online|offline|connected|disconnected)("\s*\}?)?\s*', re.IGNORECASE
)


class Parsed(NamedTuple):
    status: Literal["stored", "ignored", "rejected"]
    reason: str | None
    readings: list[Reading]
    """Where the time is None, it is the time of arrival."""


def parse(topic: str, payload: bytes, now_us: int, earliest_us: int, retained: bool = False) -> Parsed:
    """Stated times before `earliest_us`, or well after `now_us`, come from a clock that was never set."""
    if len(topic) > MAX_NAME_LENGTH:
        return Parsed("rejected", f"the topic is over {MAX_NAME_LENGTH} characters", [])
    about = topics.describe(topic)
    if about.ignored_as:
        return Parsed("ignored", about.ignored_as, [])
    try:
        readings = _readings(topic, about, payload, now_us)
    except InputError as error:
        return Parsed("rejected", str(error), [])
    if not readings:
        if not payload or about.may_be_status or _PRESENCE.fullmatch(payload):
            return Parsed("ignored", "a status message", [])
        return Parsed("rejected", "there is no usable number in it", [])

    latest_us = now_us + _MOST_AHEAD_US
    for index, (sensor, field, value, time) in enumerate(readings):
        if len(sensor) + len(field) > MAX_NAME_LENGTH:
            return Parsed("rejected", f"a sensor's name is over {MAX_NAME_LENGTH} characters", [])
        if time is not None and not earliest_us <= time <= latest_us:
            readings[index] = sensor, field, value, None
    if retained and not (readings := _dated_for_certain(topic, payload, readings, now_us)):
        return Parsed("ignored", "a retained message with no time of its own", [])
    return Parsed("stored", None, readings)


def _readings(topic: str, about: topics.Topic, payload: bytes, now_us: int) -> list[Reading]:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise InputError(f"the message is over {MAX_PAYLOAD_BYTES} bytes")
    try:
        text = payload.decode("utf-8-sig").strip("\0 \t\r\n")  # C firmware often sends its string's terminator
    except UnicodeDecodeError:
        raise InputError("the message is not UTF-8 text") from None
    if text.startswith(("{", "[")):
        try:
            document = from_json(text)
        except ValueError as error:
            raise InputError(f"the JSON is broken: {error}") from None
        return json_readings(topic, document, now_us)
    if (number := number_of(text.strip('"'))) is not None:
        return [(about.sensor, about.field, number, None)]
    return [] if about.may_be_status and "=" not in text else text_readings(topic, text)


def _dated_for_certain(topic: str, payload: bytes, readings: list[Reading], now_us: int) -> list[Reading]:
    """A time that moves with our clock is relative, and says nothing of when a replayed message was first sent."""
    later = _readings(topic, topics.describe(topic), payload, now_us + 1)
    return [reading for reading, again in zip(readings, later, strict=True) if reading[3] and reading[3] == again[3]]
