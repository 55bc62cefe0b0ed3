"""Trains one recipe's model, exports it, and reports how the exported file does."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fieldglass.errors import InputError
from fieldglass.models.card import ModelCard, WaferContract
from fieldglass.models.runner import Runner
from fieldglass.wafers.grading import WaferGrader
from fieldglass.wafers.maps import WaferMap
from fieldglass_training.wafer.report import confusion, write_report
from fieldglass_training.wafer.sweep import Candidate, Examples, choose, sweep


def train_wafer(
    wafers: Sequence[WaferMap], recipe: str, limit_percent: float, seeds: range, folder: Path
) -> dict[str, Any]:
    examples = Examples(wafers, seeds[0])
    candidates = sweep(examples, seeds)
    chosen = choose(candidates)
    folder.mkdir(parents=True, exist_ok=True)
    content = _export(examples, chosen, recipe, folder)
    (folder / "wafer.tflite").write_bytes(content)

    runner, by_limit = Runner(content), WaferGrader(limit_percent)
    judges = {
        "exported model": runner(examples.inputs[examples.test])[:, 0] >= 0.5,
        "float model": chosen.test_verdicts,
        f"spec limit of {limit_percent:g}%": np.array(
            [by_limit(examples.wafers[index])["uniform"] for index in examples.test]
        ),
    }
    write_report(examples, candidates, chosen, judges, folder)
    exported, _, spec_limit = (confusion(verdicts, examples.targets[examples.test]) for verdicts in judges.values())
    return {
        "model": str(folder / "wafer.tflite"),
        "report": str(folder / "report.md"),
        "simulated": runner.contract(WaferContract).simulated,
        "format": runner.card.precision,
        **{name: getattr(chosen, name) for name in ("optimizer", "hidden", "epochs", "training_mse")},
        "test_accuracy": exported["accuracy"],
        "spec_limit_accuracy": spec_limit["accuracy"],
    }


def _export(examples: Examples, chosen: Candidate, recipe: str, folder: Path) -> bytes:
    """At the lowest precision that changes no verdict on any of the wafers."""
    import keras  # only now, so that bad input is refused at once

    from fieldglass_converters.convert import convert
    from fieldglass_converters.run_folder import TrainedModel

    inputs = examples.inputs.astype(np.float32)
    model = keras.Sequential(
        [keras.Input(inputs.shape[1:]), keras.layers.Dense(chosen.hidden, "tanh"), keras.layers.Dense(1, "sigmoid")]
    )
    model.set_weights(chosen.layers)
    seen = [examples.wafers[index] for index in examples.training]
    contract = WaferContract(
        points=inputs.shape[1],
        layout=examples.layout,
        means=(min(wafer.mean for wafer in seen), max(wafer.mean for wafer in seen)),
        largest_deviation_percent=max(np.abs(wafer.deviations).max() for wafer in seen),
        simulated=any(wafer.is_simulated for wafer in examples.wafers),
    )
    card = ModelCard(
        name=recipe,
        contract=contract,
        training={"wafers": len(seen), "optimizer": chosen.optimizer, "epochs": chosen.epochs},
    )
    trained = TrainedModel(model, card, inputs[examples.training], inputs, model.predict_on_batch(inputs))
    trained.save(folder)
    for precision in ("int8", "float16"):
        with suppress(InputError):
            return convert(trained, precision)[0]
    return convert(trained, "float32")[0]
