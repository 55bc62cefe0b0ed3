"""Rebuilds a damaged database from the rows that can still be read, and keeps the old file beside it."""

import logging
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from fieldglass.times import now_us
from fieldglass_gateway.store import journal
from fieldglass_gateway.store.database import FILE_NAME, Database, is_damage

log = logging.getLogger(__name__)

_LARGEST_CHECKED_BYTES = 200_000_000  # checking more would hold up the start; damage is still caught when it is met
_MOST_ROWS_SKIPPED = 1 << 40


def open_or_salvage(folder: Path) -> Database:
    path = folder / FILE_NAME
    if path.exists() and path.stat().st_size < _LARGEST_CHECKED_BYTES and not _is_sound(path):
        salvage(folder)
    return Database(folder)


def salvage(folder: Path) -> None:
    """The damaged file stays in place until the new one is whole, so a power cut meanwhile loses nothing more."""
    workshop, kept = folder / "salvage", folder / f"damaged-{now_us()}.db"
    shutil.rmtree(workshop, ignore_errors=True)
    with (
        closing(Database(workshop)) as fresh,
        closing(sqlite3.connect(folder / FILE_NAME)) as damaged,
        fresh.write() as writer,
    ):
        with suppress(sqlite3.DatabaseError):
            damaged.execute("PRAGMA writable_schema = ON")  # lets SQLite open a file that has lost its end
        copied = 0
        for (table,) in writer.execute(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        ).fetchall():
            for row in _readable_rows(damaged, table):
                with suppress(sqlite3.DatabaseError):
                    if table in ("journal", "history"):
                        journal.unpack(row[-1])
                    copied += writer.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row).rowcount
        _mend_references(writer)
        fresh.count({"salvages": 1})
        fresh.set_aside(
            [(FILE_NAME, f"it was damaged; {copied} rows were saved, and the old file is {kept.name}", b"")]
        )
    for suffix in ("-wal", "-shm"):
        with suppress(FileNotFoundError):
            (folder / f"{FILE_NAME}{suffix}").rename(f"{kept}{suffix}")
    (folder / FILE_NAME).rename(kept)
    (workshop / FILE_NAME).rename(folder / FILE_NAME)
    shutil.rmtree(workshop)
    log.warning("the journal was damaged; %d rows were salvaged, and the old file is kept as %s", copied, kept)


def _is_sound(path: Path) -> bool:
    with closing(sqlite3.connect(path)) as connection:
        try:
            return bool(connection.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok")
        except sqlite3.DatabaseError as error:
            return not is_damage(error)


def _readable_rows(damaged: sqlite3.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    """Jumps ever further past a bad page until rows can be read again."""
    position, jump = -1, 1
    while jump < _MOST_ROWS_SKIPPED:
        try:
            row = damaged.execute(
                f"SELECT rowid, * FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1", [position]
            ).fetchone()
        except sqlite3.DatabaseError:
            position, jump = position + max(jump >> 10, 1), jump + max(jump >> 4, 1)
            continue
        if row is None:
            return
        position, jump = max(row[0], position + 1), 1
        yield row[1:]


def _mend_references(writer: sqlite3.Connection) -> None:
    """New rows must come after every cursor, and no lost series' number may pass to another sensor."""
    [furthest] = writer.execute("SELECT coalesce(max(position), 0) FROM cursors").fetchone()
    for table in ("journal", "events", "probe_messages"):
        [last] = writer.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()
        writer.execute("DELETE FROM sqlite_sequence WHERE name = ?", [table])
        writer.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, max(last, furthest)))
    in_use = [
        series for (series,) in writer.execute("SELECT max(series) FROM history UNION SELECT max(id) FROM series")
    ]
    in_use += [int(journal.unpack(blob)["series"].max()) for (blob,) in writer.execute("SELECT records FROM journal")]
    numbers = range(max((series + 1 for series in in_use if series is not None), default=0))
    writer.executemany(
        "INSERT OR IGNORE INTO series (id, sensor, field) VALUES (?1, 'salvaged', 'series ' || ?1)", zip(numbers)
    )
