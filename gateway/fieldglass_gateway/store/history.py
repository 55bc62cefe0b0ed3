"""Readings by sensor and time: the journal, regrouped now and then, and hourly roll-ups that outlast it."""

import sqlite3
from collections.abc import Iterator, Sequence

import numpy as np

from fieldglass.arrays import Array
from fieldglass.readings.records import Kind, by_series, joined
from fieldglass.times import HOUR
from fieldglass_gateway.store import cursors, journal
from fieldglass_gateway.store.database import Database

ALL_TIME = (-(2**62), 2**62)
_RECORDS_PER_ROUND, _BATCHES_PER_ROUND = 250_000, 500
_RECORDS_PER_CHUNK = 2000  # a chunk is unpacked whole, however little of it is wanted

Span = tuple[int, int, int]
"""Series, first and last time."""
Hour = tuple[int, int, int, float, float, float]
"""Series, start, count, total, lowest and highest."""


def regroup(database: Database, everything: bool = False) -> bool:
    """Files the journal's newest batches by series, if there are enough to be worth it."""
    batches, count = journal.waiting(database, cursors.HISTORY)
    if not batches or not (everything or count >= _RECORDS_PER_ROUND or batches >= _BATCHES_PER_ROUND):
        return False
    with database.read() as reader:
        position, records = journal.read_after(reader, database.cursor(cursors.HISTORY), _RECORDS_PER_ROUND)
    chunks = [
        (int(chunk["series"][0]), int(chunk["time"].min()), int(chunk["time"].max()), journal.pack(chunk, level=1))
        for own in by_series(records)
        for chunk in (own[first : first + _RECORDS_PER_CHUNK] for first in range(0, len(own), _RECORDS_PER_CHUNK))
    ]
    hours, latest = hours_of(records), latest_of(records)[["time", "value", "series"]].tolist()
    with database.write() as writer:
        writer.executemany("INSERT INTO history VALUES (NULL, ?, ?, ?, ?)", chunks)
        writer.executemany(
            """INSERT INTO hours VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (series, hour_us) DO UPDATE SET
            count = count + excluded.count, total = total + excluded.total,
            low = min(low, excluded.low), high = max(high, excluded.high)""",
            hours,
        )
        writer.executemany(
            "UPDATE series SET last_us = ?1, last_value = ?2 WHERE id = ?3 AND coalesce(last_us, ?1) <= ?1", latest
        )
        database.advance(cursors.HISTORY, position)
    return True


def unfiled(connection: sqlite3.Connection) -> Iterator[Array]:
    """A batch at a time, since a backlog may be larger than memory."""
    return (batch for _, batch in journal.batches_after(connection, cursors.position(connection, cursors.HISTORY)))


def read(connection: sqlite3.Connection, spans: Sequence[Span]) -> Iterator[Array]:
    """For each span: its records, in order of arrival."""
    for span, newest in zip(spans, unfiled_of(connection, [series for series, _, _ in spans]), strict=True):
        yield read_span(connection, span, newest)


def read_span(connection: sqlite3.Connection, span: Span, newest: Array) -> Array:
    """`newest` is what `unfiled_of` gives for the series."""
    _, first_us, last_us = span
    rows = connection.execute(
        "SELECT id, records FROM history WHERE series = ? AND last_us >= ? AND first_us <= ?", span
    )
    records = joined([*(journal.unpack(blob) for _, blob in sorted(rows)), newest])
    return records.compress((first_us <= records["time"]) & (records["time"] <= last_us))


def read_latest(connection: sqlite3.Connection, ids: Sequence[int], enough: int) -> Iterator[Array]:
    """For each series: its latest records, `enough` or more if it has them, in order of arrival."""
    for series, newest in zip(ids, unfiled_of(connection, ids), strict=True):
        chunks, count = [], len(newest)
        for id, blob in connection.execute(
            "SELECT id, records FROM history WHERE series = ? ORDER BY last_us DESC", [series]
        ):
            if count >= enough:
                break
            chunks.append((id, journal.unpack(blob)))
            count += len(chunks[-1][1])
        yield joined([*(chunk for _, chunk in sorted(chunks)), newest])


def unfiled_of(connection: sqlite3.Connection, ids: Sequence[int]) -> list[Array]:
    is_wanted = np.zeros(max(ids, default=0) + 2, bool)  # the last stands for all higher series
    is_wanted[list(ids)] = True
    newest = joined([batch.compress(is_wanted.take(batch["series"], mode="clip")) for batch in unfiled(connection)])
    chunks = {int(chunk["series"][0]): chunk for chunk in by_series(newest)}
    return [chunks.get(series, newest[:0]) for series in ids]


def read_hours(connection: sqlite3.Connection, span: Span, newest: Array) -> Array:
    """Rows of start, count, total, lowest and highest, in time order. An hour that is not all filed has two."""
    series, first_us, last_us = span
    filed = connection.execute(
        "SELECT hour_us, count, total, low, high FROM hours WHERE series = ? AND hour_us > ? AND hour_us <= ?",
        (series, first_us - HOUR, last_us),
    ).fetchall()
    rest = (hour[1:] for hour in hours_of(newest) if first_us - HOUR < hour[1] <= last_us)
    return np.reshape(sorted([*filed, *rest]), (-1, 5))


def hours_of(records: Array) -> list[Hour]:
    measured, starts = _sorted_measurements(records, HOUR)
    if not len(measured):
        return []
    firsts, values = measured[starts], measured["value"]
    columns = firsts["series"], firsts["time"] // HOUR * HOUR, np.diff(starts, append=len(values))
    sums = (operation.reduceat(values, starts) for operation in (np.add, np.minimum, np.maximum))
    return list(zip(*(column.tolist() for column in (*columns, *sums)), strict=True))


def latest_of(records: Array) -> Array:
    """The latest measurement of each series."""
    measured, starts = _sorted_measurements(records, ALL_TIME[1])
    return np.asarray(measured[np.roll(starts, -1) - 1])


def _sorted_measurements(records: Array, span_us: int) -> tuple[Array, Array]:
    """By series and time, and the index at which each series' each span starts."""
    measured = records[records["kind"] == Kind.MEASURED]
    measured = measured[np.lexsort((measured["time"], measured["series"]))]
    changes = np.diff(measured["series"].astype(int), prepend=-1) | np.diff(measured["time"] // span_us, prepend=0)
    return measured, np.flatnonzero(changes)
