"""Trains the face detector: MobileNetV2 with a light feature pyramid, and one answer for each cell."""

import logging
from collections.abc import Sequence
from pathlib import Path

import cv2
import keras
import numpy as np
from keras import layers, ops

from fieldglass.arrays import Array, Pixels, size_of
from fieldglass.masks.boxes import centres_of, sizes_of
from fieldglass.masks.detector import CELL, LOGIT_UNIT, USUAL_FACE, USUAL_SIDE
from fieldglass.models.card import DetectorContract, ModelCard
from fieldglass.pictures.levels import standardized
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training import wear
from fieldglass_training.backbones.networks import feature_maps
from fieldglass_training.backbones.tuning import RelativeAdam
from fieldglass_training.backbones.weights import Tensor
from fieldglass_training.fitting import Batch, Budget, claim_folder, fit
from fieldglass_training.masks.scenes import Scene, with_received_copies
from fieldglass_training.wear import Rng

log = logging.getLogger(__name__)

_PATCH, _WIDTH, _SAMPLES = 256, 48, 192
_THRESHOLD = 0.45
_SHARE_OF_NOBODY = 0.15
_TINIEST_FACE, _CORE, _CELLS_PER_FACE = 7, 0.3, 6
_RARE = -5.0  # the logit that every cell starts at


def train_detector(
    training: Sequence[Scene], held_out: Sequence[Scene], nobody: Sequence[Scene], budget: Budget, folder: Path
) -> TrainedModel:
    claim_folder(folder, budget, pictures=[scene.path.name for scene in (*training, *nobody)])
    keras.utils.set_random_seed(budget.seed)
    model, rng = _network(), np.random.default_rng(budget.seed)
    samples = min(_SAMPLES, 3 * len(training))
    log.info("passing %d pictures through the codec", len(training))
    patches, validation = _Patches(with_received_copies(training), nobody), _Patches(held_out, ()).draw(rng, samples)
    seconds = fit(
        model, lambda rng: patches.draw(rng, budget.batch_size), validation, loss, [], budget, folder, RelativeAdam
    )
    record = budget.record(seconds, pictures=len(training), pictures_of_nobody=len(nobody))
    card = ModelCard(name="faces", contract=DetectorContract(threshold=_THRESHOLD), training=record)
    trained = TrainedModel(model, card, patches.draw(rng, samples)[0], *validation)
    trained.save(folder)
    return trained


def _network() -> keras.Model:
    def mixed(x: Tensor) -> Tensor:
        return layers.Conv2D(_WIDTH, 3, padding="same", activation="relu6")(layers.ReLU(6)(x))

    pixels = keras.Input((None, None, 3))
    maps = feature_maps("mobilenet-v2", pixels)
    x = layers.Conv2D(2 * _WIDTH, 1, activation="relu6")(maps[32])
    for stride in (16, 8):
        x = mixed(ops.depth_to_space(layers.Conv2D(4 * _WIDTH, 1)(x), 2) + layers.Conv2D(_WIDTH, 1)(maps[stride]))
    start = keras.initializers.Constant([_RARE / LOGIT_UNIT, 0, 0, 0, 0])
    return keras.Model(pixels, layers.Conv2D(5, 1, kernel_initializer="zeros", bias_initializer=start)(mixed(x)))


def loss(wanted: Tensor, answer: Tensor) -> Tensor:
    """Quality focal loss (Li et al., 2020): a cell's score learns how well its box fits, and its box learns to fit."""
    centre, size, is_face, weight = wanted[..., :2], wanted[..., 2:4], wanted[..., 4], wanted[..., 5]
    our_size = USUAL_FACE * ops.exp(ops.clip(answer[..., 3:], -4, 4))
    miss = ops.abs(answer[..., 1:3] * our_size - centre)
    sides = ops.relu(ops.minimum((size + our_size) / 2 - miss, ops.minimum(size, our_size)))
    shared = sides[..., 0] * sides[..., 1]
    overlap = shared / (size[..., 0] * size[..., 1] + our_size[..., 0] * our_size[..., 1] - shared)
    misfit = 1 - overlap + 0.25 * ops.sum(miss / size + ops.abs(ops.log(our_size / size)), axis=-1)

    logit, quality = LOGIT_UNIT * answer[..., 0], is_face * ops.stop_gradient(0.3 + 0.7 * overlap)
    doubt = ops.square(ops.sigmoid(logit) - quality) * ops.binary_crossentropy(quality, logit, from_logits=True)
    return ops.sum(weight * (doubt + 0.7 * is_face * misfit), axis=(1, 2)) / 10


class _Patches:
    def __init__(self, scenes: Sequence[Scene], nobody: Sequence[Scene]) -> None:
        self._scenes, self._nobody = scenes, nobody
        odds = np.sqrt([len(scene.boxes) + 1 for scene in scenes])
        self._odds = odds / odds.sum()

    def draw(self, rng: Rng, count: int) -> Batch:
        patches = [self._patch(rng) for _ in range(count)]
        return np.array([standardized(pixels) for pixels, _ in patches]), np.array([_cells(b) for _, b in patches])

    def _patch(self, rng: Rng) -> tuple[Pixels, Array]:
        is_empty = self._nobody and rng.random() < _SHARE_OF_NOBODY
        scene = wear.one_of(rng, self._nobody) if is_empty else self._scenes[rng.choice(len(self._odds), p=self._odds)]
        size = np.array(size_of(scene.pixels))
        zoom = USUAL_SIDE / size.max() * wear.log_uniform(rng, 0.5, 1.6) * rng.uniform(0.92, 1.08, 2)
        focus = rng.uniform(0, size)
        if len(scene.boxes) and rng.random() < 0.85:
            focus = centres_of(scene.boxes[rng.integers(len(scene.boxes))]) + rng.uniform(-0.4, 0.4, 2) * _PATCH / zoom
        half = np.minimum(0.42 * _PATCH / zoom, size / 2)
        focus = np.clip(focus, half, size - half)

        linear = wear.slight_turn(rng, 0.1) * zoom * (rng.choice((-1, 1)), 1)
        shift = _PATCH / 2 - linear @ focus
        by_pixel_centres = np.column_stack([linear, shift + linear @ (0.5, 0.5) - 0.5])
        backdrop = rng.integers(256, size=3).tolist()
        pixels: Array = np.asarray(
            cv2.warpAffine(scene.pixels, by_pixel_centres, (_PATCH, _PATCH), borderValue=backdrop)
        )
        if rng.random() < 0.2:
            pixels = wear.softened(pixels, *[rng.uniform(0.4, 0.9)] * 2)
        if rng.random() < 0.1:
            pixels = wear.grainy(rng, pixels, rng.uniform(0, 10))
        faces = np.hstack([centres_of(scene.boxes) @ linear.T + shift, sizes_of(scene.boxes) * zoom])
        return wear.relit(rng, pixels, 1.3), faces


def _cells(faces: Array) -> Array:
    """For each cell: the way to its face's centre, that face's size, whether it has a face, and how much it counts."""
    steps = (np.arange(_PATCH // CELL) + 0.5) * CELL
    places = np.stack(np.meshgrid(steps, steps), axis=-1)
    cells = np.tile(np.array([0, 0, USUAL_FACE, USUAL_FACE, 0, 1], np.float32), (len(steps), len(steps), 1))
    for face in faces[np.argsort(-faces[:, 2])]:
        centre, size = face[:2], face[2:]
        way = centre - places
        core = (np.abs(way) <= np.maximum(_CORE * size, CELL / 2)).all(axis=-1)
        cells[(np.abs(way) <= size / 2).all(axis=-1) & (cells[..., 4] == 0), 5] = 0.2
        if size[0] < _TINIEST_FACE or not ((centre > 0) & (centre < _PATCH)).all():
            cells[core, 5] = 0
        else:
            cells[core, :2], cells[core, 2:] = way[core], (*size, 1, min((_CELLS_PER_FACE / core.sum()) ** 0.75, 2))
    return cells
