"""MQTT topic filters. A broker may send a copy of a message for each filter that matches, so they must not overlap."""

import itertools
import re
from collections.abc import Iterable


def check_filter(topic: str) -> str:
    if not topic or not re.fullmatch(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)", topic):
        raise ValueError("`+` must be a whole level and `#` the whole last level, as in `site/+/air` or `site/#`")
    return topic


def fewest(filters: Iterable[str]) -> list[str]:
    """Without those that another covers. Raises if two overlap in part."""
    distinct = list(dict.fromkeys(filters))
    kept = [topic for topic in distinct if not any(other != topic and _covers(other, topic) for other in distinct)]
    for one, other in itertools.combinations(kept, 2):
        if _overlap(one, other):
            raise ValueError(f"`{one}` and `{other}` overlap, which would double readings; use one that covers both")
    return kept


def _covers(wide: str, narrow: str) -> bool:
    for ours, theirs in itertools.zip_longest(wide.split("/"), narrow.split("/")):
        if ours == "#":
            return not narrow.startswith("$") or wide.startswith("$")
        if ours != theirs and not (ours == "+" and theirs not in ("#", None)):
            return False
    return True


def _overlap(one: str, other: str) -> bool:
    for levels in itertools.zip_longest(one.split("/"), other.split("/")):
        if "#" in levels:
            return one.startswith("$") == other.startswith("$")
        if None in levels or (levels[0] != levels[1] and "+" not in levels):
            return False
    return True
