"""The two ends of a field trial on real radios. Each shares its service's airtime record, and its lock."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from threading import Event

from fieldglass.config.gateway import GatewayConfig
from fieldglass.config.node import NodeConfig
from fieldglass.config.shared import Radio
from fieldglass.durable import claim_folder
from fieldglass.errors import SetupError
from fieldglass.link.duty import DutyCycle
from fieldglass.link.trial import Echo, Leader, Run
from fieldglass_hardware.duty_file import open_duty_cycle
from fieldglass_hardware.rfm9x import Rfm9x, open_fitted
from fieldglass_hardware.transceiver import take_turn

OpenRadio = Callable[[Radio], Rfm9x]


def lead_trial(
    config: NodeConfig, factors: Sequence[int], probes: int, stop: Event, open: OpenRadio = open_fitted
) -> list[Run]:
    with _equipment(config, open) as (radio, duty):
        leader = Leader(config.key_bytes, radio.modulation, duty, factors, probes)
        while not (leader.is_finished or stop.is_set()):
            _take_tuned_turn(leader, radio)
    return leader.runs


def echo_trials(config: GatewayConfig, stop: Event, open: OpenRadio = open_fitted) -> None:
    if not config.nodes:
        raise SetupError("the config has no [[nodes]]; add the one that will lead the trial")
    with _equipment(config, open) as (radio, duty):
        echo = Echo([node.key_bytes for node in config.nodes], radio.modulation, duty)
        while not stop.is_set():
            _take_tuned_turn(echo, radio)


@contextmanager
def _equipment(config: NodeConfig | GatewayConfig, open: OpenRadio) -> Iterator[tuple[Rfm9x, DutyCycle]]:
    if config.radio is None:
        raise SetupError("the config has no [radio] section; add one with its region")
    with claim_folder(config.data_dir), closing(open(config.radio)) as radio:
        duty = open_duty_cycle(config.radio, config.data_dir)
        yield radio, duty
        duty.close(time.monotonic())


def _take_tuned_turn(end: Leader | Echo, radio: Rfm9x) -> None:
    if radio.modulation != end.modulation:
        radio.tune(end.modulation)
    take_turn(end, radio)
