"""Who follows the store, and how far each has come. The names are part of the stored format."""

import sqlite3

HISTORY, FILLER, INFLUX = "history", "filler", "influx"
"""These follow the journal."""
INFLUX_EVENTS, MQTT_EVENTS = "influx events", "mqtt events"
WAFERS = "wafers"


def position(connection: sqlite3.Connection, name: str) -> int:
    """The last row that `name` has finished with."""
    row = connection.execute("SELECT position FROM cursors WHERE name = ?", [name]).fetchone()
    return int(row[0]) if row else 0
