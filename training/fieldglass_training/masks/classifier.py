"""Trains the classifier that labels each face, and turns down what the detector mistook for one."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import keras
import numpy as np
from keras import layers

from fieldglass.arrays import Array, Pixels, size_of
from fieldglass.masks.boxes import around, centres_of, overlaps, sizes_of
from fieldglass.masks.detector import Detector
from fieldglass.masks.portraits import LABELS, portrait
from fieldglass.models.card import MaskContract, ModelCard
from fieldglass.pictures.levels import standardized
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training import wear
from fieldglass_training.backbones.networks import feature_maps
from fieldglass_training.backbones.tuning import RelativeAdam
from fieldglass_training.fitting import Batch, Budget, claim_folder, fit
from fieldglass_training.masks.scenes import Scene, with_received_copies
from fieldglass_training.wear import Rng

log = logging.getLogger(__name__)

_WITH_MASK, _WITHOUT_MASK, _WORN_INCORRECTLY, _NO_FACE = range(len(LABELS) + 1)
_SHARES = (0.5, 0.24, 0.11, 0.15)
_SIDE, _SAMPLES = 96, 256
_TINIEST_FACE = 9
_FAINT_SCORE = 0.06
_SHARE_SPLICED = 0.25


class _Sitter(NamedTuple):
    pixels: Pixels
    box: Array


def train_classifier(
    training: Sequence[Scene],
    held_out: Sequence[Scene],
    nobody: Sequence[Scene],
    detector: Detector,
    budget: Budget,
    folder: Path,
) -> TrainedModel:
    claim_folder(folder, budget, pictures=[scene.path.name for scene in (*training, *nobody)])
    keras.utils.set_random_seed(budget.seed)
    model, rng = _network(), np.random.default_rng(budget.seed)
    log.info("collecting the detector's mistakes in %d pictures", len(training) + len(nobody))
    sitters = _by_label(with_received_copies(training))
    sitters[_NO_FACE] = [mistake for scene in (*training, *nobody) for mistake in _mistakes(rng, scene, detector)]
    shares = np.array([share * bool(some) for share, some in zip(_SHARES, sitters, strict=True)])

    def draw(rng: Rng, count: int = budget.batch_size) -> Batch:
        labels = rng.choice(len(shares), count, p=shares / shares.sum())
        return standardized(np.array([_varied(rng, sitters, label) for label in labels])), labels

    known = [(sitter, label) for label, some in enumerate(_by_label(held_out or training)) for sitter in some]
    portraits = np.array([portrait(*sitter, _SIDE) for sitter, _ in known])
    validation = standardized(portraits), np.array([label for _, label in known])
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    seconds = fit(
        model, draw, validation, loss, [keras.metrics.sparse_categorical_accuracy], budget, folder, RelativeAdam
    )
    record = budget.record(seconds, pictures=len(training), pictures_of_nobody=len(nobody))
    card = ModelCard(name="masks", contract=MaskContract(side=_SIDE), training=record)
    trained = TrainedModel(model, card, draw(rng, _SAMPLES)[0], *validation)
    trained.save(folder)
    return trained


def _network() -> keras.Model:
    pixels = keras.Input((_SIDE, _SIDE, 3))
    x = layers.Conv2D(256, 1, activation="relu6")(feature_maps("mobilenet-v2", pixels)[32])
    x = layers.Dropout(0.3)(layers.GlobalAveragePooling2D()(x))
    return keras.Model(pixels, layers.Dense(len(_SHARES), kernel_initializer="zeros")(x))


def _by_label(scenes: Sequence[Scene]) -> list[list[_Sitter]]:
    sitters: list[list[_Sitter]] = [[] for _ in _SHARES]
    for scene in scenes:
        for box, label in zip(scene.boxes, scene.labels, strict=True):
            if sizes_of(box)[0] >= _TINIEST_FACE:
                sitters[label].append(_Sitter(scene.pixels, box))
    return sitters


def _mistakes(rng: Rng, scene: Scene, detector: Detector) -> list[_Sitter]:
    """Crowds hold faces that nobody marked, so only a picture with few faces is asked for the detector's mistakes."""
    boxes = around(rng.uniform(0, size_of(scene.pixels))[None], np.full((1, 2), wear.log_uniform(rng, 12, 150)))
    if len(scene.boxes) < 2:
        boxes = np.concatenate([boxes, detector(scene.pixels, _FAINT_SCORE)[0]])
    apart = (overlaps(boxes, scene.boxes) < 0.1).all(axis=1) & (sizes_of(boxes)[:, 0] >= _TINIEST_FACE)
    return [_Sitter(scene.pixels, box) for box in boxes[apart]]


def _varied(rng: Rng, sitters: Sequence[Sequence[_Sitter]], label: int) -> Pixels:
    can_splice = label != _NO_FACE and sitters[_WITH_MASK] and sitters[_WITHOUT_MASK]
    if can_splice and rng.random() < _SHARE_SPLICED:
        pixels = _spliced(rng, sitters, label)
    else:
        pixels = _posed(rng, wear.one_of(rng, sitters[label]), shakiness=0.06)
    turn = cv2.getRotationMatrix2D((_SIDE / 2, _SIDE / 2), rng.normal(0, 8), 1)
    pixels = np.asarray(cv2.warpAffine(pixels, turn, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE))
    if rng.random() < 0.3:
        pixels = wear.softened(pixels, *[rng.uniform(0.22, 0.6)] * 2)
    return wear.relit(rng, pixels, 1.2)


def _posed(rng: Rng, sitter: _Sitter, shakiness: float) -> Pixels:
    size = sizes_of(sitter.box)
    box = around(
        centres_of(sitter.box) + size * rng.normal(0, shakiness, 2), size * np.exp(rng.normal(0, 1.5 * shakiness))
    )
    return np.ascontiguousarray(portrait(sitter.pixels, box, _SIDE)[:, :: rng.choice((1, -1))])


def _spliced(rng: Rng, sitters: Sequence[Sequence[_Sitter]], label: int) -> Pixels:
    """One face down to the nose and another below it: a bare nose over a mask makes more of the rare class.

    The other classes are spliced as often, so that the seam itself says nothing.
    """
    kinds = (_WITHOUT_MASK, _WITH_MASK) if label == _WORN_INCORRECTLY else (label, label)
    upper, lower = (_posed(rng, wear.one_of(rng, sitters[kind]), shakiness=0.02) for kind in kinds)
    below_nose = ((np.arange(_SIDE) / _SIDE - rng.uniform(0.6, 0.67)) * 30 + 0.5).clip(0, 1)[:, None, None]
    return np.asarray((upper + below_nose * (lower.astype(np.float32) - upper)).astype(np.uint8))
