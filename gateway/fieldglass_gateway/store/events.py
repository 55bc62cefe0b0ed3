"""What happened besides readings: frames, results, alerts and health, waiting for InfluxDB and MQTT."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from fieldglass.times import Moment
from fieldglass_gateway.store.database import Database

Fields = Mapping[str, float | str | None]


class Event(NamedTuple):
    id: int
    time_us: int
    kind: str
    tags: dict[str, str]
    fields: dict[str, float | str]


def record(
    database: Database, kind: str, tags: Mapping[str, str], fields: Fields, moment: Moment | None = None
) -> None:
    known = {name: value for name, value in fields.items() if value is not None}
    with database.write() as writer:
        row = *(moment or Moment.now()), kind, json.dumps(tags), json.dumps(known)
        writer.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)


def after(database: Database, position: int, most: int = 500) -> list[Event]:
    rows = database.rows("SELECT id, time_us, kind, tags, fields FROM events WHERE id > ? LIMIT ?", position, most)
    return [Event(id, time_us, kind, json.loads(tags), json.loads(fields)) for id, time_us, kind, tags, fields in rows]
