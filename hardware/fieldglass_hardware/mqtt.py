"""MQTT clients, set up one way for every use."""

import logging
import queue
import socket
import ssl
from collections.abc import Sequence
from typing import Any, TypeVar

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from fieldglass.config.shared import OWN_TOPICS, Broker
from fieldglass.errors import SetupError
from fieldglass.link.airtime import WiFi
from fieldglass.link.station import Reception

log = logging.getLogger(__name__)

KEEPALIVE_S = 30
SMALLEST_WINDOW = 10
"""Unacknowledged messages, at the brokers that allow fewest."""

Client = TypeVar("Client", bound=paho.Client)


def new_client(kind: type[Client], broker: Broker, client_id: str = "") -> Client:
    """With a `client_id`, the broker keeps the session."""
    options: dict[str, Any] = {"protocol": paho.MQTTv5} if broker.protocol == "5" else {"clean_session": not client_id}
    client = kind(CallbackAPIVersion.VERSION2, client_id, **options)
    if broker.username and broker.password:
        client.username_pw_set(broker.username, broker.password.get_secret_value())
    if broker.tls:
        try:
            client.tls_set_context(ssl.create_default_context(cafile=broker.ca_file))
        except ssl.SSLError:
            raise SetupError(f"{broker.ca_file} holds no certificate; give the authority's PEM file") from None
    client.on_socket_open = _send_without_delay
    return client


def _send_without_delay(_client: paho.Client, _data: Any, connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def start_client(
    broker: Broker, topics: Sequence[str] = (), on_message: paho.CallbackOnMessage | None = None
) -> paho.Client:
    """A client with no session, which connects and reconnects on its own thread until `stop_client`."""

    def on_connect(client: paho.Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any) -> None:
        if reason.is_failure:
            log.warning("the broker at %s refuses us: %s", broker.host, reason)
        elif topics:
            client.subscribe([(topic, 0) for topic in topics])

    client = new_client(paho.Client, broker)
    client.on_connect, client.on_message = on_connect, on_message
    client.reconnect_delay_set(1, 10)
    client.max_inflight_messages_set(SMALLEST_WINDOW)  # paho does not heed the limit that a broker states
    # By default paho reconnects by asking to resume a session, which EMQX refuses of a client with no id.
    session: dict[str, Any] = {"clean_start": True} if broker.protocol == "5" else {}
    client.connect_async(broker.host, broker.port, KEEPALIVE_S, **session)
    client.loop_start()
    return client


def stop_client(client: paho.Client) -> None:
    client.disconnect()
    client.loop_stop()


class MqttTransceiver:
    """Carries link packets through a broker. They are sealed as on air, so the broker learns nothing."""

    def __init__(self, broker: Broker, site: str, node_address: int | None = None) -> None:
        """Without a `node_address`, this is the gateway's end."""
        self._prefix, self._is_node = f"{OWN_TOPICS}{site}/link", node_address is not None
        self._inbox: queue.Queue[bytes] = queue.Queue(1024)
        topic = f"{self._prefix}/down/{node_address}" if self._is_node else f"{self._prefix}/up/+"
        self._client = start_client(broker, [topic], self._keep)

    @property
    def is_connected(self) -> bool:
        return self._client.is_connected()

    def send(self, packet: bytes) -> None:
        self._client.publish(f"{self._prefix}/{'up' if self._is_node else 'down'}/{packet[1]}", packet)

    def receive(self, timeout_s: float) -> Reception | None:
        try:
            return Reception(self._inbox.get(timeout=timeout_s))
        except queue.Empty:
            return None

    def hears_carrier(self) -> bool:
        return False

    def close(self) -> None:
        stop_client(self._client)

    def _keep(self, _client: paho.Client, _data: Any, message: paho.MQTTMessage) -> None:
        if len(message.payload) <= WiFi.packet_bytes and not self._inbox.full():
            self._inbox.put(bytes(message.payload))
