"""Joins one end of the link to whatever carries its packets."""

import time
from typing import Protocol

from fieldglass.link.station import Reception, Station

_LONGEST_TURN_S = 0.05


class Transceiver(Protocol):
    def send(self, packet: bytes) -> None:
        """Returns when the packet has gone."""

    def receive(self, timeout_s: float) -> Reception | None: ...

    def hears_carrier(self) -> bool: ...

    def close(self) -> None: ...


def take_turn(station: Station, transceiver: Transceiver) -> None:
    """Listens for a moment, then speaks if it is time to. Call it in a loop."""
    wait_s = min(max(station.due_at - time.monotonic(), 0), _LONGEST_TURN_S)
    if reception := transceiver.receive(wait_s):
        station.hear(reception, time.monotonic())
    elif time.monotonic() < station.due_at:
        return
    elif transceiver.hears_carrier():
        station.give_way(time.monotonic())
    elif packet := station.speak(time.monotonic()):
        try:
            transceiver.send(packet)
        finally:
            station.spoke(time.monotonic())
