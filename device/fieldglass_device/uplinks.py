"""A node's ways to the gateway: Wi-Fi while it works, and the radio otherwise."""

import logging
import random
import time
from collections.abc import Callable
from threading import Event

from fieldglass.config.node import NodeConfig
from fieldglass.errors import FieldglassError
from fieldglass.link.airtime import Medium, WiFi
from fieldglass.link.duty import DutyCycle
from fieldglass.link.packets import Verdict
from fieldglass.link.sender import Sender
from fieldglass_hardware.duty_file import open_duty_cycle
from fieldglass_hardware.mqtt import MqttTransceiver
from fieldglass_hardware.transceiver import Transceiver, take_turn

log = logging.getLogger(__name__)

_WIFI_CONNECTING_S, _WIFI_SILENCES, _WIFI_REST_S = 2, 3, 60
_RADIO_REST_S = 5


class Uplinks:
    def __init__(self, config: NodeConfig, open_radio: Callable[[], Transceiver] | None) -> None:
        def sender(medium: Medium, duty: DutyCycle) -> Sender:
            return Sender(config.address, config.key_bytes, medium, duty, random.Random())

        # A radio that is missing stops the node at once only if there is no other way.
        self._open_radio, self._radio = open_radio, open_radio() if open_radio and not config.wifi else None
        self._duty = open_duty_cycle(config.radio, config.data_dir) if config.radio else DutyCycle(1)
        self._radio_sender = sender(config.radio.modulation, self._duty) if config.radio and open_radio else None
        self._wifi = MqttTransceiver(config.wifi, config.site, config.address) if config.wifi else None
        self._wifi_sender, self._wifi_rests_until = sender(WiFi(), DutyCycle(1)), 0.0
        self._started_at, self._last_way = time.monotonic(), ""

    def deliver(self, message: bytes, age_s: float, stop: Event) -> Verdict:
        """INCOMPLETE means that it should be called again."""
        if self._wifi and self._wifi_is_worth_trying():
            return self._over_wifi(self._wifi, message, age_s, stop)
        if self._radio_sender and not (self._wifi and time.monotonic() < self._started_at + _WIFI_CONNECTING_S):
            return self._over_radio(self._radio_sender, message, age_s, stop)
        stop.wait(0.1)
        return Verdict.INCOMPLETE

    def close(self) -> None:
        self._duty.close(time.monotonic())
        for transceiver in filter(None, (self._radio, self._wifi)):
            transceiver.close()

    def _over_wifi(self, wifi: MqttTransceiver, message: bytes, age_s: float, stop: Event) -> Verdict:
        sender = self._wifi_sender
        sender.silences = 0
        sender.submit(message, age_s, time.monotonic())
        while sender.verdict is Verdict.INCOMPLETE and wifi.is_connected and not stop.is_set():
            if self._radio_sender and sender.silences >= _WIFI_SILENCES:  # the broker is up, but no gateway is on it
                self._wifi_rests_until = time.monotonic() + _WIFI_REST_S
                break
            take_turn(sender, wifi)
        return self._noting("Wi-Fi", sender.verdict)

    def _over_radio(self, sender: Sender, message: bytes, age_s: float, stop: Event) -> Verdict:
        assert self._open_radio is not None
        sender.submit(message, age_s, time.monotonic())
        try:
            self._radio = self._radio or self._open_radio()
            while sender.verdict is Verdict.INCOMPLETE and not stop.is_set() and not self._wifi_is_worth_trying():
                take_turn(sender, self._radio)
        except FieldglassError as error:
            log.warning("%s; resetting it", error)
            if self._radio:
                self._radio.close()
            self._radio = None
            stop.wait(_RADIO_REST_S)
        return self._noting("LoRa", sender.verdict)

    def _wifi_is_worth_trying(self) -> bool:
        return self._wifi is not None and self._wifi.is_connected and time.monotonic() >= self._wifi_rests_until

    def _noting(self, way: str, verdict: Verdict) -> Verdict:
        if verdict is not Verdict.INCOMPLETE and way != self._last_way:
            log.info("reached the gateway over %s", way)
            self._last_way = way
        return verdict
