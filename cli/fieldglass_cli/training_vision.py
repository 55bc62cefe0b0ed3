"""Commands that train the mask and retina models."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import AsJson, OutFolder, Seed, command_group, require_train_extra, show_rows
from fieldglass_cli.training import BatchSize, LearningRate, Steps, convert

app = command_group()

Backbone = Literal["mobilenet-v2", "efficientnet-lite0", "resnet-34", "resnet-50", "inception-v3", "vgg-16"]
Labelled = Annotated[Path, Argument(metavar="DATA", help="Class folders, or pictures with a table of their classes.")]


@app.command()
def masks(
    data: Annotated[Path, Argument(metavar="DATA", help="Pascal VOC boxes; or, to keep our detector, labelled faces.")],
    out: OutFolder,
    nobody: Annotated[list[Path] | None, Option(metavar="DIR", help="Pictures with no people in them.")] = None,
    steps: Annotated[int, Option(min=1, help="For the detector, and again for the classifier.")] = 3000,
    learning_rate: LearningRate = 1.5e-3,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the face detector and the mask classifier, and convert them."""
    require_train_extra()
    from fieldglass.masks.detector import Detector
    from fieldglass.models.runner import Runner
    from fieldglass.pictures.files import find_pictures
    from fieldglass_training.masks import scenes
    from fieldglass_training.splits import split

    has_boxes, detector = bool(scenes.annotated_in(data)), Detector(Runner.load("faces"))
    marked = scenes.read_scenes([data]) if has_boxes else scenes.read_portraits(data, detector)
    training, held_out = split([scene.handy() for scene in marked], lambda scene: scene.path)
    empty = [scenes.Scene.of_nobody(path).handy() for path in find_pictures(nobody or [])]

    from fieldglass_training.fitting import Budget
    from fieldglass_training.masks.classifier import train_classifier
    from fieldglass_training.masks.detector import train_detector

    if has_boxes:
        train_detector(training, held_out, empty, Budget(steps, 16, learning_rate, seed), out / "faces")
        convert(out / "faces", out / "faces.tflite", as_json=as_json)
        detector = Detector(Runner.load(out / "faces.tflite"))
    train_classifier(training, held_out, empty, detector, Budget(steps, 32, learning_rate, seed), out / "masks")
    convert(out / "masks", out / "masks.tflite", as_json=as_json)


@app.command()
def masks_published(
    data: Annotated[Path, Argument(metavar="DATA", help="Pictures with Pascal VOC boxes.")],
    test: Annotated[Path, Option(metavar="DIR", help="Others, to score on.")],
    backbone: Annotated[list[str] | None, Option(help="Repeatable; by default the paper's three.")] = None,
    as_json: AsJson = False,
) -> None:
    """Compare frozen networks with and without upscaling, as published."""
    require_train_extra()
    from fieldglass_training.masks.published import compare
    from fieldglass_training.masks.scenes import read_scenes

    rows = compare(read_scenes([data]), read_scenes([test]), backbone or ("vgg-16", "mobilenet-v2", "resnet-50"))
    show_rows("networks", list(rows), as_json)


@app.command()
def retina(
    data: Labelled,
    out: OutFolder,
    backbone: Backbone = "mobilenet-v2",
    streams: Annotated[Literal["both", "colour", "detail"], Option(help="`detail` is the high-pass.")] = "both",
    fusion: Annotated[Literal["gated", "joined"], Option(help="`joined` is the published one.")] = "gated",
    width: Annotated[int, Option(min=128, max=1024, help="A multiple of 32; the paper has 448.")] = 256,
    cutoff: Annotated[
        list[float] | None, Option(min=0, max=60, help="D0; 8 by default. Repeat it to try each.")
    ] = None,
    steps: Steps = 2200,
    batch_size: BatchSize = 16,
    learning_rate: LearningRate = 1e-3,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the retinopathy grader, and convert the one that does best on validation."""
    require_train_extra()
    if width % 32:
        raise InputError(f"--width {width} is not a multiple of 32; try {width // 32 * 32}")
    from fieldglass_training.retina.photos import read_graded

    graded = read_graded(data)
    from fieldglass.models.card import GraderContract
    from fieldglass_training.fitting import Budget
    from fieldglass_training.retina.grader import train_grader
    from fieldglass_training.retina.network import Design

    design, budget, losses = Design(backbone, streams, fusion), Budget(steps, batch_size, learning_rate, seed), {}
    for d0 in cutoff or [8.0]:
        trained = train_grader(graded, design, GraderContract(width=width, cutoff=d0), budget, out / f"d0-{d0:g}")
        losses[out / f"d0-{d0:g}"] = trained.card.scores["validation_loss"]
    convert(min(losses, key=losses.__getitem__), out / "retina.tflite", as_json=as_json)


@app.command()
def fundus(
    photos: Annotated[list[Path], Argument(metavar="PICTURES", help="Gradable fundus photos, and folders of them.")],
    others: Annotated[list[Path], Option(metavar="DIR", help="Pictures of anything else. Repeatable.")],
    out: OutFolder,
    steps: Steps = 600,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the gate that decides what the retinopathy grader may see, and convert it."""
    require_train_extra()
    from fieldglass.pictures.files import find_pictures

    fundi, impostors = find_pictures(photos), find_pictures(others)
    from fieldglass_training.fitting import Budget
    from fieldglass_training.retina.gate import train_gate

    train_gate(fundi, impostors, Budget(steps, 16, 2e-3, seed), out)
    convert(out, out / "fundus.tflite", as_json=as_json)
