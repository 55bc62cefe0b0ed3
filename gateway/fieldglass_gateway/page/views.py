"""What the page shows, read from the store."""

import json
from typing import Any

from fieldglass.readings.records import current, described
from fieldglass.times import rfc3339
from fieldglass_gateway.store import history
from fieldglass_gateway.store.catalogue import Catalogue
from fieldglass_gateway.store.database import Database

_WAFERS_SHOWN = 8


def latest_frames(database: Database) -> list[dict[str, Any]]:
    keys = "frame", "camera", "time", "width", "height", "bytes", "airtime_s", "restored_by"
    rows = database.rows(
        """SELECT id, camera, time_us, width, height, bytes, airtime_s, restored_by FROM frames
        WHERE id IN (SELECT max(id) FROM frames WHERE disk_bytes > 0 GROUP BY camera) ORDER BY camera"""
    )
    return [dict(zip(keys, row, strict=True)) | {"time": rfc3339(row[2])} for row in rows]


def latest_wafers(database: Database) -> list[dict[str, Any]]:
    rows = database.rows(
        "SELECT id, time_us, probe, grade, contour NOT NULL FROM wafers ORDER BY id DESC LIMIT ?", _WAFERS_SHOWN
    )
    return [
        {"id": id, "time": rfc3339(time_us), "probe": probe, "has_contour": bool(has_contour), **json.loads(grade)}
        for id, time_us, probe, grade, has_contour in rows
    ]


def sensors(
    database: Database, catalogue: Catalogue, search: str, offset: int, limit: int, points: int
) -> dict[str, Any]:
    names = {series: f"{sensor}/{field}" for series, (sensor, field) in enumerate(catalogue.names[:])}
    matching = sorted(
        (series for series, name in names.items() if search.casefold() in name.casefold()), key=names.__getitem__
    )
    shown = matching[offset : offset + limit]
    with database.read() as reader:
        recent = history.read_latest(reader, shown, points)
        listed = [
            {
                "id": series,
                "name": names[series],
                "value": catalogue.last_value[series],
                "time": rfc3339(catalogue.last_us[series]),
                "readings": list(described(current(records)[::-1][:points][::-1])),
            }
            for series, records in zip(shown, recent, strict=True)
        ]
    return {"total": len(matching), "sensors": listed}
