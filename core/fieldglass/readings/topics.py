"""What a topic says about its messages, by the conventions that MQTT devices share."""

import re
from functools import lru_cache
from typing import NamedTuple

from fieldglass.config.shared import OWN_TOPICS

_NEVER_READINGS = {
    "our own output": f"^{OWN_TOPICS}",
    "a broker's or device's description of itself": r"(^|/)\$",
    "a command": r"(^|/)(cmnd|command|cmd)(/|$)|/(set|get)(/[^/]+)?$|^[^/]+/rpc$|/(devices?/[^/]+)/down(/|$)",
    "a discovery message": r"/(config|announce|info[1-3])$|(^|/)discover(y)?(/|$)",
    "a status message": (
        r"/(lwt|online|availability|join)$|^stat/.+/result$|/event/(ack|txack|log)$"
        r"|^zigbee2mqtt[^/]*/bridge/|/bridge/(info|devices|groups|logging|definitions|extensions|request|response)(/|$)"
    ),
}
_MAYBE_STATUS = re.compile(r"(^|/)(status|info|log|debug|events?|will|version|ip)$|/bridge/state$", re.IGNORECASE)


class Topic(NamedTuple):
    ignored_as: str | None
    may_be_status: bool
    """Then a message with no number in it is no fault."""
    sensor: str
    field: str
    """These two name a payload that is a bare value."""


@lru_cache(maxsize=100_000)
def describe(topic: str) -> Topic:
    ignored_as = next(
        (why for why, pattern in _NEVER_READINGS.items() if re.search(pattern, topic, re.IGNORECASE)), None
    )
    path = topic.rstrip("/")
    sensor, _, field = (path.removesuffix("/state") if path.count("/") > 1 else path).rpartition("/")
    return Topic(ignored_as, bool(_MAYBE_STATUS.search(topic)), sensor or field or "/", field or "value")
