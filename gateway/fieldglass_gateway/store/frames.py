"""Frames. One lies in the database from its arrival until it and its restored copy are safely files."""

from pathlib import Path
from typing import NamedTuple

from fieldglass.arrays import Size
from fieldglass.times import Moment
from fieldglass_gateway.store.database import Database

UNREADABLE = "unreadable"


class Frame(NamedTuple):
    camera: str
    taken: Moment
    full_size: Size
    measured: bool
    byte_count: int
    airtime_s: float
    suffix: str
    picture: bytes


def add(database: Database, frame: Frame) -> None:
    with database.write() as writer:
        writer.execute(
            """INSERT INTO frames
            (camera, boot, uptime_s, time_us, width, height, measured, bytes, airtime_s, suffix, picture)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (frame.camera, *frame.taken, *frame.full_size, *frame[3:]),
        )
        database.count({"frames_received": 1})


def next_to_restore(database: Database) -> tuple[int, Frame] | None:
    for id, camera, boot, uptime_s, time_us, width, height, *rest in database.rows(
        """SELECT id, camera, boot, uptime_s, time_us, width, height, measured, bytes, airtime_s, suffix, picture
        FROM frames WHERE restored_by IS NULL ORDER BY id LIMIT 1"""
    ):
        return id, Frame(camera, Moment(boot, uptime_s, time_us), (width, height), *rest)
    return None


def mark_restored(database: Database, id: int, restored_by: str, disk_bytes: int) -> None:
    with database.write() as writer:
        writer.execute(
            "UPDATE frames SET restored_by = ?, disk_bytes = ?, picture = NULL WHERE id = ?",
            (restored_by, disk_bytes, id),
        )
        database.count({"frames_unreadable" if restored_by == UNREADABLE else "frames_restored": 1})


def paths(database: Database, id: int, camera: str, suffix: str) -> dict[str, Path]:
    folder = database.folder / "pictures" / camera
    return {"received": folder / f"{id:08}-received{suffix}", "restored": folder / f"{id:08}-restored.png"}
