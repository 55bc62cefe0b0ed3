"""Readings in order of arrival, a row a batch, so that a commit is one append however many sensors speak."""

import sqlite3
import zlib
from collections.abc import Iterator

import numpy as np

from fieldglass.arrays import Array
from fieldglass.readings.records import RECORD, joined
from fieldglass_gateway.store.database import Database


def pack(records: Array, level: int = 0) -> bytes:
    """At level 0 zlib only adds a checksum, which SQLite lacks."""
    return zlib.compress(records.tobytes(), level)


def unpack(blob: bytes) -> Array:
    try:
        return np.frombuffer(zlib.decompress(blob), RECORD)
    except (zlib.error, TypeError):
        raise sqlite3.DatabaseError("a batch of readings fails its checksum") from None


def append(database: Database, records: Array) -> None:
    if len(records):
        with database.write() as writer:
            writer.execute("INSERT INTO journal VALUES (NULL, ?, ?)", (len(records), pack(records)))


def batches_after(connection: sqlite3.Connection, position: int) -> Iterator[tuple[int, Array]]:
    for row, blob in connection.execute("SELECT id, records FROM journal WHERE id > ?", [position]):
        yield row, unpack(blob)


def read_after(connection: sqlite3.Connection, position: int, enough: int) -> tuple[int, Array]:
    """Whole batches until there are `enough` records, and the position of the last."""
    batches, count = [], 0
    for row, batch in batches_after(connection, position):
        position = row
        batches.append(batch)
        if (count := count + len(batch)) >= enough:
            break
    return position, joined(batches)


def waiting(database: Database, cursor: str) -> tuple[int, int]:
    """How many batches, and how many records, lie past a cursor."""
    [(batches, records)] = database.rows(
        "SELECT count(*), total(count) FROM journal WHERE id > ?", database.cursor(cursor)
    )
    return batches, int(records)
