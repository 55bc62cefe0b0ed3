"""A persistent MQTT session whose messages are acknowledged only when their caller says so."""

import logging
import select
import socket
import time
from collections.abc import Sequence
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from fieldglass.config.gateway import Mqtt
from fieldglass.errors import OutageError, SetupError
from fieldglass_gateway.intake.batch import Message
from fieldglass_gateway.intake.lean_client import LeanClient
from fieldglass_hardware.mqtt import KEEPALIVE_S, SMALLEST_WINDOW, new_client

log = logging.getLogger(__name__)

_IN_FLIGHT = 4000
_BATCH, _BATCH_BYTES = _IN_FLIGHT // 2, 8_000_000
_GATHER_S = 0.1  # a commit costs a sync, so a trickle is gathered for this long
_PAUSE_S = 0.001  # but a broker that has sent all it may is waiting for us
_GREETING_S = 3
_UNSUPPORTED_PROTOCOL = 0x84


class Subscription:
    """It runs on its caller's thread, so an acknowledgement can never stray onto a later connection."""

    def __init__(self, config: Mqtt, topics: Sequence[str], former_topics: list[str]) -> None:
        self.is_subscribed = False
        self._config, self._topics, self._former_topics = config, topics, former_topics
        self._place = f"{config.host}:{config.port}"
        self._client: LeanClient | None = None
        self._refusal: str | None = None

    def receive(self) -> list[Message]:
        """Waits a moment at most. Raises while the broker is away or refuses something."""
        client = self._client = self._client or self._connect()
        deadline = time.monotonic() + (_GATHER_S if self.is_subscribed else _GREETING_S)
        while len(client.inbox) < _BATCH and client.inbox_bytes < _BATCH_BYTES:
            count = len(client.inbox)
            client.loop_read()
            if len(client.inbox) == count:
                client.loop_write()  # what a callback has asked for, paho only queues
                if self.is_subscribed or count:
                    deadline = min(deadline, time.monotonic() + _GATHER_S)
                longest_s = _PAUSE_S if count >= SMALLEST_WINDOW else _GREETING_S
                if not _becomes_readable(client.socket(), min(deadline - time.monotonic(), longest_s)):
                    break
        client.loop_write()
        client.loop_misc()
        messages, client.inbox, client.inbox_bytes = client.inbox, [], 0
        if not messages:
            self._raise_any_trouble(client)
        return messages

    def acknowledge(self, messages: Sequence[Message]) -> None:
        if self._client and (connection := self._client.socket()):
            _cork(connection, True)
            for message in messages:
                if message.packet_id:
                    self._client.ack(message.packet_id, 1)
            if self._client.socket():
                _cork(connection, False)

    def close(self) -> None:
        """The broker keeps what was not acknowledged, and sends it again."""
        if self._client and self._client.socket():
            self._client.disconnect()
        self._client, self.is_subscribed = None, False

    def _raise_any_trouble(self, client: LeanClient) -> None:
        if not client.socket():
            self.close()
            raise OutageError(self._refusal or f"lost the connection to {self._place}")
        if self._refusal:
            raise SetupError(self._refusal)
        if not self.is_subscribed:
            raise OutageError(f"the broker at {self._place} does not answer")

    def _connect(self) -> LeanClient:
        config, self._refusal = self._config, None
        client = new_client(LeanClient, config, config.client_id)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        session: dict[str, Any] = {}
        if config.protocol == "5":
            properties = Properties(PacketTypes.CONNECT)
            properties.SessionExpiryInterval, properties.ReceiveMaximum = 0xFFFFFFFF, _IN_FLIGHT
            session = {"clean_start": False, "properties": properties}
        try:
            client.connect(config.host, config.port, KEEPALIVE_S, **session)
        except OSError as error:
            raise OutageError(f"cannot reach the broker at {self._place} ({error})") from None
        return client

    def _on_connect(self, client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason == _UNSUPPORTED_PROTOCOL:
            self._refusal = 'the broker does not speak MQTT 5; set `mqtt.protocol = "3.1.1"`'
        elif reason.is_failure:
            self._refusal = f"the broker refuses us ({reason}); check `mqtt.username` and `mqtt.password`"
        else:
            client.subscribe([(topic, 1) for topic in self._topics])
            if self._former_topics:  # the session remembers them, and they may overlap the new ones
                client.unsubscribe(self._former_topics)

    def _on_subscribe(
        self, _client: paho.Client, _data: Any, _id: int, reasons: list[ReasonCode], _properties: Any
    ) -> None:
        answers = zip(self._topics, reasons, strict=False)
        if refused := [topic for topic, reason in answers if reason.is_failure and not topic.startswith("$SYS/")]:
            self._refusal = f"the broker refuses us {', '.join(refused)}; check its access list"
        self.is_subscribed = True
        log.info("subscribed at %s", self._place)


def _becomes_readable(connection: Any, wait_s: float) -> bool:
    if connection is None or wait_s < 0:
        return False
    decrypted_and_waiting = hasattr(connection, "pending") and connection.pending()
    return bool(decrypted_and_waiting or select.select([connection], [], [], wait_s)[0])


def _cork(connection: Any, closed: bool) -> None:
    """paho writes each acknowledgement by itself; corked, Linux sends them as one packet."""
    if hasattr(socket, "TCP_CORK"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, closed)
