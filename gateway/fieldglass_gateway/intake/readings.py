"""From messages to journalled readings, holding them back while the clock cannot date them."""

import sqlite3
from collections.abc import Sequence

from fieldglass.config.gateway import Sensors
from fieldglass.times import Moment
from fieldglass_gateway.intake.batch import Batch, Message
from fieldglass_gateway.intake.receipts import without_repeats
from fieldglass_gateway.store.catalogue import Catalogue
from fieldglass_gateway.store.database import Database
from fieldglass_hardware import clock

_HELD_PER_ROUND = 2000


class ReadingIntake:
    def __init__(self, database: Database, config: Sensors) -> None:
        self._database, self._config = database, config
        self._catalogue: Catalogue | None = None
        self.is_holding = clock.is_in_doubt()

    @property
    def catalogue(self) -> Catalogue:
        if self._catalogue is None:
            with self._database.write() as writer:
                self._catalogue = self._catalogue or Catalogue(writer)
        return self._catalogue

    def take(self, messages: Sequence[Message]) -> None:
        """Returns once they are on disk."""
        now = Moment.now()
        with self._database.write(on_failure=self._forget) as writer:
            messages = without_repeats(self._database, messages)
            if self.is_holding:
                held = [
                    (now.boot, m.uptime_s, now.wall_us_at(m.uptime_s), m.topic, m.payload, m.retained) for m in messages
                ]
                writer.executemany("INSERT INTO held VALUES (NULL, ?, ?, ?, ?, ?, ?)", held)
            else:
                self._store(writer, messages, now)

    def release_held(self) -> float | None:
        """Dates all that arrived while the clock was in doubt, once it no longer is."""
        if clock.is_in_doubt():
            return 1.0
        now = Moment.now()
        with self._database.write(on_failure=self._forget) as writer:
            rows = writer.execute("SELECT * FROM held ORDER BY id LIMIT ?", [_HELD_PER_ROUND]).fetchall()
            if rows:
                waited = [Message(row[4], row[5], now.uptime_s - Moment(*row[1:4]).age_s(), row[6]) for row in rows]
                self._store(writer, waited, now)
                writer.execute("DELETE FROM held WHERE id <= ?", rows[-1][:1])
                return 0.0
            for table in ("frames", "events", "probe_messages", "wafers", "links") if self.is_holding else ():
                writer.execute(
                    f"UPDATE {table} SET time_us = ?3 + cast((uptime_s - ?2) * 1e6 AS INTEGER) WHERE boot = ?1", now
                )
            self.is_holding = False
        return None

    def _forget(self) -> None:
        self._catalogue = None

    def _store(self, writer: sqlite3.Connection, messages: Sequence[Message], now: Moment) -> None:
        batch = Batch(writer, self.catalogue, self._config)
        for message in messages:
            batch.add(message, now.wall_us_at(message.uptime_s))
        batch.write_to(self._database)
