"""The latest messages over each node's links, and what each node last said of itself."""

import json
from collections.abc import Mapping

from fieldglass.times import Moment, rfc3339
from fieldglass_gateway.store import events
from fieldglass_gateway.store.database import Database

_MESSAGES_KEPT = 50_000


def add_message(database: Database, node: str, way: str, figures: Mapping[str, float | None]) -> None:
    with database.write() as writer:
        row = writer.execute(
            """INSERT INTO links
            VALUES (NULL, :boot, :uptime_s, :wall_us, :node, :way, :bytes, :airtime_s, :rssi_dbm, :snr_db)""",
            {**Moment.now()._asdict(), "node": node, "way": way, **figures},
        ).lastrowid
        writer.execute("DELETE FROM links WHERE id <= ? - ?", (row, _MESSAGES_KEPT))
        events.record(database, "link", {"node": node, "way": way}, figures)


def add_health(database: Database, node: str, health: Mapping[str, float], made: Moment) -> None:
    with database.write() as writer:
        writer.execute("REPLACE INTO node_health VALUES (?, ?)", (node, json.dumps(health)))
        events.record(database, "node", {"node": node}, health, made)


def last_heard(database: Database) -> dict[str, str]:
    return {
        node: rfc3339(time_us) for node, time_us in database.rows("SELECT node, max(time_us) FROM links GROUP BY node")
    }
