"""The command that fills the gaps in a table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import AsJson, Missing, command_group, has_train_extra, refuse_to_overwrite, show

if TYPE_CHECKING:
    from fieldglass.filling.grid import Grid
    from fieldglass.filling.site_model import SiteModel
    from fieldglass.models.runner import Runner

app = command_group()


@app.command()
def fill(
    table: Annotated[Path, Argument(metavar="CSV", help="A wide or long table of readings, or an InfluxDB export.")],
    out: Annotated[Path, Option(metavar="CSV", help="The table, filled.")],
    train_until: Annotated[str | None, Option(metavar="TIME", help="Learn from rows up to this one.")] = None,
    live: Annotated[bool, Option("--live", help="Use only what was known at each moment.")] = False,
    missing: Missing = None,
    max_gap: Annotated[int, Option(metavar="STEPS", min=1, max=100_000, help="Then filling stops.")] = 1000,
    ranges: Annotated[
        list[str] | None, Option("--range", metavar="NAME=LOW:HIGH", help="Flag readings outside it. NAME may hold *.")
    ] = None,
    add_rows: Annotated[bool, Option("--add-rows", help="Add the rows that a wide table lacks altogether.")] = False,
    lstm: Annotated[bool, Option(help="Train an LSTM for each sensor, if TensorFlow is installed.")] = True,
    model: Annotated[Path | None, Option(metavar="FILE", help="From `train sensors`; nothing is then learnt.")] = None,
    judge: Annotated[Path | None, Option(metavar="FILE", help="From `train faults`.")] = None,
    details: Annotated[Path | None, Option(metavar="CSV", help="Each fill's method and interval; each fault.")] = None,
    plot: Annotated[Path | None, Option(metavar="PNG")] = None,
    as_json: AsJson = False,
) -> None:
    """Fill the gaps in a table of readings, and flag its faults, with the gateway's own engine."""
    from fieldglass.filling.batch import Plan
    from fieldglass.filling.site_model import SiteModel
    from fieldglass.models import FAULT_JUDGE, GENERAL_LSTM
    from fieldglass.models.card import JudgeContract
    from fieldglass.models.runner import Runner
    from fieldglass.tables import writing
    from fieldglass.tables.filled import FilledTable
    from fieldglass.tables.series import read_series

    refuse_to_overwrite([table, model, judge], [out, details, plot])
    writing.check_csv_name(out)
    if plot:
        from fieldglass.tables.plot import check_plot_name, plot_fills

        check_plot_name(plot)
    site_model = SiteModel.from_file(model.read_bytes(), str(model)) if model else None
    general_lstm, fault_judge = Runner.load(GENERAL_LSTM), Runner.load(judge or FAULT_JUDGE)
    fault_judge.contract(JudgeContract)
    bounds, readings = dict(map(_range, ranges or [])), read_series(table, missing or [])
    until_us = readings.time_named(train_until) if train_until else None
    trainer = _train_lstms if lstm and has_train_extra() else None
    plan = Plan(general_lstm, fault_judge, live, until_us, max_gap, bounds, site_model, trainer)
    if site_model and not set(site_model.lessons.names) & {name for names in readings.devices()[0] for name in names}:
        raise InputError(
            f"{model} knows none of this table's sensors; it has {site_model.lessons.names[0]} and the like"
        )

    filled = FilledTable(readings, plan, add_rows or bool(readings.key_columns))
    writing.write_csv(out, filled.rows(), readings.separator)
    if details:
        writing.write_csv(details, filled.details())
    if plot:
        plot_fills(filled.findings, plot)
    show(filled.summary(), as_json)


def _range(text: str) -> tuple[str, tuple[float, float]]:
    name, _, bounds = text.rpartition("=")
    try:
        low, high = map(float, bounds.split(":"))
    except ValueError:
        low = high = 0
    if not (name and low < high):
        raise InputError(f"--range {text} is not a name with a lower and a higher number; write it like humidity=0:100")
    return name, (low, high)


def _train_lstms(grids: "Sequence[Grid]", general_lstm: "Runner") -> "SiteModel":
    from fieldglass.filling.site_model import SiteModel
    from fieldglass_converters.convert import convert
    from fieldglass_training.sensors.site import train_site

    return SiteModel.from_file(convert(train_site(grids, general_lstm))[0], "the trained model")
