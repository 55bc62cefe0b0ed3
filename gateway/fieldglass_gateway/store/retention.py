"""Keeps the data folder under its cap. What nobody has been given yet goes last, and is counted."""

from collections.abc import Sequence

from fieldglass_gateway.store import cursors, frames, history
from fieldglass_gateway.store.database import Database

_EVENTS_KEPT, _MOST_EVENTS = 1000, 200_000
_SHARE_PER_CUT = 0.02


class Retention:
    def __init__(
        self, database: Database, cap_bytes: int, journal_readers: Sequence[str], event_readers: Sequence[str]
    ):
        self._database, self._cap_bytes = database, cap_bytes
        self._journal_readers, self._event_readers = [cursors.HISTORY, *journal_readers], event_readers
        self.used_bytes = sum(self.disk_bytes())
        """As of the latest step."""

    def step(self) -> float:
        regrouped = history.regroup(self._database)
        self._drop_finished()
        self.used_bytes = sum(self.disk_bytes())
        if self.used_bytes <= self._cap_bytes:
            return 0.0 if regrouped else 2.0
        history.regroup(self._database, everything=True)  # so that the roll-ups count what is about to go
        self._drop_finished()
        database_bytes, picture_bytes = self.disk_bytes()
        if database_bytes + picture_bytes <= self._cap_bytes:
            return 2.0
        first, second = self._drop_pictures, self._drop_history
        cuts = (first, second) if picture_bytes > database_bytes else (second, first)
        made_room = any(cut() for cut in (*cuts, self._drop_wafers, self._drop_undelivered, self._drop_hours))
        with self._database.write() as writer:
            [free_pages] = writer.execute("PRAGMA freelist_count").fetchone()
            for _ in range(free_pages):  # Python's sqlite3 steps this statement once, which frees one page
                writer.execute("PRAGMA incremental_vacuum(1)").fetchall()
        return 0.0 if made_room else 2.0

    def disk_bytes(self) -> tuple[int, int]:
        """Of the database, and of the picture files."""
        [(database_bytes, picture_bytes)] = self._database.rows(
            """SELECT (page_count - freelist_count) * page_size, (SELECT total(disk_bytes) FROM frames)
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
        )
        return database_bytes, int(picture_bytes)

    def _drop_finished(self) -> None:
        database = self._database
        [(last_event,)] = database.rows("SELECT coalesce(max(id), 0) FROM events")
        events_done = min([last_event - _EVENTS_KEPT, *map(database.cursor, self._event_readers)])
        with database.write() as writer:
            writer.execute("DELETE FROM journal WHERE id <= ?", [min(map(database.cursor, self._journal_readers))])
            writer.execute("DELETE FROM events WHERE id <= ?", [events_done])
            overflow = writer.execute("DELETE FROM events WHERE id <= ?", [last_event - _MOST_EVENTS]).rowcount
            database.count({"events_dropped_undelivered": overflow})

    def _drop_pictures(self) -> bool:
        oldest = self._database.rows(
            "SELECT id, camera, suffix FROM frames WHERE disk_bytes IS NOT NULL ORDER BY id LIMIT ?",
            self._cut_of("frames"),
        )
        frames.remove(self._database, oldest)
        return bool(oldest)

    def _drop_history(self) -> bool:
        """Safe for undelivered readings too, since the journal still has those."""
        return self._drop_oldest("history")

    def _drop_wafers(self) -> bool:
        with self._database.write() as writer:
            graded = writer.execute(
                "DELETE FROM probe_messages WHERE id <= ?", [self._database.cursor(cursors.WAFERS)]
            ).rowcount
        return bool(graded) or self._drop_oldest("wafers")

    def _drop_hours(self) -> bool:
        return self._drop_oldest("hours")

    def _drop_undelivered(self) -> bool:
        database = self._database
        with database.write() as writer:
            oldest = writer.execute(
                "SELECT id, count FROM journal WHERE id <= ? ORDER BY id LIMIT ?",
                (database.cursor(cursors.HISTORY), self._cut_of("journal")),
            ).fetchall()
            writer.executemany("DELETE FROM journal WHERE id = ?", [batch[:1] for batch in oldest])
            seen_by_all = min(map(database.cursor, self._journal_readers))
            database.count({"readings_dropped_undelivered": sum(count for id, count in oldest if id > seen_by_all)})
        return bool(oldest)

    def _drop_oldest(self, table: str) -> bool:
        with self._database.write() as writer:
            query = f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} ORDER BY rowid LIMIT ?)"
            return bool(writer.execute(query, [self._cut_of(table)]).rowcount)

    def _cut_of(self, table: str) -> int:
        [(span,)] = self._database.rows(
            f"SELECT coalesce((SELECT max(rowid) FROM {table}) - (SELECT min(rowid) FROM {table}), 0)"
        )
        return int(span * _SHARE_PER_CUT) + 1
