"""Publishes results and alerts on MQTT. Pictures never go this way."""

import json
from queue import Empty, SimpleQueue

from paho.mqtt.reasoncodes import ReasonCode

from fieldglass.config.shared import OWN_TOPICS, Broker
from fieldglass.errors import OutageError
from fieldglass.times import rfc3339
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.store import cursors, events
from fieldglass_gateway.store.database import Database
from fieldglass_hardware.mqtt import start_client

_UNANNOUNCED = {"health", "link"}  # they would only be noise on the broker
_ANSWER_S = 3.0


class Announcer:
    """paho repeats a message until the broker answers, through any reconnection, so it is handed each only once."""

    def __init__(self, broker: Broker, site: str, database: Database, readings: ReadingIntake) -> None:
        self.client, self._site = start_client(broker), site
        self._database, self._readings = database, readings
        self._batch: list[events.Event] = []
        self._unanswered = self._refused = 0
        self._answers: SimpleQueue[ReasonCode] = SimpleQueue()
        self.client.on_publish = lambda _client, _data, _id, reason, _properties: self._answers.put(reason)

    def step(self) -> float:
        if not self._batch and not self._readings.is_holding and self.client.is_connected():
            self._send_batch()
        while self._unanswered:
            try:
                self._refused += self._answers.get(timeout=_ANSWER_S).is_failure
            except Empty:
                raise OutageError("the broker does not acknowledge our results") from None
            self._unanswered -= 1
        if self._batch:
            with self._database.write():
                self._database.advance(cursors.MQTT_EVENTS, self._batch[-1].id)
                self._database.count({"broker_refused": self._refused})
            self._batch, self._refused = [], 0
        return 0.2

    def _send_batch(self) -> None:
        self._batch = events.after(self._database, self._database.cursor(cursors.MQTT_EVENTS))
        for event in self._batch:
            if event.kind not in _UNANNOUNCED:
                self.client.publish(f"{OWN_TOPICS}{self._site}/{event.kind}", _payload(event), qos=1)
                self._unanswered += 1


def _payload(event: events.Event) -> str:
    fields = {name: value for name, value in event.fields.items() if name != "contour"}
    return json.dumps({"format": 1, "id": event.id, "time": rfc3339(event.time_us), **event.tags, **fields})
