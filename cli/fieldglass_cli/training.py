"""Commands that train and convert models. They need the `train` extra."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from fieldglass.errors import SetupError
from fieldglass_cli.console import AsJson, OutFolder, Pictures, Seed, command_group, show

app = command_group()
train = command_group("Train a model. Repeating an interrupted command resumes it.")
app.add_typer(train, name="train")

Steps = Annotated[int, Option(min=1)]
BatchSize = Annotated[int, Option(min=1, max=4096)]
LearningRate = Annotated[float, Option(min=0, max=1)]


def _require_extra() -> None:
    if not (find_spec("tensorflow") and find_spec("keras")):
        raise SetupError("this needs TensorFlow; from a clone, on Python 3.11 or later, run `pip install '.[train]'`")


@train.command()
def sr(
    pictures: Pictures,
    out: OutFolder,
    scale: Annotated[int, Option(min=2, max=4)] = 4,
    network: Annotated[str, Option(help="fast, srcnn-915, srcnn-935, srcnn-955, espcn, srresnet or hybrid.")] = "fast",
    steps: Steps = 40_000,
    batch_size: BatchSize = 16,
    learning_rate: LearningRate = 2e-3,
    bfloat16: Annotated[
        bool, Option("--bfloat16", help="Faster on processors that have it, far slower on others.")
    ] = False,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train a super-resolution network."""
    _require_extra()
    from fieldglass.pictures.files import find_pictures
    from fieldglass_training.fitting import Budget
    from fieldglass_training.sr.train import train_upscaler

    trained = train_upscaler(
        find_pictures(pictures), network, scale, Budget(steps, batch_size, learning_rate, seed), out, bfloat16
    )
    show({"run": str(out), **trained.card.training}, as_json)


@train.command()
def sensors(
    out: OutFolder,
    steps: Steps = 4000,
    batch_size: BatchSize = 64,
    learning_rate: LearningRate = 5e-3,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train the general gap-filling LSTM, on simulated series."""
    _require_extra()
    from fieldglass_training.fitting import Budget
    from fieldglass_training.sensors.general import train_general_filler

    trained = train_general_filler(Budget(steps, batch_size, learning_rate, seed), out)
    show({"run": str(out), **trained.card.training}, as_json)


@app.command()
def convert(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that `train` wrote.")],
    out: Annotated[Path, Option(metavar="FILE", help="The .tflite file to write.")],
    precision: Annotated[Literal["int8", "int8-weights", "float16", "float32"] | None, Option()] = None,
    tolerance: Annotated[float | None, Option(help="How much of its score the model may lose.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a checked TFLite file from a trained model."""
    _require_extra()
    from fieldglass.durable import replacing
    from fieldglass_converters.convert import convert
    from fieldglass_converters.run_folder import TrainedModel

    content, card = convert(TrainedModel.load(run), precision, tolerance)
    with replacing(out) as file:
        file.write(content)
    show({"model": str(out), "precision": card.precision, "bytes": len(content), **card.scores}, as_json)
