"""The gateway's ends of the link. Listening has threads of its own, so it never waits for decoding or the disk."""

import time
from collections.abc import Callable, Mapping

from fieldglass.errors import OutageError
from fieldglass.link.airtime import Medium
from fieldglass.link.duty import DutyCycle
from fieldglass.link.receiver import Receiver
from fieldglass_gateway.intake.nodes import NodeIntake
from fieldglass_hardware.transceiver import Transceiver, take_turn


class Link:
    def __init__(
        self, way: str, open: Callable[[], Transceiver], keys: Mapping[int, bytes], medium: Medium, duty: DutyCycle
    ):
        self.way, self.receiver = way, Receiver(keys, medium, duty)
        self._open, self._duty = open, duty
        self._transceiver: Transceiver | None = None

    def listen(self) -> float:
        self._transceiver = self._transceiver or self._open()
        try:
            take_turn(self.receiver, self._transceiver)
        except OutageError:
            failed, self._transceiver = self._transceiver, None
            failed.close()
            raise
        return 0.0

    def close(self) -> None:
        if self._transceiver:
            self._transceiver.close()
        self._duty.close(time.monotonic())


def store_arrivals(receivers: Mapping[str, Receiver], nodes: NodeIntake) -> float:
    """One thread serves all links, so that a node's frames are decoded one after another."""
    for way, receiver in receivers.items():
        while receiver.arrived:
            receiver.arrived[0].verdict = nodes.store(receiver.arrived[0], way)
            receiver.arrived.popleft()
    return 0.02
