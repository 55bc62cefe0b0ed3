"""The command that scores models."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from fieldglass.errors import InputError
from fieldglass_cli.console import AsJson, Pictures, command_group, require_train_extra, show
from fieldglass_cli.pictures import Model, OwnModel, Scale, Upscale

app = command_group()


@app.command()
def evaluate(
    pictures: Pictures,
    task: Annotated[Literal["sr", "masks", "retina"], Option(help="The last two take labelled folders.")] = "sr",
    model: Model = None,
    scale: Scale = None,
    detector: OwnModel = "faces",
    upscale: Upscale = False,
    link_bytes: Annotated[
        int | None, Option(metavar="BYTES", min=100, help="First send each picture through our codec, in so many.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="PNG", help="For retina: the ROC and calibration curves.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on pictures that it was not trained on."""
    import fieldglass

    for option, is_given, tasks in (
        ("--scale", scale, ("sr",)),
        ("--detector", detector != "faces", ("masks",)),
        ("--upscale", upscale, ("masks",)),
        ("--link-bytes", link_bytes, ("masks", "retina")),
        ("--plot", plot, ("retina",)),
    ):
        if is_given and task not in tasks:
            raise InputError(f"{option} has no meaning for the task {task}; drop it, or add --task {tasks[0]}")
    if plot:
        from fieldglass.tables.plot import check_plot_name

        check_plot_name(plot)

    scores: dict[str, Any]
    if task == "sr":
        from fieldglass.pictures.files import find_pictures
        from fieldglass.upscaling.evaluation import evaluate

        scores = evaluate(fieldglass.Upscaler(scale, model), find_pictures(pictures))
    else:
        require_train_extra()
        from fieldglass_training.masks.evaluation import evaluate_masks
        from fieldglass_training.retina.evaluation import evaluate_retina
        from fieldglass_training.wear import link_of

        if task == "masks":
            upscaler = fieldglass.Upscaler(4) if upscale else None
            scores = evaluate_masks(
                fieldglass.MaskFinder(model or "masks", detector, upscaler=upscaler), pictures, link_of(link_bytes)
            )
        else:
            scores = evaluate_retina(fieldglass.RetinaScreener(model or "retina"), pictures, link_of(link_bytes), plot)
    show(scores, as_json)
