"""Commands that plan, replay and try out the radio link."""

import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import (
    BAD_INPUT,
    AsJson,
    ConfigFile,
    OutFolder,
    Seed,
    command_group,
    complain,
    show,
    show_rows,
    show_table,
    stop_on_signal,
)

if TYPE_CHECKING:
    from fieldglass.config.shared import Radio

log = logging.getLogger(__name__)
app = command_group("Plan, replay and try out the radio link.")

Region = Annotated[str, Option(help="EU868, US915 or AU915.")]
Frequency = Annotated[float | None, Option(metavar="MHZ", help="By default the region's.")]
Bandwidth = Annotated[int | None, Option(metavar="KHZ", help="By default the region's.")]
SpreadingFactors = Annotated[list[int] | None, Option("--sf", min=7, max=12, help="Repeatable; by default 7 to 12.")]
Loss = Annotated[float, Option(min=0, max=0.95, help="The share of packets lost, in each direction.")]


def _radio(region: str, frequency: float | None, bandwidth: int | None, spreading_factor: int = 7) -> "Radio":
    from fieldglass.config.loading import check
    from fieldglass.config.shared import Radio

    given = {
        "region": region,
        "frequency_mhz": frequency,
        "bandwidth_khz": bandwidth,
        "spreading_factor": spreading_factor,
    }
    return check(Radio, {key: value for key, value in given.items() if value is not None}, "the radio options")


@app.command()
def plan(
    region: Region = "EU868",
    frame_bytes: Annotated[int, Option("--bytes", min=1, max=1_000_000, help="The size of a frame.")] = 2000,
    spreading_factors: SpreadingFactors = None,
    frequency: Frequency = None,
    bandwidth: Bandwidth = None,
    as_json: AsJson = False,
) -> None:
    """Airtime and frames an hour, for each spreading factor."""
    from fieldglass.link.plan import plan

    rows = plan(_radio(region, frequency, bandwidth), spreading_factors or range(7, 13), frame_bytes)
    show_rows("settings", rows, as_json)


@app.command()
def replay(
    folder: Annotated[Path, Argument(metavar="DIR", help="Frames, sent in name order.")],
    out: OutFolder,
    psnr: Annotated[
        float | None, Option(metavar="DB", min=1, max=99, help="The RGB PSNR each frame must reach.")
    ] = None,
    max_bytes: Annotated[int | None, Option("--bytes", min=100, help="The most that a frame may take.")] = None,
    scale: Annotated[int | None, Option(min=2, max=4, help="Shrink by exactly this much.")] = None,
    loss: Loss = 0.0,
    burst: Annotated[float, Option(min=1, max=100, help="The mean length of a run of lost packets.")] = 1.0,
    seed: Seed = 0,
    reboot: Annotated[bool, Option("--reboot", help="Restart the node between frames.")] = False,
    region: Region = "EU868",
    spreading_factor: Annotated[int, Option("--sf", min=7, max=12)] = 7,
    frequency: Frequency = None,
    bandwidth: Bandwidth = None,
    as_json: AsJson = False,
) -> None:
    """Send frames from node to gateway in simulated time."""
    from functools import partial

    from fieldglass.codec.budget import Budget
    from fieldglass.pictures.files import find_pictures
    from fieldglass_hardware.twins.air import Air
    from fieldglass_simulation.replay import SimulatedLink, replay

    if not (psnr or max_bytes) or math.isnan((psnr or 0) + loss + burst):
        raise InputError("say how good or how large a frame should be, as in --psnr 30 or --bytes 2000")

    def report(picture: Path, error: InputError | None) -> None:
        if error:
            complain(f"{picture.name} was not sent: {error}")
        else:
            log.info("sent %s", picture.name)

    radio, budget = (
        _radio(region, frequency, bandwidth, spreading_factor),
        Budget(psnr or math.inf, max_bytes or math.inf, scale),
    )
    link_in = partial(SimulatedLink, radio=radio, budget=budget, air=Air(loss, burst, seed), seed=seed)
    totals = replay(find_pictures([folder]), out, link_in, reboot, report)
    show(totals, as_json)
    if totals["delivered"] < totals["frames"]:
        raise Exit(BAD_INPUT)


@app.command()
def trial(
    out: OutFolder,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="The node's config. Without it, radios are simulated.")
    ] = None,
    spreading_factors: SpreadingFactors = None,
    probes: Annotated[int, Option(min=1, max=1000, help="Full packets at each setting.")] = 10,
    region: Region = "EU868",
    rssi: Annotated[float, Option(metavar="DBM", min=-150, max=-20, help="Of the simulated signal.")] = -123,
    loss: Loss = 0.0,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Sweep settings between two radios, and recommend one. Run `link echo` at the gateway first."""
    from fieldglass.link.trial_report import finding_of, recommend, write_report

    factors = sorted(set(spreading_factors or range(7, 13)))
    if config:
        from fieldglass.config.loading import load
        from fieldglass.config.node import NodeConfig
        from fieldglass_hardware.radio_trial import lead_trial

        runs = lead_trial(load(NodeConfig, config), factors, probes, stop_on_signal())
    else:
        from fieldglass_hardware.twins.air import Air
        from fieldglass_simulation.trial import simulate_trial

        runs = simulate_trial(_radio(region, None, None), Air(loss, seed=seed, rssi_dbm=rssi), factors, probes)
    findings = [finding_of(run) for run in runs]
    write_report(findings, "Field trial" if config else "Simulated trial", out)
    best, rows = recommend(findings), [finding._asdict() for finding in findings]
    summary = {"simulated": not config, "recommended_spreading_factor": best.spreading_factor if best else None}
    if not as_json:
        show_table(rows)
    show(summary | {"settings": rows} if as_json else summary, as_json)


@app.command()
def echo(config: ConfigFile) -> None:
    """Answer a node's `link trial`, in place of the gateway service, until Ctrl-C."""
    from fieldglass.config.gateway import GatewayConfig
    from fieldglass.config.loading import load
    from fieldglass_hardware.radio_trial import echo_trials

    echo_trials(load(GatewayConfig, config), stop_on_signal())
