"""Trains the gate, on good photos and on copies of them spoilt on purpose."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import keras
import numpy as np

from fieldglass.arrays import Pixels, size_of
from fieldglass.models.card import GateContract, ModelCard
from fieldglass.retina.fundus import find_outline
from fieldglass.retina.gate import VERDICTS
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training import wear
from fieldglass_training.backbones.tuning import RelativeAdam
from fieldglass_training.fitting import Batch, Budget, claim_folder, fit
from fieldglass_training.retina.network import Design
from fieldglass_training.retina.photos import Photo
from fieldglass_training.splits import split
from fieldglass_training.wear import Rng

log = logging.getLogger(__name__)

_GRADABLE, _NOT_A_FUNDUS, _BLURRED, _COMPRESSED = range(len(VERDICTS))
_SHARES = (0.5, 0.18, 0.14, 0.18)
_CONTRACT = GateContract(width=256, cutoff=8)
_SAMPLES = 192
_SPOILT_AT = 224  # the width at which the blur and the qualities below are meant


def train_gate(fundi: Sequence[Path], others: Sequence[Path], budget: Budget, folder: Path) -> TrainedModel:
    claim_folder(folder, budget, pictures=[path.name for path in (*fundi, *others)])
    keras.utils.set_random_seed(budget.seed)
    model = Design(streams="both", stride=8).build(_CONTRACT.width, len(VERDICTS))
    log.info("preparing %d pictures", len(fundi) + len(others))
    training, held_out = (_Pictures(*paths) for paths in zip(split(fundi, Path), split(others, Path), strict=True))
    rng = np.random.default_rng(budget.seed)
    draw, validation = partial(training.draw, count=budget.batch_size), held_out.draw(rng, _SAMPLES)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    metrics = [keras.metrics.sparse_categorical_accuracy]
    seconds = fit(model, draw, validation, loss, metrics, budget, folder, RelativeAdam)
    card = ModelCard(name="fundus", contract=_CONTRACT, training=budget.record(seconds, pictures=len(fundi)))
    trained = TrainedModel(model, card, training.draw(rng, _SAMPLES // 2)[0], *validation)
    trained.save(folder)
    return trained


class _Pictures:
    def __init__(self, fundi: Sequence[Path], others: Sequence[Path]) -> None:
        self._fundi, self._others = ([Photo.read(path, _CONTRACT) for path in paths] for paths in (fundi, others))

    def draw(self, rng: Rng, count: int) -> Batch:
        verdicts = rng.choice(len(_SHARES), count, p=_SHARES)
        return np.array([self._photo(rng, verdict).varied(rng, _CONTRACT) for verdict in verdicts]), verdicts

    def _photo(self, rng: Rng, verdict: int) -> Photo:
        photo = wear.one_of(rng, self._fundi)
        if verdict == _NOT_A_FUNDUS:
            pixels = _impostor(rng, wear.one_of(rng, self._others).pixels, photo.pixels)
            return Photo(pixels, find_outline(pixels))
        if verdict == _GRADABLE:
            return photo.from_another_camera(rng)
        zoom = _SPOILT_AT / size_of(photo.pixels)[0]
        if verdict == _BLURRED:
            blurred: Pixels = np.asarray(cv2.GaussianBlur(photo.pixels, (0, 0), wear.log_uniform(rng, 1.8, 7) / zoom))
            return replace(photo, pixels=blurred).from_another_camera(rng)
        if rng.random() < 0.5:
            return replace(photo, pixels=wear.through_jpeg(photo.pixels, int(rng.integers(2, 22))))
        return replace(
            photo, pixels=wear.through_link(photo.pixels, zoom * rng.uniform(0.5, 1), int(rng.integers(32, 60)))
        )


def _impostor(rng: Rng, other: Pixels, fundus: Pixels) -> Pixels:
    """Often given a fundus's outline or its colour, so that neither will do as proof."""
    if rng.random() < 0.15:
        knots = rng.integers(256, size=(*[int(wear.log_uniform(rng, 1, _SPOILT_AT))] * 2, 3), dtype=np.uint8)
        other = np.asarray(cv2.resize(knots, size_of(fundus), interpolation=cv2.INTER_CUBIC))
    pixels = cv2.resize(other, size_of(fundus), interpolation=cv2.INTER_AREA).astype(np.float32)
    if rng.random() < 0.4:
        contrast = rng.uniform(0.2, 1)
        shading = 1 - contrast + contrast * pixels.mean(2, keepdims=True) / (pixels.mean() + 1)
        pixels[:] = fundus.mean(axis=(0, 1)) * shading
    if rng.random() < 0.5:
        pixels *= fundus.max(axis=2, keepdims=True) > 20
    return np.asarray(cv2.convertScaleAbs(pixels))
