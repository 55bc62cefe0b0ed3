"""The command that prepares a board."""

import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import AsJson, ConfigFile, command_group, show

log = logging.getLogger(__name__)
app = command_group()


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
