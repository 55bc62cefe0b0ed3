"""Stations on one channel, in simulated time."""

import math
from collections.abc import Callable
from typing import NamedTuple

from fieldglass.link.airtime import Lora
from fieldglass.link.station import Reception, Station
from fieldglass_hardware.twins.air import Air, Transmission


class Logged(NamedTuple):
    time_s: float
    sender: str
    packet: bytes
    airtime_s: float
    heard_by: tuple[str, ...]


class Timeline:
    """A station with a `modulation` of its own is tuned to that."""

    def __init__(self, air: Air, modulation: Lora = Lora()) -> None:
        self.air, self.now = air, 0.0
        self.stations: dict[str, Station] = {}
        self.log: list[Logged] = []
        self._modulation = modulation
        self.on_air: dict[str, Transmission] = {}

    def step(self) -> bool:
        """Moves to the next event. False if there is none."""
        times = {
            name: self.on_air[name].ends_at if name in self.on_air else station.due_at
            for name, station in self.stations.items()
        }
        name = min(times, key=times.__getitem__)
        if times[name] == math.inf:
            return False
        self.now, station = max(self.now, times[name]), self.stations[name]
        if name in self.on_air:
            self._finish(name, self.on_air.pop(name))
        elif self.air.carrier_at(name, self.now):
            station.give_way(self.now)
        elif packet := station.speak(self.now):
            self.on_air[name] = self.air.transmit(name, packet, self._tuning(station), self.now)
        return True

    def run(self, until: Callable[[], bool]) -> None:
        while not until() and self.step():
            pass

    def _finish(self, sender: str, sent: Transmission) -> None:
        listeners = {
            name: station
            for name, station in self.stations.items()
            if self._tuning(station) == sent.modulation and self.air.reaches(sent, name)
        }
        self.log.append(Logged(sent.starts_at, sender, sent.packet, sent.ends_at - sent.starts_at, tuple(listeners)))
        self.stations[sender].spoke(self.now)
        for station in listeners.values():
            station.hear(Reception(sent.packet, self.air.rssi_dbm, sent.snr_db), self.now)

    def _tuning(self, station: Station) -> Lora:
        return getattr(station, "modulation", self._modulation)
