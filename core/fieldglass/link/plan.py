"""What a radio setting can carry."""

from collections.abc import Iterable
from dataclasses import replace

from fieldglass.config.shared import Radio
from fieldglass.link.duty import WINDOW_S
from fieldglass.link.station import message_airtime_s


def plan(radio: Radio, spreading_factors: Iterable[int], frame_bytes: int) -> list[dict[str, float]]:
    """For one node, with every header and answer counted and nothing lost."""
    rows = []
    for factor in spreading_factors:
        modulation = replace(radio.modulation, spreading_factor=factor)
        airtime_s = message_airtime_s(modulation, frame_bytes + 1)  # one byte says what the message holds
        rows.append(
            {
                "spreading_factor": factor,
                "bandwidth_khz": radio.bandwidth_khz,
                "duty_cycle": radio.band.duty_cycle,
                "airtime_s": round(airtime_s, 3),
                "frames_per_hour": round(radio.band.duty_cycle * WINDOW_S / airtime_s, 1),
            }
        )
    return rows
