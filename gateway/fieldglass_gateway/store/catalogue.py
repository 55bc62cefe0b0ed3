"""The series that the gateway knows, with the latest measurement of each. Series are numbered from 0."""

import sqlite3

from fieldglass_gateway.store import history


class Catalogue:
    def __init__(self, connection: sqlite3.Connection) -> None:
        rows = connection.execute(
            "SELECT sensor, field, coalesce(last_us, 0), last_value FROM series ORDER BY id"
        ).fetchall()
        self.names: list[tuple[str, str]] = [row[:2] for row in rows]
        self.last_us: list[int] = [row[2] for row in rows]
        self.last_value: list[float | None] = [row[3] for row in rows]
        self.ids = {name: series for series, name in enumerate(self.names)}
        for batch in history.unfiled(connection):
            for series, time, value in history.latest_of(batch)[["series", "time", "value"]].tolist():
                if time >= self.last_us[series]:
                    self.last_us[series], self.last_value[series] = time, value

    def add(self, writer: sqlite3.Connection, name: tuple[str, str]) -> int:
        series = self.ids[name] = len(self.names)
        writer.execute("INSERT INTO series (id, sensor, field) VALUES (?, ?, ?)", (series, *name))
        self.last_us.append(0)
        self.last_value.append(None)
        self.names.append(name)
        return series
