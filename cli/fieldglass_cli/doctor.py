"""The command that checks a board."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from fieldglass.errors import FieldglassError
from fieldglass_cli.console import AsJson, command_group, show

if TYPE_CHECKING:
    from fieldglass.config.gateway import GatewayConfig
    from fieldglass.config.node import NodeConfig

app = command_group()


@app.command()
def doctor(
    config: Annotated[Path | None, Option(metavar="FILE", help="A node's or a gateway's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check this machine, and all that its config names. Exits with 1 if a check fails."""
    from fieldglass.config.roles import load_either
    from fieldglass_hardware.checks import Check

    settings, first = None, Check("config", "skip", "none was given; name one with --config")
    try:
        if config:
            settings = load_either(config)
            first = Check("config", "pass", f"{config} describes a {settings.role} of {settings.site}")
            os.chdir(config.parent)  # the camera's process starts where we are, and `sudo -u` may bar it from there
    except FieldglassError as error:
        first = Check("config", "fail", str(error))
    checks = [first, *(Check.of(name, test) for name, test in _tests(settings).items())]
    if as_json:
        show({"checks": [check._asdict() for check in checks]}, as_json)
    else:
        print(*(f"{check.status}  {check.name}: {check.detail}" for check in checks), sep="\n")
    if any(check.status == "fail" for check in checks):
        raise Exit(1)


def _tests(config: "NodeConfig | GatewayConfig | None") -> dict[str, Callable[[], str]]:
    from fieldglass.config.gateway import Models, Sensors
    from fieldglass.config.node import NodeConfig
    from fieldglass_hardware import checks

    node, gateway = (config, None) if isinstance(config, NodeConfig) else (None, config)
    data_dir, site = (config.data_dir, config.site) if config else (Path(), "")
    ports = {port.name: (port.port, port.baud) for port in (config.serial if config else ())}
    ports |= {probe.name: (probe.port, probe.baud) for probe in (gateway.wafers if gateway else ()) if probe.port}
    devices = {
        "radio": partial(checks.radio, config.radio if config else None, is_needed=bool(node and not node.wifi)),
        "camera": partial(checks.camera, node.camera if node else None),
        **{f"serial {name}": partial(checks.serial_port, *port) for name, port in ports.items()},
    }
    tests: dict[str, Callable[[], str]] = {
        name: partial(checks.while_idle, data_dir, test) for name, test in devices.items()
    }
    tests |= {} if ports else {"serial": partial(checks.absent, "the config names no serial port")}
    tests |= {"clock": checks.wall_clock, "disk": partial(checks.disk, data_dir), "libaom": checks.codec}
    tests["broker"] = partial(checks.broker, node.wifi if node else gateway.mqtt if gateway else None, site)
    if node:
        return tests | dict.fromkeys(("models", "database"), partial(checks.absent, "a node has none"))

    from fieldglass_gateway import checks as of_gateway

    if gateway is None:
        return tests | {
            "models": partial(of_gateway.models, Models(), Sensors()),
            "database": partial(checks.absent, "no config names one"),
        }
    return tests | {
        "models": partial(of_gateway.models, gateway.models, gateway.sensors),
        "database": partial(of_gateway.store, gateway),
        "influxdb": partial(of_gateway.influx, gateway.influx, site),
    }
