"""What the API says of frames, their results, and wafers."""

import json
from typing import Any

from fieldglass.times import DAY, HOUR, now_us, rfc3339
from fieldglass_gateway.store.database import Database

Json = dict[str, Any]

_WAFERS_SHOWN = 12
_FRAME_KEYS = "frame", "camera", "time", "width", "height", "bytes", "airtime_s", "restored_by", "results"
_FRAMES = """SELECT id, camera, time_us, width, height, bytes, airtime_s, restored_by, coalesce(results, '{}')
    FROM frames LEFT JOIN analyses ON frame = id WHERE disk_bytes > 0"""
# It hops along the index from name to name, where DISTINCT would read an entry for every frame.
_CAMERAS = """WITH RECURSIVE names(name) AS (
    SELECT min(camera) FROM frames
    UNION ALL SELECT (SELECT min(camera) FROM frames WHERE camera > name) FROM names WHERE name NOT NULL
) SELECT name FROM names WHERE name NOT NULL"""


def cameras(database: Database) -> list[Json]:
    """The latest frame of each, with what the camera has cost of late."""
    return [
        frame | {"last_hour": _costs(database, camera, HOUR), "last_day": _costs(database, camera, DAY)}
        for (camera,) in database.rows(_CAMERAS)
        for frame in frames_of(database, camera, 2**62, 1)
    ]


def frames_of(database: Database, camera: str, before: int, limit: int) -> list[Json]:
    return _frames(database, "AND camera = ? AND id < ? ORDER BY id DESC LIMIT ?", camera, before, limit)


def screenings(database: Database, before: int, limit: int) -> list[Json]:
    latest = "SELECT frame FROM analyses WHERE tasks LIKE '%retina%' AND frame < ? ORDER BY frame DESC LIMIT ?"
    return _frames(database, f"AND id IN ({latest}) ORDER BY id DESC", before, limit)


def wafers(database: Database) -> list[Json]:
    rows = database.rows(
        "SELECT id, time_us, probe, grade, contour NOT NULL FROM wafers ORDER BY id DESC LIMIT ?", _WAFERS_SHOWN
    )
    return [
        {"id": id, "time": rfc3339(time_us), "probe": probe, "has_contour": bool(has_contour), **json.loads(grade)}
        for id, time_us, probe, grade, has_contour in rows
    ]


def _costs(database: Database, camera: str, span_us: int) -> Json:
    query = "SELECT count(*), total(bytes), total(airtime_s) FROM frames WHERE camera = ? AND time_us > ?"
    [(count, byte_count, airtime_s)] = database.rows(query, camera, now_us() - span_us)
    return {"frames": count, "bytes": byte_count, "airtime_s": airtime_s}


def _frames(database: Database, narrowing: str, *parameters: object) -> list[Json]:
    return [
        dict(zip(_FRAME_KEYS, row, strict=True)) | {"time": rfc3339(row[2]), "results": json.loads(row[-1])}
        for row in database.rows(f"{_FRAMES} {narrowing}", *parameters)
    ]
