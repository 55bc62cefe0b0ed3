"""Commands on picture files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Exit, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import BAD_INPUT, AsJson, OutFolder, Pictures, command_group, complain, show

if TYPE_CHECKING:
    from fieldglass.arrays import Pixels

app = command_group()

Result = TypeVar("Result")
Model = Annotated[str | None, Option(help="A .tflite file, or a shipped model such as fast or srcnn-955.")]
Scale = Annotated[int | None, Option(min=2, max=4, help="2, 3 or 4; by default the model's own, or 4.")]
Threads = Annotated[int, Option(min=1, max=64)]
Delegate = Annotated[str | None, Option(metavar="LIBRARY", help="An accelerator's TFLite delegate.")]
OwnModel = Annotated[str, Option(metavar="FILE", help="A model of your own training.")]
Upscale = Annotated[bool, Option("--upscale", help="Enlarge small faces with the upscaler before labelling them.")]


@app.command()
def upscale(
    pictures: Pictures,
    out: OutFolder,
    scale: Scale = None,
    model: Model = None,
    threads: Threads = 1,
    delegate: Delegate = None,
    as_json: AsJson = False,
) -> None:
    """Enlarge pictures into DIR/<stem>.png."""
    from fieldglass import Compute, Upscaler
    from fieldglass.pictures.files import find_pictures, png_targets, read_picture, write_png

    targets = png_targets(find_pictures(pictures), out)
    for source, _, large in _each(targets, read_picture, Upscaler(scale, model, Compute(threads, delegate))):
        write_png(targets[source], large)
        if as_json:
            show({"picture": str(source), "out": str(targets[source])}, as_json)
        else:
            print(targets[source])


@app.command()
def masks(
    pictures: Pictures,
    annotate: Annotated[Path | None, Option(metavar="DIR", help="Also draw the faces, into DIR/<stem>.png.")] = None,
    threshold: Annotated[float | None, Option(min=0.05, max=1, help="The least score that counts as a face.")] = None,
    upscale: Upscale = False,
    model: OwnModel = "masks",
    detector: OwnModel = "faces",
    threads: Threads = 1,
    delegate: Delegate = None,
    as_json: AsJson = False,
) -> None:
    """Find faces, and say how each wears a mask."""
    from collections import Counter

    from fieldglass import Compute, MaskFinder, Upscaler
    from fieldglass.masks.drawing import annotated
    from fieldglass.pictures.files import find_pictures, png_targets, read_rgb, write_png

    paths, compute = find_pictures(pictures), Compute(threads, delegate)
    targets = png_targets(paths, annotate) if annotate else {}
    finder = MaskFinder(model, detector, threshold, Upscaler(4, compute=compute) if upscale else None, compute)
    for source, picture, faces in _each(paths, read_rgb, finder):
        if annotate:
            write_png(targets[source], annotated(picture, faces), is_personal=True)
        if as_json:
            show({"picture": str(source), "faces": list(map(asdict, faces))}, as_json)
        else:
            counts = Counter(face.label.replace("_", " ") for face in faces).most_common()
            print(f"{source}:", ", ".join(f"{count} {label}" for label, count in counts) or "no faces")


@app.command()
def retina(
    pictures: Pictures,
    model: OwnModel = "retina",
    gate: OwnModel = "fundus",
    threads: Threads = 1,
    delegate: Delegate = None,
    as_json: AsJson = False,
) -> None:
    """Screen fundus photos for diabetic retinopathy. A research screening aid, not a diagnosis."""
    from fieldglass import Compute, RetinaScreener
    from fieldglass.pictures.files import find_pictures, read_rgb

    paths = find_pictures(pictures)
    for source, _, result in _each(paths, read_rgb, RetinaScreener(model, gate, Compute(threads, delegate))):
        if as_json:
            show({"picture": str(source), **asdict(result)}, as_json)
        else:
            print(f"{source}: {result}")


def _each(
    paths: Iterable[Path], read: "Callable[[Path], Pixels]", work: "Callable[[Pixels], Result]"
) -> "Iterator[tuple[Path, Pixels, Result]]":
    """One bad file does not stop the rest, but it does fail the command."""
    failed = False
    for path in paths:
        try:
            picture = read(path)
            result = work(picture)
        except InputError as error:
            complain(error if str(path) in str(error) else f"{path}: {error}")
            failed = True
        else:
            yield path, picture, result
    if failed:
        raise Exit(BAD_INPUT)
