"""The entry point."""

import io
import logging
import os
import sqlite3
import sys

import typer

from fieldglass.errors import FieldglassError, OutageError
from fieldglass_cli import (
    doctor,
    filling,
    link,
    nodes,
    pictures,
    provision,
    scoring,
    site,
    training,
    training_sensors,
    training_vision,
    wafer,
)
from fieldglass_cli.console import BAD_INPUT, command_group, complain

app = command_group("Pictures and sensor readings from field sites with almost no bandwidth.")
for commands in (training_sensors.app, training_vision.app):
    training.train.add_typer(commands)
for commands in (site.app, provision.app, doctor.app, pictures.app, filling.app, scoring.app, training.app):
    app.add_typer(commands)
app.add_typer(nodes.app, name="nodes")
app.add_typer(link.app, name="link")
app.add_typer(wafer.app, name="wafer")


def main() -> None:
    logging.basicConfig(format="%(message)s")
    for package in ("", "_device", "_gateway", "_hardware", "_simulation", "_training", "_converters", "_cli"):
        logging.getLogger(f"fieldglass{package}").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name may not be UTF-8
    # Our matrices are small, and BLAS's idle threads would spin on the cores that intake needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except typer.TyperException as error:
        complain(f"{error.format_message()} See --help.")
    except OutageError as error:
        complain(error)
        sys.exit(1)
    except (FieldglassError, sqlite3.Error) as error:
        complain(error)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}; check the path and its permissions" if error.filename else error)
    sys.exit(BAD_INPUT)
