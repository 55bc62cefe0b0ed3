"""Commands that prepare data, and train and convert models."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fieldglass.errors import InputError
from fieldglass_cli.console import (
    AsJson,
    OutFolder,
    Pictures,
    Seed,
    command_group,
    require_train_extra,
    show,
    show_rows,
)
from fieldglass_cli.wafer import Limit, MapFiles

app = command_group()
train = command_group("Train a model. Repeating an interrupted command resumes it.")
app.add_typer(train, name="train")

Scale = Annotated[int, Option(min=2, max=4)]
Validation = Annotated[list[Path] | None, Option(metavar="DIR", help="By default, every twentieth picture.")]
Bfloat16 = Annotated[bool, Option("--bfloat16", help="Faster on processors that have it, far slower on others.")]
Steps = Annotated[int, Option(min=1)]
BatchSize = Annotated[int, Option(min=1, max=4096)]
LearningRate = Annotated[float, Option(min=0, max=1)]


@train.command()
def sr(
    pictures: Pictures,
    out: OutFolder,
    scale: Scale = 4,
    network: Annotated[str, Option(help="fast, srcnn-915, srcnn-935, srcnn-955, espcn, srresnet or hybrid.")] = "fast",
    validation: Validation = None,
    through_codec: Annotated[bool, Option("--through-codec", help="Learn to restore what the link delivers.")] = False,
    start_from: Annotated[str | None, Option(metavar="MODEL", help="Fine-tune this file or shipped model.")] = None,
    steps: Annotated[int | None, Option(min=1, help="By default 40000, or 2000 when fine-tuning.")] = None,
    batch_size: BatchSize = 16,
    learning_rate: Annotated[
        float | None, Option(min=0, max=1, help="By default 0.002, or 0.0005 when fine-tuning.")
    ] = None,
    bfloat16: Bfloat16 = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train or fine-tune a super-resolution network, and convert it."""
    require_train_extra()
    from fieldglass.pictures.files import find_pictures
    from fieldglass_training.fitting import Budget
    from fieldglass_training.sr.networks import network_named
    from fieldglass_training.sr.train import Material, train_upscaler

    material = Material(find_pictures(pictures), find_pictures(validation or []), scale, through_codec)
    usual_steps, usual_rate = (2000, 5e-4) if start_from else (40_000, 2e-3)
    budget = Budget(steps or usual_steps, batch_size, learning_rate or usual_rate, seed)
    trained = train_upscaler(material, network_named(network), budget, out, bfloat16, start_from)
    convert(out, out / f"{trained.card.name}.tflite", as_json=as_json)


@train.command()
def sr_grid(
    pictures: Pictures,
    out: OutFolder,
    scale: Scale = 4,
    validation: Validation = None,
    steps: Steps = 1000,
    batch_size: BatchSize = 8,
    bfloat16: Bfloat16 = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the 24 hybrids of the published grid, and rank them by PSNR and int8 latency."""
    require_train_extra()
    from fieldglass.pictures.files import find_pictures
    from fieldglass_training.fitting import Budget
    from fieldglass_training.sr.grid import search
    from fieldglass_training.sr.train import Material

    material = Material(find_pictures(pictures), find_pictures(validation or []), scale)
    show_rows("candidates", search(material, Budget(steps, batch_size, 0, seed), out, bfloat16), as_json)


@train.command()
def wafer(
    files: MapFiles,
    out: OutFolder,
    recipe: Annotated[str | None, Option(help="The model's name; by default the first file's.")] = None,
    limit: Limit = 5.0,
    repeats: Annotated[int, Option(min=1, max=100, help="Seeds for each of the 30 models.")] = 3,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train one recipe's MLP on labelled maps, and convert it."""
    require_train_extra()
    from fieldglass.wafers.reading import read_all
    from fieldglass_training.wafer.train import train_wafer

    wafers = []
    for result in read_all(files):
        if isinstance(result, InputError):
            raise result
        wafers.append(result)
    show(train_wafer(wafers, recipe or files[0].stem, limit, range(seed, seed + repeats), out), as_json)


@app.command()
def convert(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that `train` wrote.")],
    out: Annotated[Path, Option(metavar="FILE", help="The .tflite file to write.")],
    precision: Annotated[Literal["int8", "int8-weights", "float16", "float32"] | None, Option()] = None,
    tolerance: Annotated[float | None, Option(help="How much of its score the model may lose.")] = None,
    terms: Annotated[str | None, Option(help="For the card: whose data it learnt from, and what that allows.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a checked TFLite file from a trained model."""
    require_train_extra()
    from fieldglass.durable import replacing
    from fieldglass_converters.convert import convert
    from fieldglass_converters.run_folder import TrainedModel

    trained = TrainedModel.load(run)
    trained.card = trained.card.model_copy(update={"terms": terms or trained.card.terms})
    content, card = convert(trained, precision, tolerance)
    with replacing(out) as file:
        file.write(content)
    show({"model": str(out), "precision": card.precision, "bytes": len(content), **card.scores}, as_json)


@app.command()
def dataset(
    sources: Annotated[list[Path], Argument(metavar="SOURCES", help="Videos, pictures, and folders of them.")],
    out: OutFolder,
    every: Annotated[
        float, Option(metavar="SECONDS", min=0, max=1e6, help="Between the frames taken from a video.")
    ] = 1.0,
    as_json: AsJson = False,
) -> None:
    """Split videos and photos into train, validation and test, without near-duplicates."""
    from fieldglass_converters.dataset import make_dataset

    show(make_dataset(sources, out, every), as_json)
