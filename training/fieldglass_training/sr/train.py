"""Trains a super-resolution network on a folder of pictures."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from fieldglass.errors import InputError
from fieldglass.models.card import ModelCard
from fieldglass.upscaling.styles import LEVELS_PER_UNIT
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training.fitting import Budget, claim_folder, fit
from fieldglass_training.sr.networks import NETWORKS
from fieldglass_training.sr.patches import Patches

Tensor = Any

_VALIDATION_EVERY = 20
_SAMPLES = 256


def train_upscaler(
    pictures: Sequence[Path], name: str, scale: int, budget: Budget, folder: Path, bfloat16: bool = False
) -> TrainedModel:
    if len(pictures) < 2:
        raise InputError("training needs at least two pictures, as one is kept for validation")
    if name not in NETWORKS:
        raise InputError(f"there is no network {name}; choose one of {', '.join(NETWORKS)}")
    claim_folder(folder, budget, network=name, scale=scale, pictures=[path.name for path in pictures])
    network, rng = NETWORKS[name], np.random.default_rng(budget.seed)
    held_out = pictures[::_VALIDATION_EVERY]
    patches = Patches([path for path in pictures if path not in held_out], network.style, scale)
    validation = Patches(held_out, network.style, scale).draw(rng, _SAMPLES)

    keras.utils.set_random_seed(budget.seed)
    model = network.build(scale)
    keras.config.set_dtype_policy("mixed_bfloat16" if bfloat16 else "float32")
    learner = network.build(scale)
    keras.config.set_dtype_policy("float32")
    seconds = fit(learner, lambda rng: patches.draw(rng, budget.batch_size), validation, loss, [psnr], budget, folder)
    model.set_weights(learner.get_weights())

    card = ModelCard(
        name=f"{name}-x{scale}",
        contract=network.contract(model, scale),
        training=budget.record(seconds, pictures=len(pictures)),
    )
    trained = TrainedModel(model, card, patches.draw(rng, _SAMPLES)[0], *validation)
    trained.save(folder)
    return trained


def _square_error(wanted: Tensor, answer: Tensor) -> Tensor:
    return ops.mean(ops.square((wanted - ops.cast(answer, "float32")) * LEVELS_PER_UNIT), axis=(1, 2, 3))


def loss(wanted: Tensor, answer: Tensor) -> Tensor:
    """Each patch's root mean square error. PSNR is relative, so busy patches must not drown out calm ones."""
    return ops.sqrt(_square_error(wanted, answer) + 1)


def psnr(wanted: Tensor, answer: Tensor) -> Tensor:
    return 10 / math.log(10) * ops.log(255**2 / ops.mean(_square_error(wanted, answer)))
