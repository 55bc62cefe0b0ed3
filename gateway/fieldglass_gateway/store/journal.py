"""Readings in order of arrival, a row a batch, so that a commit is one append however many sensors speak."""

import sqlite3
import zlib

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


def read_after(connection: sqlite3.Connection, position: int, enough: float = float("inf")) -> tuple[int, Array]:
    """Whole batches until there are `enough` records, and the position of the last."""
    batches, count = [], 0
    for row, blob in connection.execute("SELECT id, records FROM journal WHERE id > ?", [position]):
        position = row
        batches.append(unpack(blob))
        if (count := count + len(batches[-1])) >= enough:
            break
    return position, joined(batches)


def waiting(database: Database, cursor: str) -> tuple[int, int]:
    """How many batches, and how many records, lie past a cursor."""
    [(batches, records)] = database.rows(
        "SELECT count(*), total(count) FROM journal WHERE id > ?", database.cursor(cursor)
    )
    return batches, int(records)
