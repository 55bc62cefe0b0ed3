"""Follows the journal and the events into InfluxDB. A cursor moves only after the server has answered."""

from fieldglass.config.gateway import Influx
from fieldglass.times import now_us
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.outputs.influx_server import InfluxServer
from fieldglass_gateway.outputs.line_protocol import LineWriter
from fieldglass_gateway.store import cursors, events, journal
from fieldglass_gateway.store.database import Database

_LINES_PER_WRITE = 5000


class InfluxOutput:
    def __init__(self, config: Influx, site: str, database: Database, readings: ReadingIntake) -> None:
        self.server, self._database, self._readings = InfluxServer(config), database, readings
        self._writer = LineWriter(site, lambda series: readings.catalogue.names[series])
        self._position, self._event_position = database.cursor(cursors.INFLUX), database.cursor(cursors.INFLUX_EVENTS)

    @property
    def is_caught_up(self) -> bool:
        return not (
            journal.waiting(self._database, cursors.INFLUX)[0] or events.after(self._database, self._event_position, 1)
        )

    def step(self) -> float:
        database = self._database
        with database.read() as reader:
            position, records = journal.read_after(reader, self._position, _LINES_PER_WRITE)
        happenings = [] if self._readings.is_holding else events.after(database, self._event_position)
        lines = self._writer.of_records(records) + [
            self._writer.of_event(event) for event in happenings if event.fields
        ]
        if position == self._position and not happenings:
            return 0.1

        probe = self._writer.of_event(events.Event(0, now_us(), "probe", {}, {"ok": 1}))
        refusals = []
        for first in range(0, len(lines), _LINES_PER_WRITE):  # one batch of the journal may be too much for the timeout
            refusals += self.server.write(lines[first : first + _LINES_PER_WRITE], probe)
        event_position = happenings[-1].id if happenings else self._event_position
        with database.write():
            database.advance(cursors.INFLUX, position)
            database.advance(cursors.INFLUX_EVENTS, event_position)
            database.count({"influx_written": len(lines) - len(refusals), "influx_refused": len(refusals)})
            database.set_aside([("InfluxDB", reason, line.encode()) for line, reason in refusals])
        self._position, self._event_position = position, event_position
        return 0.0 if len(lines) >= _LINES_PER_WRITE else 0.1
