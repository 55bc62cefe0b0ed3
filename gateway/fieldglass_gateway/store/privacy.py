"""Faces and retinas are personal data, and are kept only so long."""

from fieldglass.times import DAY, now_us
from fieldglass_gateway.store import frames
from fieldglass_gateway.store.database import Database

_FRAMES_PER_ROUND, _LONGEST_REST_S = 500, 600


def forget_old_frames(database: Database, days: float) -> float:
    """Those of cameras with tasks, and their results. Returns how long to rest."""
    doomed = database.rows(
        """SELECT id, camera, suffix FROM analyses CROSS JOIN frames ON id = frame
        WHERE time_us < ? AND restored_by NOT NULL LIMIT ?""",
        now_us() - round(days * DAY),
        _FRAMES_PER_ROUND,
    )
    frames.remove(database, doomed)
    return 0.0 if doomed else min(days * 86_400 / 10, _LONGEST_REST_S)
