"""Commands that train gap fillers and the fault judge."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import AsJson, Missing, OutFolder, Seed, command_group, require_train_extra, show_rows
from fieldglass_cli.training import BatchSize, LearningRate, Steps, convert

if TYPE_CHECKING:
    from collections.abc import Iterable

    from fieldglass.filling.grid import Grid

app = command_group()


@app.command()
def sensors(
    out: OutFolder,
    table: Annotated[Path | None, Argument(metavar="[CSV]", help="Readings, as `fill` takes them.")] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Learn from this gateway's history.")] = None,
    missing: Missing = None,
    light: Annotated[bool, Option("--light", help="Use less history, and little memory, as on a Pi.")] = False,
    steps: Annotated[int | None, Option(min=1, help="By default up to 2000, or 4000 for the general LSTM.")] = None,
    batch_size: BatchSize = 64,
    learning_rate: LearningRate = 5e-3,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train an LSTM for each sensor of a table or a gateway. With neither, train the general LSTM.

    The batch size and the learning rate are the general LSTM's alone.
    """
    require_train_extra()
    if table and config:
        raise InputError("there are two sources to learn from; give a table or --config, not both")
    from fieldglass.learning.teacher import LIGHT, THOROUGH
    from fieldglass.models import GENERAL_LSTM
    from fieldglass.models.runner import Runner

    effort = LIGHT if light else THOROUGH
    with ExitStack() as opened:
        grids: Iterable[Grid] = _grids(table, missing) if table else []
        general_lstm: str | Path = GENERAL_LSTM
        if config:
            from fieldglass.config.gateway import GatewayConfig
            from fieldglass.config.loading import load
            from fieldglass_gateway.history_grids import history_grids
            from fieldglass_gateway.store.database import Database

            settings = load(GatewayConfig, config)
            grids = history_grids(opened.enter_context(closing(Database(settings.data_dir))), effort)
            general_lstm = settings.sensors.general_model

        from fieldglass_training.fitting import Budget
        from fieldglass_training.sensors.general import train_general_filler
        from fieldglass_training.sensors.site import USUAL_STEPS, train_site

        if table or config:
            trained = train_site(grids, Runner.load(general_lstm), steps or USUAL_STEPS, seed, effort)
            trained.save(out)
        else:
            trained = train_general_filler(Budget(steps or 4000, batch_size, learning_rate, seed), out)
    convert(out, out / f"{trained.card.name}.tflite", as_json=as_json)


@app.command()
def sensors_published(
    table: Annotated[Path, Argument(metavar="CSV")],
    out: OutFolder,
    missing: Missing = None,
    short_rows: Annotated[int, Option(min=100, help="The short history.")] = 3600,
    epochs: Annotated[int, Option(min=1)] = 5,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare a plain LSTM for each sensor with one joint LSTM, as published, and draw DIR/rmse.png."""
    require_train_extra()
    largest = max(_grids(table, missing), key=lambda grid: grid.values.size)
    from fieldglass_training.sensors.published import compare

    show_rows("models", compare(largest, short_rows, epochs, seed, out / "rmse.png"), as_json)


@app.command()
def faults(
    tables: Annotated[list[Path], Argument(metavar="CSV...", help="Sound readings, from as many sites as you have.")],
    out: OutFolder,
    missing: Missing = None,
    steps: Steps = 12_000,
    batch_size: BatchSize = 256,
    learning_rate: LearningRate = 6e-3,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the judge of spikes, freezes and drifts, on faults put into copies of the tables."""
    require_train_extra()
    grids = [grid for table in tables for grid in _sound_grids(table, missing)]
    from fieldglass_training.fitting import Budget
    from fieldglass_training.sensors.judge import train_judge

    trained = train_judge(grids, Budget(steps, batch_size, learning_rate, seed), out)
    convert(out, out / f"{trained.card.name}.tflite", as_json=as_json)


def _sound_grids(table: Path, missing: list[str] | None) -> "list[Grid]":
    from fieldglass.learning.teacher import FEWEST_READINGS

    grids = [grid for grid in _grids(table, missing) if grid.readings.max() >= FEWEST_READINGS]
    if not grids:
        raise InputError(f"no sensor in {table} has {FEWEST_READINGS} readings; give a longer table, or leave it out")
    return grids


def _grids(table: Path, missing: list[str] | None) -> "list[Grid]":
    from fieldglass.filling.clues import LONGEST_AGE
    from fieldglass.tables.grids import grids_of
    from fieldglass.tables.series import read_series

    return [placed.grid for placed in grids_of(read_series(table, missing or []), LONGEST_AGE)]
