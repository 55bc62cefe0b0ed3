"""Publishes results and alerts on MQTT. Pictures never go this way."""

import json
import time

from fieldglass.config.shared import OWN_TOPICS, Broker
from fieldglass.errors import OutageError
from fieldglass.times import rfc3339
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.store import cursors, events
from fieldglass_gateway.store.database import Database
from fieldglass_hardware.mqtt import start_client

_UNANNOUNCED = {"health", "link"}  # they would only be noise on the broker


class Announcer:
    def __init__(self, broker: Broker, site: str, database: Database, readings: ReadingIntake) -> None:
        self.client, self._site = start_client(broker), site
        self._database, self._readings = database, readings

    def step(self) -> float:
        if self._readings.is_holding or not self.client.is_connected():
            return 0.2
        waiting = events.after(self._database, self._database.cursor(cursors.MQTT_EVENTS))
        sendings = [
            self.client.publish(f"{OWN_TOPICS}{self._site}/{event.kind}", _payload(event), qos=1)
            for event in waiting
            if event.kind not in _UNANNOUNCED
        ]
        deadline = time.monotonic() + 3
        while not all(sending.rc == 0 and sending.is_published() for sending in sendings):
            if time.monotonic() > deadline:
                raise OutageError("the broker does not acknowledge our results")
            time.sleep(0.01)
        if waiting:
            self._database.advance(cursors.MQTT_EVENTS, waiting[-1].id)
        return 0.2


def _payload(event: events.Event) -> str:
    fields = {name: value for name, value in event.fields.items() if name != "contour"}
    return json.dumps({"format": 1, "id": event.id, "time": rfc3339(event.time_us), **event.tags, **fields})
