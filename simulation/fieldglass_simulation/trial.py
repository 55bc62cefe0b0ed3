"""A field trial between two simulated radios."""

import secrets
from collections.abc import Sequence

from fieldglass.config.shared import Radio
from fieldglass.link.duty import DutyCycle
from fieldglass.link.packets import KEY_BYTES
from fieldglass.link.trial import Echo, Leader, Run
from fieldglass_hardware.twins.air import Air
from fieldglass_simulation.timeline import Timeline


def simulate_trial(radio: Radio, air: Air, spreading_factors: Sequence[int], probes: int) -> list[Run]:
    key, share = secrets.token_bytes(KEY_BYTES), radio.band.duty_cycle
    leader = Leader(key, radio.modulation, DutyCycle(share), spreading_factors, probes)
    timeline = Timeline(air)
    timeline.stations = {"leader": leader, "echo": Echo([key], radio.modulation, DutyCycle(share))}
    timeline.run(until=lambda: leader.is_finished)
    return leader.runs
