"""Commands that set up, run and read a site."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import (
    AsJson,
    ConfigFile,
    command_group,
    has_train_extra,
    refuse_to_overwrite,
    show,
    stop_on_signal,
)

app = command_group()


@app.command()
def demo(
    seconds: Annotated[float | None, Option(min=0, max=1e9, help="Then stop the sources, drain and exit.")] = None,
    frames: Annotated[Path | None, Option(metavar="DIR", help="Pictures for the camera.")] = None,
    sensors: Annotated[Path | None, Option(metavar="CSV", help="A time column, then a column a sensor.")] = None,
    data_dir: Annotated[Path | None, Option(metavar="DIR", help="Keep the data here.")] = None,
    influx: Annotated[str | None, Option(metavar="URL", help="Also write to this InfluxDB.")] = None,
    port: Annotated[int, Option(help="Of the page; 0 takes a free one.")] = 8470,
    as_json: AsJson = False,
) -> None:
    """Run the whole system in simulation, with the page."""
    stop = stop_on_signal()
    import tempfile

    from fieldglass_simulation.demo import Demo

    with tempfile.TemporaryDirectory(prefix="fieldglass-demo-") as scratch:
        show(Demo(data_dir or Path(scratch), frames, sensors, influx, port).run(seconds, stop), as_json)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    region: Annotated[str, Option(help="EU868, US915 or AU915.")],
    broker: Annotated[str, Option(metavar="HOST:PORT")] = "localhost:1883",
    topic: Annotated[list[str] | None, Option(help="Repeatable. Required unless the broker is on loopback.")] = None,
    influx: Annotated[str | None, Option(metavar="URL")] = None,
) -> None:
    """Write the configs and keys of a gateway and its first node."""
    from fieldglass.config.new_site import write_site

    print(*write_site(folder, region, broker, topic or [], influx), sep="\n")


@app.command()
def gateway(config: ConfigFile) -> None:
    """Run the gateway until SIGTERM or Ctrl-C."""
    stop = stop_on_signal()
    from fieldglass.config.gateway import GatewayConfig
    from fieldglass.config.loading import load

    settings = load(GatewayConfig, config)
    from fieldglass.memory import return_freed_memory
    from fieldglass_gateway.service import serve

    return_freed_memory(from_bytes=4_000_000)  # smaller blocks come and go at every step, and are cheaper kept
    ourselves = sys.executable, "-m", "fieldglass_cli"
    train_lstms = *ourselves, "train", "sensors", "--light", "--config", str(config), "--out"
    serve(config, settings, stop, train_lstms if has_train_extra() else ())


@app.command()
def node(config: ConfigFile) -> None:
    """Run a camera and sensor node until SIGTERM or Ctrl-C."""
    stop = stop_on_signal()
    from contextlib import closing

    from fieldglass.config.loading import load
    from fieldglass.config.node import NodeConfig
    from fieldglass.memory import return_freed_memory
    from fieldglass.watchdog import feed_watchdog
    from fieldglass_device.node import Node

    return_freed_memory()
    with closing(Node(load(NodeConfig, config))) as running:
        while not stop.is_set():
            running.outbox.spool.counts()  # this hangs if the spool or its disk does, and the watchdog then goes hungry
            feed_watchdog()
            stop.wait(10)


@app.command()
def export(
    config: ConfigFile,
    out: Annotated[Path, Option(metavar="CSV")],
    details: Annotated[bool, Option("--details", help="Add each fill's interval and method, and each fault.")] = False,
) -> None:
    """Write the stored readings as CSV. The gateway may be running."""
    from contextlib import closing

    from fieldglass.config.gateway import GatewayConfig
    from fieldglass.config.loading import load
    from fieldglass.tables.writing import check_csv_name, write_pieces
    from fieldglass_gateway.outputs import csv_export
    from fieldglass_gateway.store.database import Database

    check_csv_name(out)
    with closing(Database(load(GatewayConfig, config).data_dir)) as database:
        refuse_to_overwrite([config, *database.folder.glob(f"{database.path.name}*")], [out])
        write_pieces(out, (piece.encode() for piece in csv_export.export(database, details=details)))


@app.command()
def parse(
    topic: Annotated[str, Option(help="The topic that it was published on.")],
    now: Annotated[str | None, Option(metavar="TIME", help="When it arrives, as RFC 3339.")] = None,
    retained: Annotated[bool, Option("--retained", help="As a broker's replay.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what the gateway makes of the payload on standard input."""
    from fieldglass.config.gateway import Sensors
    from fieldglass.readings import payloads
    from fieldglass.readings.values import time_of
    from fieldglass.times import now_us, rfc3339

    arrived_us = time_of(now) if now else now_us()
    if arrived_us is None:
        raise InputError(f"--now {now} is not a time with a zone; write it like 2026-12-30T12:00:00Z")
    payload = sys.stdin.buffer.read(payloads.MAX_PAYLOAD_BYTES + 1)
    status, reason, found = payloads.parse(topic, payload, arrived_us, Sensors().earliest_us, retained)
    readings = [
        {"sensor": sensor, "field": field, "value": value, "time": rfc3339(time_us or arrived_us)}
        for sensor, field, value, time_us in found
    ]
    if as_json:
        show({"status": status, "reason": reason, "readings": readings}, as_json)
    else:
        print(f"{status}: {reason}" if reason else status)
        for reading in readings:
            print("{time}  {sensor}/{field} = {value}".format_map(reading))
