"""Takes readings, and JPEG pictures from third-party cameras, off the broker."""

import io
import re
import time
from functools import lru_cache

from paho.mqtt.client import topic_matches_sub
from PIL import ExifTags, Image

from fieldglass.codec.frame import check_size
from fieldglass.config.gateway import GatewayConfig, JpegCamera, Mqtt
from fieldglass.errors import InputError
from fieldglass.readings.values import number_of
from fieldglass.times import Moment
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
                route = self._route(message.topic)
                if route is True:
                    for_readings.append(message)
                elif message.topic == _BROKER_DROPS:
                    self.broker_drops = number_of(message.payload.decode(errors="replace"))
                elif route and not message.retained:
                    self._save_picture(route, message)
                else:
                    self._database.count({"received": 1, "ignored": 1})
            if for_readings:
                self._readings.take(for_readings)

    def _find_route(self, topic: str) -> JpegCamera | bool:
        """False for a topic that the broker's session remembers but the config no longer names."""
        cameras = (camera for camera in self._config.cameras if topic_matches_sub(camera.topic, topic))
        patterns = (re.sub(r"^\$share/[^/]+/", "", pattern) for pattern in self._broker.topics)
        return next(cameras, None) or any(topic_matches_sub(pattern, topic) for pattern in patterns)

    def _save_picture(self, camera: JpegCamera, message: Message) -> None:
        try:
            width, height = _jpeg_size(message.payload)
        except InputError as error:
            self._database.set_aside([(message.topic, str(error), message.payload)])
            self._database.count({"received": 1, "rejected": 1})
            return
        taken, full_size = (
            Moment.now(time.monotonic() - message.uptime_s),
            (width * camera.scale, height * camera.scale),
        )
        frames.add(
            self._database,
            frames.Frame(camera.name, taken, full_size, False, len(message.payload), 0, ".jpg", message.payload),
        )
        self._database.count({"received": 1, "stored": 1})


def _jpeg_size(payload: bytes) -> tuple[int, int]:
    if len(payload) > _MAX_JPEG_BYTES:
        raise InputError(f"the picture is over {_MAX_JPEG_BYTES} bytes")
    try:
        with Image.open(io.BytesIO(payload), formats=["JPEG"]) as image:
            is_on_its_side = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return check_size(image.size[::-1] if is_on_its_side else image.size)
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise InputError("the message is not a JPEG picture") from None
