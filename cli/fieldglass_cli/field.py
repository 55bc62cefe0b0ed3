"""Commands for the field: preparing a board, checking one, and keeping a gateway's list of nodes."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from fieldglass.errors import FieldglassError, InputError
from fieldglass_cli.console import AsJson, ConfigFile, command_group, show, show_rows

if TYPE_CHECKING:
    from fieldglass.config.gateway import GatewayConfig
    from fieldglass.config.node import NodeConfig

log = logging.getLogger(__name__)

app = command_group()
nodes = command_group("Add, list and revoke a gateway's nodes. A running gateway follows within seconds.")
app.add_typer(nodes, name="nodes")

NodeName = Annotated[str, Argument(metavar="NAME")]


@app.command()
def provision(
    folder: Annotated[Path, Argument(metavar="BOOT_DIR", help="The card's mounted boot partition.")],
    config: ConfigFile,
    script: Annotated[bool, Option("--script", help="For a Jetson or a running Pi: write a folder to run.")] = False,
    hostname: Annotated[str | None, Option(help="By default the node's name, or the site's.")] = None,
    user: Annotated[str, Option(help="The login that gets the SSH keys.")] = "field",
    ssh_key: Annotated[list[Path] | None, Option(metavar="FILE", help="A public key. Repeatable.")] = None,
    wifi: Annotated[str | None, Option(metavar="NAME")] = None,
    wifi_password: Annotated[str | None, Option(envvar="FIELDGLASS_WIFI_PASSWORD", help="Empty if open.")] = None,
    country: Annotated[str, Option(metavar="CC", help="Where the Wi-Fi is used, such as DE.")] = "",
    broker: Annotated[str | None, Option(metavar="HOST", help="The gateway's broker, as a node reaches it.")] = None,
    bundle: Annotated[bool, Option("--bundle", help="Add every wheel, for a board with no internet.")] = False,
    python: Annotated[Literal["3.10", "3.11", "3.12", "3.13"] | None, Option(help="The board's, for --bundle.")] = None,
    deb: Annotated[list[Path] | None, Option(metavar="FILE", help="A Debian package to bring. Repeatable.")] = None,
    as_json: AsJson = False,
) -> None:
    """Prepare a freshly flashed Raspberry Pi OS card to start as this node or gateway."""
    from fieldglass.config.roles import load_either
    from fieldglass_hardware.provisioning.card import Card
    from fieldglass_hardware.provisioning.machine import Machine, Wifi, read_ssh_keys
    from fieldglass_hardware.provisioning.setup import Setup

    settings = load_either(config)
    setup = Setup(config, settings, broker, bundle, python, deb or ())
    if script:
        if hostname or ssh_key or wifi:
            raise InputError("--script leaves a board's name, logins and network alone; leave out those options")
        setup.write_as_script(folder)
        show(
            {"role": settings.role, "next": f"copy {folder} to the board, run `sudo sh install.sh`, delete it"}, as_json
        )
        return
    if wifi and wifi_password is None:
        raise InputError("--wifi needs a password; set FIELDGLASS_WIFI_PASSWORD, to nothing for an open network")
    card, keys = Card(folder), tuple(key for path in ssh_key or () for key in read_ssh_keys(path))
    name = hostname or getattr(settings, "name", settings.site).lower().replace("_", "-").strip("-")
    setup.write_to_card(
        card, Machine(name, user, keys, Wifi(wifi, wifi_password or "", country.upper()) if wifi else None)
    )
    if not keys:
        log.warning("there is no --ssh-key, so only a login set in Raspberry Pi Imager will work")
    first_boot = "cloud-init" if card.uses_cloud_init else "firstrun.sh"
    show(
        {"role": settings.role, "host": name, "first_boot": first_boot, "next": "eject the card, and boot it"}, as_json
    )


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
    from fieldglass.config.gateway import GatewayConfig, Models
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

    if not isinstance(gateway, GatewayConfig):
        return tests | {
            "models": partial(of_gateway.models, Models()),
            "database": partial(checks.absent, "no config names one"),
        }
    return tests | {
        "models": partial(of_gateway.models, gateway.models, gateway.sensors.general_model),
        "database": partial(of_gateway.store, gateway),
        "influxdb": partial(of_gateway.influx, gateway.influx, site),
    }


@nodes.command("add")
def add_node(
    name: NodeName,
    config: ConfigFile,
    task: Annotated[list[str] | None, Option(help="masks or retina. Repeatable.")] = None,
) -> None:
    """Give a new node an address and a key, and write its config beside the gateway's."""
    from fieldglass.config.nodes import add_node

    print(add_node(config, name, task or []))


@nodes.command("list")
def list_nodes(config: ConfigFile, as_json: AsJson = False) -> None:
    """List the nodes that the gateway answers, and when it last heard each."""
    from contextlib import closing

    from fieldglass.config.gateway import GatewayConfig
    from fieldglass.config.loading import load
    from fieldglass_gateway.store import links
    from fieldglass_gateway.store.database import FILE_NAME, Database

    settings, heard = load(GatewayConfig, config), {}
    if (settings.data_dir / FILE_NAME).exists():
        with closing(Database(settings.data_dir)) as database:
            heard = links.last_heard(database)
    rows = [{"name": node.name, "address": node.address, "last_heard": heard.get(node.name)} for node in settings.nodes]
    show_rows("nodes", rows, as_json)


@nodes.command("revoke")
def revoke_node(name: NodeName, config: ConfigFile) -> None:
    """Stop answering a node. What it has sent stays."""
    from fieldglass.config.nodes import revoke_node

    revoke_node(config, name)
