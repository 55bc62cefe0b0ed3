"""Trains a super-resolution network on a folder of pictures."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from fieldglass.errors import InputError
from fieldglass.models.card import ModelCard, UpscalerContract
from fieldglass.models.runner import Runner
from fieldglass.pictures.resize import shrunk_pair
from fieldglass.upscaling.styles import LEVELS_PER_UNIT, Style
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_converters.weights import load_convolutions
from fieldglass_training.fitting import Budget, claim_folder, fit
from fieldglass_training.sr.networks import Network
from fieldglass_training.sr.patches import Patches, coded_pair
from fieldglass_training.sr.sheet import write_sheet

log = logging.getLogger(__name__)

Tensor = Any

_VALIDATION_EVERY = 20
_SAMPLES = 256


@dataclass
class Material:
    """Without `validation` pictures, every twentieth of the others is held out."""

    pictures: Sequence[Path]
    validation: Sequence[Path]
    scale: int
    through_codec: bool = False

    def __post_init__(self) -> None:
        self.validation = self.validation or self.pictures[::_VALIDATION_EVERY]
        held_out = {path.resolve() for path in self.validation}
        self.pictures = [path for path in self.pictures if path.resolve() not in held_out]
        if not self.pictures:
            raise InputError("no picture is left to train on once validation has its own; give at least two")
        self.degrade = coded_pair if self.through_codec else shrunk_pair
        self.patches = cache(self._patches)

    def _patches(self, style: Style) -> tuple[Patches, Patches]:
        log.info("preparing %d pictures", len(self.pictures) + len(self.validation))
        training, validation = (
            Patches(paths, style, self.scale, self.degrade) for paths in (self.pictures, self.validation)
        )
        return training, validation


def train_upscaler(
    material: Material,
    network: Network,
    budget: Budget,
    folder: Path,
    bfloat16: bool = False,
    start_from: str | None = None,
) -> TrainedModel:
    scale, rng = material.scale, np.random.default_rng(budget.seed)
    model = network.build(scale)
    keras.utils.set_random_seed(budget.seed)
    keras.config.set_dtype_policy("mixed_bfloat16" if bfloat16 else "float32")
    learner = network.build(scale)
    keras.config.set_dtype_policy("float32")
    if start_from:
        Runner.load(start_from).contract(UpscalerContract)
        load_convolutions(learner, start_from)

    name = f"{'restore' if material.through_codec and network.name == 'fast' else network.name}-x{scale}"
    recipe = {"through_codec": material.through_codec, "start_from": start_from}
    claim_folder(folder, budget, name=name, pictures=[path.name for path in material.pictures], **recipe)
    patches, held_out = material.patches(network.style)
    validation = held_out.draw(rng, _SAMPLES)
    seconds = fit(learner, lambda rng: patches.draw(rng, budget.batch_size), validation, loss, [psnr], budget, folder)
    model.set_weights(learner.get_weights())

    contract = network.contract(model, scale)
    write_sheet(model, contract, material.degrade, material.validation, folder / "comparison.png")
    training = budget.record(seconds, pictures=len(material.pictures), start=Path(start_from or "random").stem)
    trained = TrainedModel(
        model, ModelCard(name=name, contract=contract, training=training), patches.draw(rng, _SAMPLES)[0], *validation
    )
    trained.save(folder)
    return trained


def _square_error(wanted: Tensor, answer: Tensor) -> Tensor:
    return ops.mean(ops.square((wanted - ops.cast(answer, "float32")) * LEVELS_PER_UNIT), axis=(1, 2, 3))


def loss(wanted: Tensor, answer: Tensor) -> Tensor:
    """Each patch's root mean square error. PSNR is relative, so busy patches must not drown out calm ones."""
    return ops.sqrt(_square_error(wanted, answer) + 1)


def psnr(wanted: Tensor, answer: Tensor) -> Tensor:
    return 10 / math.log(10) * ops.log(255**2 / ops.mean(_square_error(wanted, answer)))
