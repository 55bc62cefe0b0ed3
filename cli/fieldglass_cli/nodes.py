"""Commands that keep a gateway's list of nodes."""

from typing import Annotated

from typer import Argument, Option

from fieldglass_cli.console import AsJson, ConfigFile, command_group, show_rows

app = command_group("Add, list and revoke a gateway's nodes. A running gateway follows within seconds.")

NodeName = Annotated[str, Argument(metavar="NAME")]


@app.command("add")
def add_node(
    name: NodeName,
    config: ConfigFile,
    task: Annotated[list[str] | None, Option(help="masks or retina. Repeatable.")] = None,
) -> None:
    """Give a new node an address and a key, and write its config beside the gateway's."""
    from fieldglass.config.nodes import add_node

    print(add_node(config, name, task or []))


@app.command("list")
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


@app.command("revoke")
def revoke_node(name: NodeName, config: ConfigFile) -> None:
    """Stop answering a node. What it has sent stays."""
    from fieldglass.config.nodes import revoke_node

    revoke_node(config, name)
