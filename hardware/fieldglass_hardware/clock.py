"""Whether the wall clock can be believed. A Pi has no battery for it, and starts at a stale date until NTP answers."""

import time
from pathlib import Path

_TIMESYNCD = Path("/run/systemd/timesync")
_BATTERY_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
_PATIENCE_S = 900  # a site may have no NTP at all
_YEAR_2025_S = 1_735_689_600


def is_in_doubt() -> bool:
    return time.monotonic() <= _PATIENCE_S and is_unset()  # on Linux, the first is the time since boot


def is_unset() -> bool:
    return time.time() < _YEAR_2025_S or (_TIMESYNCD.is_dir() and not is_vouched_for())


def is_vouched_for() -> bool:
    return (_TIMESYNCD / "synchronized").exists() or _agrees_with_battery_clock()


def _agrees_with_battery_clock() -> bool:
    try:
        return abs(int(_BATTERY_CLOCK.read_text()) - time.time()) < 5
    except OSError:
        return False
