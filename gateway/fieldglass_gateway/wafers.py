"""Grades the wafer maps that probes have sent."""

import base64
import json
from contextlib import suppress
from typing import Any

from fieldglass.config.gateway import GatewayConfig, WaferProbe
from fieldglass.errors import InputError
from fieldglass.models.runner import Runner
from fieldglass.times import Moment
from fieldglass.wafers.grading import WaferGrader
from fieldglass.wafers.maps import WaferMap
from fieldglass.wafers.reading import Result, wafers_in_message
from fieldglass_gateway.store import cursors, events
from fieldglass_gateway.store.database import Database

_CONTOUR_DPI = 90  # keeps the picture well under InfluxDB's 64 KB for a string


def add_message(database: Database, probe: str, payload: bytes, moment: Moment, redelivered: bool = False) -> bool:
    """False for a broker's repeat of a message that we have."""
    with database.write() as writer:
        recent = (
            "SELECT 1 FROM (SELECT * FROM probe_messages ORDER BY id DESC LIMIT 4000) WHERE probe = ? AND payload = ?"
        )
        if redelivered and writer.execute(recent, (probe, payload)).fetchone():
            return False
        writer.execute("INSERT INTO probe_messages VALUES (NULL, ?, ?, ?, ?, ?)", (*moment, probe, payload))
    return True


class WaferGrading:
    def __init__(self, config: GatewayConfig, database: Database) -> None:
        self._database = database
        self._probes = {
            probe.name: (probe, WaferGrader(probe.limit_percent, Runner.load(probe.model) if probe.model else None))
            for probe in config.wafers
        }

    @property
    def is_caught_up(self) -> bool:
        return not self._waiting()

    def step(self) -> float:
        for id, boot, uptime_s, time_us, name, payload in self._waiting():
            probe, grader = self._probes.get(name) or (WaferProbe(name=name, topic="-"), WaferGrader())
            results = _read(payload, probe)
            graded = [(grader(wafer), _contour(wafer, probe)) for wafer in results if isinstance(wafer, WaferMap)]
            with self._database.write():
                self._database.set_aside(
                    [(f"probe {name}", str(error), payload) for error in results if isinstance(error, InputError)]
                )
                self._database.count({"wafers_graded": len(graded), "wafers_refused": len(results) - len(graded)})
                for grade, contour in graded:
                    self._keep(name, grade, contour, Moment(boot, uptime_s, time_us))
                self._database.advance(cursors.WAFERS, id)
            return 0.0
        return 0.2

    def _waiting(self) -> list[Any]:
        return self._database.rows(
            "SELECT * FROM probe_messages WHERE id > ? LIMIT 1", self._database.cursor(cursors.WAFERS)
        )

    def _keep(self, probe: str, grade: dict[str, Any], contour: bytes | None, moment: Moment) -> None:
        with self._database.write() as writer:
            writer.execute(
                "INSERT INTO wafers VALUES (NULL, ?, ?, ?, ?, ?, ?)", (*moment, probe, json.dumps(grade), contour)
            )
        picture = contour and f"data:image/png;base64,{base64.b64encode(contour).decode()}"
        events.record(self._database, "wafer", {"probe": probe}, {**grade, "contour": picture or None}, moment)


def _read(payload: bytes, probe: WaferProbe) -> list[Result]:
    try:
        results = wafers_in_message(payload, "the message")
    except InputError as error:
        return [error]
    return [
        InputError(f"wafer {wafer.name} has {len(wafer.values)} points, and `wafers.points` is {probe.points}")
        if isinstance(wafer, WaferMap) and len(wafer.values) != probe.points
        else wafer
        for wafer in results
    ]


def _contour(wafer: WaferMap, probe: WaferProbe) -> bytes | None:
    from fieldglass.wafers.contour import contour_png  # matplotlib is large, and most sites have no probe

    with suppress(InputError):
        return contour_png(wafer, probe.limit_percent, _CONTOUR_DPI)
    return None
