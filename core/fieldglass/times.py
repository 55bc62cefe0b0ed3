"""Times: whole microseconds since 1970 UTC, and moments that stay right when the wall clock is corrected."""

import time
from datetime import datetime, timedelta, timezone
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def now_us() -> int:
    return time.time_ns() // 1000


def to_us(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta.resolution


def rfc3339(time_us: int) -> str:
    minute, rest_us = divmod(time_us, 60 * SECOND)
    digits = 9 if rest_us % 1000 else 6 if rest_us % SECOND else 2
    return f"{_minute_text(minute)}:{f'{rest_us / SECOND:09.6f}'[:digits]}Z"


@lru_cache(maxsize=4096)
def _minute_text(minute: int) -> str:
    """Readings come many to a minute, and the calendar is the slow part."""
    return (_EPOCH + timedelta(minutes=minute)).isoformat(timespec="minutes").removesuffix("+00:00")


class Moment(NamedTuple):
    """A board with no battery-backed clock starts at a stale date. Within one boot, uptime still tells age."""

    boot: str
    uptime_s: float
    wall_us: int

    @classmethod
    def now(cls, ago_s: float = 0) -> "Moment":
        return cls(_boot_id(), time.monotonic() - ago_s, now_us() - round(ago_s * SECOND))

    def age_s(self) -> float:
        if self.boot == _boot_id():
            return time.monotonic() - self.uptime_s
        return max(now_us() - self.wall_us, 0) / SECOND

    def wall_us_at(self, uptime_s: float) -> int:
        return self.wall_us + round((uptime_s - self.uptime_s) * SECOND)


@cache
def _boot_id() -> str:
    source = Path("/proc/sys/kernel/random/boot_id")
    return source.read_text().strip() if source.exists() else f"process started at {now_us()}"
