"""Frames. One lies in the database from its arrival until it and its restored copy are safely files."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fieldglass.arrays import Size
from fieldglass.tasks import Task
from fieldglass.times import Moment
from fieldglass_gateway.store.database import Database

UNREADABLE = "unreadable"
_DIGESTS_KEPT = 4000


class Frame(NamedTuple):
    camera: str
    taken: Moment
    full_size: Size
    measured: bool
    byte_count: int
    airtime_s: float
    suffix: str
    picture: bytes
    tasks: tuple[Task, ...] = ()


def add(database: Database, frame: Frame, may_be_repeat: bool = False) -> bool:
    """Whether it was new."""
    digest = hashlib.blake2b(frame.picture, digest_size=16, key=frame.camera.encode()).digest()
    with database.write() as writer:
        if may_be_repeat and writer.execute("SELECT 1 FROM frame_digests WHERE digest = ?", [digest]).fetchone():
            return False
        id = writer.execute(
            """INSERT INTO frames
            (camera, boot, uptime_s, time_us, width, height, measured, bytes, airtime_s, suffix, picture)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (frame.camera, *frame.taken, *frame.full_size, *frame[3:-1]),
        ).lastrowid
        if frame.tasks:
            writer.execute("REPLACE INTO analyses VALUES (?, ?, NULL)", (id, json.dumps(frame.tasks)))
        writer.execute("REPLACE INTO frame_digests VALUES (?, ?)", (id, digest))
        writer.execute("DELETE FROM frame_digests WHERE frame <= ? - ?", (id, _DIGESTS_KEPT))
        database.count({"frames_received": 1})
    return True


def next_to_restore(database: Database) -> tuple[int, Frame] | None:
    for id, camera, boot, uptime_s, time_us, width, height, *rest, tasks in database.rows(
        """SELECT id, camera, boot, uptime_s, time_us, width, height, measured, bytes, airtime_s, suffix, picture,
        coalesce(tasks, '[]') FROM frames LEFT JOIN analyses ON frame = id
        WHERE restored_by IS NULL ORDER BY id LIMIT 1"""
    ):
        return id, Frame(camera, Moment(boot, uptime_s, time_us), (width, height), *rest)._replace(
            tasks=tuple(json.loads(tasks))
        )
    return None


def mark_restored(database: Database, id: int, restored_by: str, disk_bytes: int, results: Mapping[str, Any]) -> None:
    with database.write() as writer:
        writer.execute("UPDATE analyses SET results = ? WHERE frame = ?", (json.dumps(results), id))
        writer.execute(
            "UPDATE frames SET restored_by = ?, disk_bytes = ?, picture = NULL WHERE id = ?",
            (restored_by, disk_bytes, id),
        )
        database.count({"frames_unreadable" if restored_by == UNREADABLE else "frames_restored": 1})


def remove(database: Database, doomed: Sequence[tuple[int, str, str]]) -> None:
    """By id, camera and suffix: their files, their rows and their results."""
    for frame in doomed:
        for path in paths(database, *frame).values():
            path.unlink(missing_ok=True)
    with database.write() as writer:
        for statement in ("DELETE FROM frames WHERE id = ?", "DELETE FROM analyses WHERE frame = ?"):
            writer.executemany(statement, [frame[:1] for frame in doomed])


def paths(database: Database, id: int, camera: str, suffix: str) -> dict[str, Path]:
    folder = database.folder / "pictures" / camera
    return {"received": folder / f"{id:08}-received{suffix}", "restored": folder / f"{id:08}-restored.png"}
