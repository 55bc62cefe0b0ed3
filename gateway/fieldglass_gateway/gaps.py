"""Runs the gap filler along the journal, and raises an alert when a regular sensor falls silent."""

import sqlite3
import threading
import time
from contextlib import suppress

import numpy as np

from fieldglass.arrays import pack_arrays, unpack_arrays
from fieldglass.config.gateway import GatewayConfig
from fieldglass.filling.filler import Filler
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Kind, joined
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.store import cursors, events, journal
from fieldglass_gateway.store.database import Database

_RECORDS_PER_STEP = 20_000
_STEP_EVERY_S, _SNAPSHOT_EVERY_S = 0.4, 60
_SILENT_PERIODS = 5


class GapFilling:
    """The cursor moves with each snapshot. After a crash the filler replays from there, and fills the same slots."""

    def __init__(self, config: GatewayConfig, database: Database, readings: ReadingIntake) -> None:
        self.silent: set[str] = set()
        self.expects_readings = True
        self._database, self._readings = database, readings
        self._silent_after_s = config.sensors.silent_after_s
        self._filler = Filler(Runner.load(config.sensors.model or "general-lstm"), config.sensors.max_gap_periods)
        for (snapshot,) in database.rows("SELECT state FROM snapshots WHERE name = ?", cursors.FILLER):
            self._filler.restore(unpack_arrays(snapshot), time.monotonic())
        self._position, self._snapshot_at = database.cursor(cursors.FILLER), time.monotonic()
        self._unsaved, self._stepping = joined([]), threading.Lock()

    def step(self) -> float:
        with self._stepping:
            return self._step()

    def _step(self) -> float:
        self._save_fills()
        now = time.monotonic()
        with self._database.read() as reader:
            self._position, records = journal.read_after(reader, self._position, _RECORDS_PER_STEP)
        self._unsaved = self._filler.observe(records[records["kind"] == Kind.MEASURED], now)
        is_behind = len(records) >= _RECORDS_PER_STEP
        if self.expects_readings and not is_behind and not self._readings.is_holding:
            self._unsaved = joined([self._unsaved, self._filler.fill_overdue(now)])
            self._alert(now)
        self._save_fills()
        if now - self._snapshot_at > _SNAPSHOT_EVERY_S:
            self._snapshot()
        # Working through a backlog, it rests as long as it worked, so that intake keeps its pace.
        return time.monotonic() - now if is_behind else _STEP_EVERY_S

    @property
    def is_caught_up(self) -> bool:
        with self._stepping:
            return not self._database.rows("SELECT 1 FROM journal WHERE id > ? LIMIT 1", self._position)

    def close(self) -> None:
        if self._stepping.acquire(blocking=False):  # if not, or if the disk is full, the last snapshot will do
            with suppress(sqlite3.DatabaseError):
                self._snapshot()

    def _snapshot(self) -> None:
        with self._database.write() as writer:
            self._save_fills()
            writer.execute(
                "REPLACE INTO snapshots VALUES (?, ?)", (cursors.FILLER, pack_arrays(self._filler.to_arrays()))
            )
            self._database.advance(cursors.FILLER, self._position)
        self._snapshot_at = time.monotonic()

    def _save_fills(self) -> None:
        fills = self._unsaved
        journal.append(self._database, fills[np.isfinite(fills["value"] + fills["below"] + fills["above"])])
        self._unsaved = fills[:0]

    def _alert(self, now: float) -> None:
        names = self._readings.catalogue.names
        is_silent = (self._filler.periods_silent(now) > _SILENT_PERIODS) & (
            self._filler.periods_silent(now - self._silent_after_s) > 0
        )
        silent = {"/".join(names[series]) for series in np.flatnonzero(is_silent)}
        if changed := silent ^ self.silent:
            with self._database.write():
                for sensor in sorted(changed):
                    events.record(
                        self._database, "alert", {"alert": "silent", "sensor": sensor}, {"active": sensor in silent}
                    )
            self.silent ^= changed
