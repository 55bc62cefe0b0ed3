"""What a node has yet to deliver, kept on disk under a cap."""

import secrets
import threading
from dataclasses import dataclass
from pathlib import Path

from fieldglass.arrays import pack_arrays, unpack_arrays
from fieldglass.codec.encoder import Memory
from fieldglass.durable import open_database
from fieldglass.link.messages import Subject
from fieldglass.times import Moment

_MIGRATIONS = (
    """
    CREATE TABLE waiting (
        id INTEGER PRIMARY KEY AUTOINCREMENT, subject INTEGER, boot TEXT, uptime_s REAL, wall_us INTEGER,
        size INTEGER, content BLOB
    );
    -- The message under way is kept whole, so that after a power cut the gateway sees the same bytes again.
    CREATE TABLE under_way (id INTEGER PRIMARY KEY, message BLOB, next_memory BLOB);
    CREATE TABLE node (first_serial INTEGER, dropped INTEGER, memory BLOB)
    """,
)


@dataclass(frozen=True)
class Entry:
    id: int
    serial: int
    subject: Subject
    made: Moment
    content: bytes
    """Empty once there is a message."""
    message: bytes | None


class Spool:
    def __init__(self, folder: Path, cap_bytes: int) -> None:
        self._database, self._lock = open_database(folder / "spool.db", _MIGRATIONS), threading.Lock()
        self._cap_bytes = cap_bytes
        with self._database as database:
            # A re-flashed node must not look like a repeat of its former self.
            database.execute(
                "INSERT INTO node SELECT ?, 0, NULL WHERE NOT EXISTS (SELECT * FROM node)", [secrets.randbits(6)]
            )

    def add(self, subject: Subject, content: bytes) -> None:
        """Over the cap, the oldest frames make room, and only then the oldest readings."""
        with self._lock, self._database as database:
            database.execute(
                "INSERT INTO waiting VALUES (NULL, ?, ?, ?, ?, ?, ?)", (subject, *Moment.now(), len(content), content)
            )
            while database.execute("SELECT sum(size) FROM waiting").fetchone()[0] > self._cap_bytes:
                if not database.execute(
                    """DELETE FROM waiting WHERE id = (
                        SELECT id FROM waiting WHERE id NOT IN (SELECT id FROM under_way)
                        AND id < (SELECT max(id) FROM waiting) ORDER BY subject, id LIMIT 1
                    )"""
                ).rowcount:
                    break
                database.execute("UPDATE node SET dropped = dropped + 1")

    def first(self) -> Entry | None:
        """The message under way; or else readings before frames, oldest first."""
        with self._lock:
            row = self._database.execute(
                """SELECT id, first_serial + id, subject, boot, uptime_s, wall_us,
                iif(message IS NULL, content, x''), message
                FROM waiting LEFT JOIN under_way USING (id), node WHERE id = coalesce(
                    (SELECT id FROM under_way), (SELECT id FROM waiting ORDER BY subject DESC, id LIMIT 1)
                )"""
            ).fetchone()
        return Entry(row[0], row[1], Subject(row[2]), Moment(*row[3:6]), *row[6:]) if row else None

    def memory(self) -> Memory | None:
        with self._lock:
            [saved] = self._database.execute("SELECT memory FROM node").fetchone()
        return Memory.from_arrays(unpack_arrays(saved)) if saved else None

    def begin(self, entry: Entry, message: bytes, next_memory: Memory | None) -> None:
        saved = pack_arrays(next_memory.to_arrays()) if next_memory else None
        with self._lock, self._database as database:
            database.execute(
                "INSERT INTO under_way SELECT id, ?, ? FROM waiting WHERE id = ?", (message, saved, entry.id)
            )

    def confirm(self, entry: Entry) -> None:
        with self._lock, self._database as database:
            if entry.subject is Subject.FRAME:
                database.execute("UPDATE node SET memory = (SELECT next_memory FROM under_way)")
            self._remove(entry)

    def start_over(self) -> None:
        """Forgets the references, so that the frame under way is coded again as a key picture."""
        with self._lock, self._database as database:
            database.execute("UPDATE node SET memory = NULL")
            database.execute("DELETE FROM under_way")

    def drop(self, entry: Entry) -> None:
        with self._lock, self._database as database:
            self._remove(entry)
            database.execute("UPDATE node SET dropped = dropped + 1")

    def counts(self) -> tuple[int, int]:
        """How many messages wait, and how many were ever dropped."""
        with self._lock:
            waiting, dropped = self._database.execute(
                "SELECT (SELECT count(*) FROM waiting), dropped FROM node"
            ).fetchone()
        return waiting, dropped

    def close(self) -> None:
        self._database.close()

    def _remove(self, entry: Entry) -> None:
        self._database.execute("DELETE FROM under_way")
        self._database.execute("DELETE FROM waiting WHERE id = ?", [entry.id])
