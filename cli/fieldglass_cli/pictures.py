"""Commands on picture files."""

from typing import Annotated

from typer import Exit, Option

from fieldglass_cli.console import BAD_INPUT, AsJson, OutFolder, Pictures, command_group, complain, show

app = command_group()

Model = Annotated[str | None, Option(help="A .tflite file, or a shipped model such as fast or srcnn-955.")]
Scale = Annotated[int | None, Option(min=2, max=4, help="2, 3 or 4; by default the model's own, or 4.")]


@app.command()
def upscale(
    pictures: Pictures,
    out: OutFolder,
    scale: Scale = None,
    model: Model = None,
    threads: Annotated[int, Option(min=1, max=64)] = 1,
    delegate: Annotated[str | None, Option(metavar="LIBRARY", help="An accelerator's TFLite delegate.")] = None,
    as_json: AsJson = False,
) -> None:
    """Enlarge pictures into DIR/<stem>.png."""
    from fieldglass import Compute, InputError, Upscaler
    from fieldglass.pictures.files import find_pictures
    from fieldglass.upscaling.batch import upscale_files

    paths, failed = find_pictures(pictures), False
    upscaler = Upscaler(scale, model, Compute(threads, delegate))
    for source, result in upscale_files(upscaler, paths, out):
        if isinstance(result, InputError):
            complain(result)
            failed = True
        elif as_json:
            show({"picture": str(source), "out": str(result)}, as_json)
        else:
            print(result)
    if failed:
        raise Exit(BAD_INPUT)


@app.command()
def evaluate(pictures: Pictures, scale: Scale = None, model: Model = None, as_json: AsJson = False) -> None:
    """Score an upscaling model against bicubic, as the papers do."""
    from fieldglass import Upscaler
    from fieldglass.pictures.files import find_pictures
    from fieldglass.upscaling.evaluation import evaluate

    show(evaluate(Upscaler(scale, model), find_pictures(pictures)), as_json)
