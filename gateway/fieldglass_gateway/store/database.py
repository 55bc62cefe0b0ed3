"""The database: one writer at a time, any number of readers, and the small tables that every part uses."""

import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from fieldglass.durable import open_database
from fieldglass.times import now_us
from fieldglass_gateway.store import cursors
from fieldglass_gateway.store.schema import MIGRATIONS

FILE_NAME = "journal.db"
_REJECTS_KEPT, _REJECT_BYTES_KEPT = 1000, 2000


class Database:
    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE_NAME
        self.damaged = threading.Event()
        self._writer, self._lock = open_database(self.path, MIGRATIONS), threading.RLock()
        self._on_failure: list[Callable[[], None]] = []
        self._idle_readers: SimpleQueue[sqlite3.Connection] = SimpleQueue()

    @contextmanager
    def write(self, on_failure: Callable[[], None] = lambda: None) -> Iterator[sqlite3.Connection]:
        """On disk when the outermost block ends. If it is not, `on_failure` runs before any other writer."""
        with self._lock, self._watching_for_damage():
            self._on_failure.append(on_failure)
            if self._writer.in_transaction:
                yield self._writer
                return
            try:
                with self._writer:
                    self._writer.execute("BEGIN IMMEDIATE")
                    yield self._writer
            except BaseException:
                for undo in self._on_failure:
                    undo()
                raise
            finally:
                self._on_failure.clear()

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view, which never holds up a writer."""
        with self._watching_for_damage():
            try:
                reader = self._idle_readers.get_nowait()
            except Empty:
                reader = open_database(self.path, MIGRATIONS)
            try:
                reader.execute("BEGIN")
                yield reader
            finally:
                reader.rollback()
                self._idle_readers.put(reader)

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self.read() as reader:
            return reader.execute(query, parameters).fetchall()

    def count(self, increments: Mapping[str, int]) -> None:
        with self.write() as writer:
            writer.executemany(
                "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET count = count + excluded.count",
                [increment for increment in increments.items() if increment[1]],
            )

    def counters(self) -> Counter[str]:
        return Counter(dict(self.rows("SELECT name, count FROM counters")))

    def cursor(self, name: str) -> int:
        with self.read() as reader:
            return cursors.position(reader, name)

    def advance(self, name: str, position: int) -> None:
        with self.write() as writer:
            writer.execute("REPLACE INTO cursors VALUES (?, ?)", (name, position))

    def set_aside(self, rejects: list[tuple[str, str, bytes]]) -> None:
        """Keeps the latest few sources, reasons and payloads, for a person to look at."""
        if rejects:
            with self.write() as writer:
                rows = [
                    (now_us(), source[:600], reason, payload[:_REJECT_BYTES_KEPT])
                    for source, reason, payload in rejects
                ]
                writer.executemany("INSERT INTO rejects VALUES (NULL, ?, ?, ?, ?)", rows[-_REJECTS_KEPT:])
                writer.execute("DELETE FROM rejects WHERE id <= (SELECT max(id) FROM rejects) - ?", [_REJECTS_KEPT])

    def close(self) -> None:
        while not self._idle_readers.empty():
            self._idle_readers.get().close()
        with self._lock:
            self._writer.close()

    @contextmanager
    def _watching_for_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                self.damaged.set()
            raise


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """A full disk or a lock raises a subclass. Only a corrupt file raises the class itself."""
    return type(error) is sqlite3.DatabaseError
