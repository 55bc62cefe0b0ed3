"""Faces and retinas are personal data, and are kept only so long."""

from fieldglass.times import DAY, now_us
from fieldglass_gateway.store import frames
from fieldglass_gateway.store.database import Database

_FRAMES_PER_ROUND, _LONGEST_REST_S = 500, 600


def forget_old_frames(database: Database, days: float) -> float:
    """Those of cameras with tasks, and their results. Returns how long to rest."""
    oldest_us = now_us() - round(days * DAY)
    doomed = database.rows(
        """SELECT id, camera, suffix FROM analyses CROSS JOIN frames ON id = frame
        WHERE time_us < ? AND restored_by NOT NULL LIMIT ?""",
        oldest_us,
        _FRAMES_PER_ROUND,
    )
    frames.remove(database, doomed)
    with database.write() as writer:
        writer.execute("DELETE FROM events WHERE kind IN ('masks', 'face', 'retina') AND time_us < ?", [oldest_us])
    return 0.0 if doomed else min(days * 86_400 / 10, _LONGEST_REST_S)
