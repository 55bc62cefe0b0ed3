"""Commands on wafer maps."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import BAD_INPUT, AsJson, Seed, command_group, complain

app = command_group("Grade wafer maps.")

MapFiles = Annotated[list[Path], Argument(metavar="FILE", help="CSV, XLSX or instrument exports.")]
Limit = Annotated[float, Option(metavar="PERCENT", min=0, max=100, help="The most non-uniformity that passes.")]


@app.command()
def check(
    files: MapFiles,
    limit: Limit = 5.0,
    model: Annotated[Path | None, Option(metavar="FILE", help="A recipe's model, from `train wafer`.")] = None,
    trust_simulated_model: Annotated[
        bool, Option("--trust-simulated-model", help="Let it judge measured maps.")
    ] = False,
    contour: Annotated[Path | None, Option(metavar="DIR", help="Draw each map into this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give each wafer's statistics and verdict."""
    from fieldglass.models.runner import Runner
    from fieldglass.wafers.grading import WaferGrader
    from fieldglass.wafers.reading import read_all

    grader, failed = WaferGrader(limit, Runner.load(model) if model else None, trust_simulated_model), False
    drawn: set[str] = set()
    for wafer in read_all(files):
        try:
            if isinstance(wafer, InputError):
                raise wafer
            grade = grader(wafer)
            print(json.dumps(grade) if as_json else _sentence(grade))
            if contour:
                from fieldglass.durable import replacing
                from fieldglass.wafers.contour import contour_png

                with replacing(contour / _unused_name(wafer.name, drawn)) as file:
                    file.write(contour_png(wafer, limit))
            if "model_refusal" in grade:
                raise InputError(
                    f"the model does not judge wafer {wafer.name}: {grade['model_refusal']}; train one on maps like it"
                )
        except InputError as error:
            complain(error)
            failed = True
    if failed:
        raise Exit(BAD_INPUT)


@app.command()
def simulate(
    out: Annotated[Path, Option(metavar="CSV")],
    count: Annotated[int, Option(min=1, max=100_000)] = 500,
    passes: Annotated[int, Option(min=3, max=4, help="Of the spray.")] = 3,
    borderline: Annotated[bool, Option("--borderline", help="Films close to the 5% limit.")] = False,
    seed: Seed = 0,
) -> None:
    """Write labelled maps of simulated films."""
    from fieldglass.tables.writing import check_csv_name, write_csv
    from fieldglass.wafers.films import as_rows, simulate_films

    check_csv_name(out)
    write_csv(out, as_rows(simulate_films(count, passes, borderline, seed)))


def _sentence(grade: dict[str, Any]) -> str:
    def verdict(key: str) -> str:
        return "uniform" if grade[key] else "NOT uniform"

    figures = "{points} points, mean {mean:.6g}, range {range:.4g}, non-uniformity {nonuniformity_percent:.2f}%"
    text = f"{grade['wafer']}{' (simulated)' * grade['simulated']}: {figures.format_map(grade)}: {verdict('uniform')}"
    if "model_uniform" in grade:
        origin = ", trained on simulated films," * grade["model_simulated"]
        text += f"; {grade['model']}{origin} says {verdict('model_uniform')} ({grade['model_confidence']:.0%})"
    return text


def _unused_name(wafer: str, taken: set[str]) -> str:
    stem = name = re.sub(r"[^\w-]+", "_", wafer)[:60]
    while name.casefold() in taken:
        name = f"{stem}-{len(taken) + 1}" if name == stem else f"{name}_"
    taken.add(name.casefold())
    return f"{name}.png"
