"""Trains the retinopathy grader."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import keras
import numpy as np
from keras import ops
from scipy.optimize import minimize_scalar
from sklearn.metrics import log_loss

from fieldglass.arrays import Array
from fieldglass.models.card import GraderContract, ModelCard
from fieldglass.models.odds import softmax
from fieldglass.retina.grades import GRADES
from fieldglass_converters.run_folder import TrainedModel
from fieldglass_training.backbones.tuning import RelativeAdam
from fieldglass_training.backbones.weights import Tensor
from fieldglass_training.fitting import Batch, Budget, claim_folder, fit
from fieldglass_training.labels import Labelled
from fieldglass_training.retina.lesions import GRADE_SHARES
from fieldglass_training.retina.network import Design
from fieldglass_training.retina.photos import Photo
from fieldglass_training.splits import split
from fieldglass_training.wear import Rng

log = logging.getLogger(__name__)

_CALIBRATION_PHOTOS = 96
_SHARE_PAINTED = 0.3


def train_grader(
    graded: Sequence[Labelled], design: Design, contract: GraderContract, budget: Budget, folder: Path
) -> TrainedModel:
    training, held_out = split(graded, lambda example: example.path)
    recipe = asdict(design) | contract.model_dump(include={"width", "cutoff"})
    claim_folder(folder, budget, pictures=[example.path.name for example in training], **recipe)
    keras.utils.set_random_seed(budget.seed)
    model = design.build(contract.width, len(GRADES))

    log.info("preparing %d photos", len(graded))
    photos = [Photo.read(example.path, contract) for example in training]
    grades = np.array([example.label for example in training])
    validation = (
        np.array([Photo.read(example.path, contract).as_taken(contract) for example in held_out], np.float16),
        np.array([example.label for example in held_out]),
    )

    def draw(rng: Rng, count: int = budget.batch_size) -> Batch:
        chosen = rng.integers(len(photos), size=count)
        is_painted = (grades[chosen] == 0) & (rng.random(count) < _SHARE_PAINTED)
        painted = is_painted * rng.choice(list(GRADE_SHARES), count, p=list(GRADE_SHARES.values()))
        views = [
            photos[index].from_another_camera(rng).varied(rng, contract, grade)
            for index, grade in zip(chosen, painted.tolist(), strict=True)
        ]
        return np.array(views), grades[chosen] + painted

    seconds = fit(model, draw, validation, loss, [steps_off], budget, folder, RelativeAdam)
    logits = model.predict(validation[0], verbose=0)
    card = ModelCard(
        name="retina",
        contract=contract.model_copy(update={"temperature": _temperature(logits, validation[1])}),
        training=budget.record(seconds, pictures=len(training), **asdict(design)),
        scores={"validation_loss": round(float(ops.mean(loss(validation[1], logits))), 4)},
    )
    trained = TrainedModel(model, card, draw(np.random.default_rng(budget.seed), _CALIBRATION_PHOTOS)[0], *validation)
    trained.save(folder)
    return trained


def _over_each_step(grades: Tensor, logits: Tensor) -> tuple[Tensor, Tensor]:
    """Whether the grade is over 0, 1, 2 and 3, and the odds that the network gives each."""
    truth = ops.cast(ops.reshape(grades, (-1, 1)), "int32") > ops.arange(len(GRADES) - 1, dtype="int32")
    return ops.cast(truth, "float32"), 1 - ops.cumsum(ops.softmax(logits), axis=-1)[:, :-1]


def loss(grades: Tensor, logits: Tensor) -> Tensor:
    """The further off a grade is, the more steps of the scale it gets wrong."""
    truth, odds = _over_each_step(grades, logits)
    return ops.sum(ops.binary_crossentropy(0.005 + 0.99 * truth, 1e-4 + (1 - 2e-4) * odds), axis=-1)


def steps_off(grades: Tensor, logits: Tensor) -> Tensor:
    truth, odds = _over_each_step(grades, logits)
    return ops.sum(ops.abs(truth - ops.round(odds)), axis=-1)


def _temperature(logits: Array, grades: Array) -> float:
    def surprise(temperature: float) -> float:
        return float(log_loss(grades, softmax(logits.astype(float) / temperature), labels=range(len(GRADES))))

    return round(float(minimize_scalar(surprise, bounds=(0.5, 4)).x), 3)
