"""Runs the gap filler along the journal."""

import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from fieldglass.arrays import Array, pack_arrays, unpack_arrays
from fieldglass.config.gateway import GatewayConfig
from fieldglass.filling import faults, snapshot
from fieldglass.filling.filler import Filler
from fieldglass.filling.site_model import SiteModel, teach
from fieldglass.models.runner import Runner
from fieldglass.readings.records import Kind, joined
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.schooling import Schooling
from fieldglass_gateway.sensor_alerts import SensorAlerts
from fieldglass_gateway.store import cursors, journal
from fieldglass_gateway.store.database import Database

_RECORDS_PER_STEP = 20_000
_STEP_EVERY_S = 0.25
_SNAPSHOT_EVERY_S, _SNAPSHOT_BYTES_PER_S = 60, 50_000  # an SD card wears with every byte
_SILENT_PERIODS = 5


class GapFilling:
    """The cursor moves with each snapshot. After a crash the filler replays from there, and fills the same slots."""

    def __init__(
        self, config: GatewayConfig, database: Database, readings: ReadingIntake, train_lstms: Sequence[str] = ()
    ) -> None:
        self.alerts, self.expects_readings = SensorAlerts(database), True
        self._database, self._readings, self._settings = database, readings, config.sensors
        general_lstm, judge = Runner.load(config.sensors.general_model), Runner.load(config.sensors.judge_model)
        self._filler = Filler(general_lstm, judge, config.sensors.max_gap_periods)
        for (saved,) in database.rows("SELECT state FROM snapshots WHERE name = ?", cursors.FILLER):
            snapshot.restore(self._filler, unpack_arrays(saved), time.monotonic())
        self.schooling = Schooling(config, self._filler.engine.forecaster.sensors["track"]["seen"], train_lstms)
        self._names, self._models = list[str](), list[SiteModel]()
        self._position, self._snapshot_due_at = database.cursor(cursors.FILLER), time.monotonic() + _SNAPSHOT_EVERY_S
        self._unsaved, self._stepping = joined([]), threading.Lock()

    def step(self) -> float:
        with self._stepping:
            return self._step()

    def _step(self) -> float:
        self._save_findings()
        filler, now = self._filler, time.monotonic()
        with self._database.read() as reader:
            position, records = journal.read_after(reader, self._position, _RECORDS_PER_STEP)
        self._meet_sensors()
        is_behind = len(records) >= _RECORDS_PER_STEP
        silence_counts = self.expects_readings and not is_behind and not self._readings.is_holding
        self._position = position
        self._unsaved = found = filler.update(records[records["kind"] == Kind.MEASURED], now, silence_counts)
        self._save_findings()
        self.alerts.note_flags(found[found["kind"] == Kind.FLAGGED], self._names, now)
        if silence_counts:
            self.alerts.note_silence(self._is_silent(now), self._names)
            self.schooling.keep_up(filler.engine.forecaster.sensors["track"]["seen"] * (filler.pace["period_s"] > 0))
        if now > self._snapshot_due_at:
            self._snapshot()
        # Working through a backlog, it rests as long as it worked, so that intake keeps its pace.
        return time.monotonic() - now if is_behind else _STEP_EVERY_S

    @property
    def is_caught_up(self) -> bool:
        with self._stepping:
            return not self._database.rows("SELECT 1 FROM journal WHERE id > ? LIMIT 1", self._position)

    def close(self) -> None:
        self.schooling.close()
        if self._stepping.acquire(blocking=False):  # if not, or if the disk is full, the last snapshot will do
            with suppress(sqlite3.DatabaseError):
                self._snapshot()

    def _meet_sensors(self) -> None:
        """Gives new sensors their ranges, and everyone the newest lessons."""
        known, news = len(self._names), self.schooling.news()
        self._names += map("/".join, self._readings.catalogue.names[known:])
        if len(self._names) > known:
            self._filler.grow(len(self._names))
            ranges = faults.ranges_of(self._names[known:], self._settings.ranges)
            self._filler.engine.watch.ranges[known : len(self._names)] = ranges
        self._models = self._models if news is None else news
        if news or len(self._names) > known:
            teach(self._filler.engine.forecaster, self._models, self._names)

    def _is_silent(self, now: float) -> Array:
        is_overdue = self._filler.periods_silent(now) > _SILENT_PERIODS
        return np.asarray(is_overdue & (self._filler.periods_silent(now - self._settings.silent_after_s) > 0))

    def _snapshot(self) -> None:
        state = pack_arrays(snapshot.snapshot_of(self._filler), compressed=True)
        with self._database.write() as writer:
            journal.append(self._database, self._unsaved)
            writer.execute("REPLACE INTO snapshots VALUES (?, ?)", (cursors.FILLER, state))
            self._database.advance(cursors.FILLER, self._position)
        self._snapshot_due_at = time.monotonic() + max(_SNAPSHOT_EVERY_S, len(state) / _SNAPSHOT_BYTES_PER_S)

    def _save_findings(self) -> None:
        journal.append(self._database, self._unsaved)
        self._unsaved = joined([])
