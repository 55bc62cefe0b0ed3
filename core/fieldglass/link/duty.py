"""Keeps a transmitter within its share of every hour, across restarts."""

from collections import deque
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

WINDOW_S = 3600.0
_ADVANCE = 0.01  # of the hour's airtime is recorded before it is used, so that most packets need no write
_RECORD_EVERY_S = 300


class DutyRecord(BaseModel):
    format: Literal[1] = 1
    spent: list[tuple[float, float]] = []
    """Age and airtime in seconds, oldest first."""


class DutyCycle:
    """No clock can be trusted after a power cut, so the time spent switched off does not count as waiting."""

    def __init__(
        self,
        share: float,
        now: float = 0.0,
        record: DutyRecord | None = None,
        keep: Callable[[DutyRecord], None] = lambda _: None,
    ) -> None:
        self._limited, self._allowance_s, self._keep = share < 1, share * WINDOW_S, keep
        self._spent = deque((now - age, airtime) for age, airtime in (record.spent if record else ()))
        self._total_s = sum(airtime for _, airtime in self._spent)
        self._advance_s, self._recorded_at = 0.0, now

    def take(self, airtime_s: float, now: float) -> float:
        """Books a packet that starts now and returns 0, or else returns how long it must wait."""
        if not self._limited:
            return 0.0
        while self._spent and self._spent[0][0] + WINDOW_S <= now:
            self._total_s -= self._spent.popleft()[1]
        if wait_s := self._wait_s(airtime_s, now):
            if now - self._recorded_at >= _RECORD_EVERY_S:  # or a node that often restarts would wait for ever
                self._record(now, self._advance_s)
            return min(wait_s, _RECORD_EVERY_S)
        if airtime_s > self._advance_s:
            self._record(now, airtime_s + _ADVANCE * self._allowance_s)
        self._advance_s -= airtime_s
        self._spent.append((now + airtime_s, airtime_s))
        self._total_s += airtime_s
        return 0.0

    def close(self, now: float) -> None:
        if self._advance_s:
            self._record(now, 0.0)

    def _wait_s(self, airtime_s: float, now: float) -> float:
        excess_s, free_at = self._total_s + airtime_s - self._allowance_s, now
        for ended_at, spent_s in self._spent:
            if excess_s <= 0:
                break
            excess_s, free_at = excess_s - spent_s, ended_at + WINDOW_S
        return free_at - now

    def _record(self, now: float, advance_s: float) -> None:
        by_minute: dict[float, float] = {}  # rounding an age down errs on the lawful side
        for ended_at, airtime_s in (*self._spent, (now, advance_s)):
            age_s = max(now - ended_at, 0) // 60 * 60
            by_minute[age_s] = by_minute.get(age_s, 0) + airtime_s
        self._keep(DutyRecord(spent=list(by_minute.items())))
        self._advance_s, self._recorded_at = advance_s, now
