"""A paho client that spends a third of the usual time on each incoming message.

paho builds a property table and a delivery record for every PUBLISH, and we read neither. This replaces one
private method, so pyproject.toml holds paho to the minor release that it was read against.
"""

import time
from typing import Any

from paho.mqtt import client as paho
from paho.mqtt.enums import MQTTErrorCode
from paho.mqtt.properties import VariableByteIntegers

from fieldglass_gateway.intake.batch import Message

_RETAIN, _QOS, _DUP = 0x01, 0x06, 0x08


class LeanClient(paho.Client):
    """Messages gather in `inbox`. Subscribe at QoS 1 or less, and acknowledge them yourself."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, manual_ack=True, reconnect_on_failure=False, **options)  # type: ignore[misc]
        self.inbox: list[Message] = []
        self.inbox_bytes = 0

    def _handle_publish(self) -> MQTTErrorCode:
        """MQTT 5, section 3.3: the topic, then a packet id unless at QoS 0, then properties, then the payload."""
        flags, packet = self._in_packet["command"], bytes(self._in_packet["packet"])
        at = topic_end = 2 + int.from_bytes(packet[:2], "big")
        packet_id = 0
        if flags & _QOS:
            packet_id, at = int.from_bytes(packet[at : at + 2], "big"), at + 2
        if self._protocol == paho.MQTTv5:
            at += sum(VariableByteIntegers.decode(packet[at : at + 4])) if packet[at] else 1
        topic = packet[2:topic_end].decode(errors="replace")
        self.inbox.append(
            Message(topic, packet[at:], time.monotonic(), bool(flags & _RETAIN), packet_id, bool(flags & _DUP))
        )
        self.inbox_bytes += len(packet)
        return MQTTErrorCode.MQTT_ERR_SUCCESS
