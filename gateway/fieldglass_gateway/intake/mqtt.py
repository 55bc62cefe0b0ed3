"""Takes readings, wafer maps and third-party cameras' pictures off the broker."""

import io
import re
import time
from functools import lru_cache

from paho.mqtt.client import topic_matches_sub
from PIL import ExifTags, Image

from fieldglass.codec.frame import check_size
from fieldglass.config.gateway import GatewayConfig, JpegCamera, Mqtt, WaferProbe
from fieldglass.errors import InputError
from fieldglass.readings.values import MAX_NAME_LENGTH, number_of
from fieldglass.times import Moment
from fieldglass_gateway import wafers
from fieldglass_gateway.intake.batch import Message
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.intake.subscription import Subscription
from fieldglass_gateway.store import frames
from fieldglass_gateway.store.database import Database

_BROKER_DROPS = "$SYS/broker/publish/messages/dropped"
_MAX_JPEG_BYTES = 5_000_000


class MqttIntake:
    def __init__(self, config: GatewayConfig, broker: Mqtt, database: Database, readings: ReadingIntake) -> None:
        self.broker_drops: float | None = None
        self._config, self._broker, self._database, self._readings = config, broker, database, readings
        topics = [*config.subscriptions, _BROKER_DROPS]
        with database.write() as writer:
            writer.executemany("INSERT OR IGNORE INTO subscriptions VALUES (?)", zip(topics))
            former = [topic for (topic,) in writer.execute("SELECT topic FROM subscriptions") if topic not in topics]
        self.subscription = Subscription(broker, topics, former)
        self._unsaved: list[Message] = []
        self._route = lru_cache(maxsize=100_000)(self._find_route)

    def step(self) -> float:
        if self._unsaved:
            self._save(self._unsaved)
            self._unsaved = []
        if messages := self.subscription.receive():
            try:
                self._save(messages)
            except Exception:
                # Say, a full disk. We step away, so that the broker queues for us, and keep what we were given:
                # it does not resend QoS 0.
                self._unsaved = messages
                self.subscription.close()
                raise
            self.subscription.acknowledge(messages)
        return 0.0

    def _save(self, messages: list[Message]) -> None:
        for_readings = []
        with self._database.write():
            for message in messages:
                route = self._route(message.topic[: MAX_NAME_LENGTH + 1])  # so that the cache stays small
                if route is True:
                    for_readings.append(message)
                elif message.topic == _BROKER_DROPS:
                    self.broker_drops = number_of(message.payload.decode(errors="replace"))
                else:
                    outcome = self._save_routed(route, message) if route and not message.retained else "ignored"
                    self._database.count({"received": 1, outcome: 1})
            if for_readings:
                self._readings.take(for_readings)

    def _find_route(self, topic: str) -> JpegCamera | WaferProbe | bool:
        """False for a topic that the broker's session remembers but the config no longer names."""
        routes = (route for pattern, route in self._config.routes.items() if topic_matches_sub(pattern, topic))
        patterns = (re.sub(r"^\$share/[^/]+/", "", pattern) for pattern in self._broker.topics)
        return next(routes, None) or any(topic_matches_sub(pattern, topic) for pattern in patterns)

    def _save_routed(self, route: JpegCamera | WaferProbe, message: Message) -> str:
        """Returns what became of it."""
        arrived, payload = Moment.now(time.monotonic() - message.uptime_s), message.payload
        if isinstance(route, WaferProbe):
            is_new = wafers.add_message(self._database, route.name, payload, arrived, message.redelivered)
            return "stored" if is_new else "duplicate"
        try:
            width, height = _jpeg_size(payload)
        except InputError as error:
            self._database.set_aside([(message.topic, str(error), payload)])
            return "rejected"
        full_size = width * route.scale, height * route.scale
        frame = frames.Frame(route.name, arrived, full_size, False, len(payload), 0, ".jpg", payload, route.tasks)
        return "stored" if frames.add(self._database, frame, message.redelivered) else "duplicate"


def _jpeg_size(payload: bytes) -> tuple[int, int]:
    if len(payload) > _MAX_JPEG_BYTES:
        raise InputError(f"the picture is over {_MAX_JPEG_BYTES} bytes")
    try:
        with Image.open(io.BytesIO(payload), formats=["JPEG"]) as image:
            is_on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return check_size(image.size[::-1] if is_on_its_side else image.size)
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise InputError("the message is not a JPEG picture") from None
