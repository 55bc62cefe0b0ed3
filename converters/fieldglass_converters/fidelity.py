"""For each task: how a model is scored, and how much of that score a conversion may lose."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array
from fieldglass.models.card import Precision
from fieldglass.models.odds import softmax
from fieldglass.pictures.quality import psnr_db
from fieldglass.retina.grades import GRADES, at_least
from fieldglass.upscaling.styles import LEVELS_PER_UNIT


@dataclass(frozen=True)
class Yardstick:
    name: str
    score: Callable[[Array, Array], float]
    """Of outputs against targets; higher is better."""
    tolerance: float
    precision: Precision
    """The default."""


def _psnr_db(outputs: Array, targets: Array) -> float:
    return psnr_db(targets * LEVELS_PER_UNIT, outputs * LEVELS_PER_UNIT)


def _gain_on_last_value(outputs: Array, targets: Array) -> float:
    return float(1 - np.abs(outputs[:, 1] - targets).mean() / np.abs(targets).mean())


def _closeness(outputs: Array, targets: Array) -> float:
    return float(1 - np.abs(outputs[..., 0] - targets).mean())


def _fault_f1(outputs: Array, truths: Array) -> float:
    """By reading. The outputs go on with the network's memory, and a negative truth is an unsure one."""
    found, real = (outputs[:, : truths.shape[1]] > 0) & (truths >= 0), truths > 0
    return float(2 * (found & real).sum() / np.maximum(found.sum() + real.sum(), 1))


def _verdicts_kept(outputs: Array, targets: Array) -> float:
    return float(np.mean((outputs >= 0.5) == (targets >= 0.5)))


def _accuracy(logits: Array, labels: Array) -> float:
    return float(np.mean(logits.argmax(axis=-1) == labels))


def _grade_closeness(logits: Array, grades: Array) -> float:
    """One less the Brier score over the steps of the scale, which is steadier than a count on few photos."""
    return float(1 - np.mean((at_least(softmax(logits)) - at_least(np.eye(len(GRADES))[grades]))[:, 1:] ** 2))


def _cell_precision(cells: Array, wanted: Array) -> float:
    """The average precision of the detector's cells."""
    counted = wanted[..., 5] > 0
    is_face = wanted[counted, 4][np.argsort(-cells[counted, 0], kind="stable")]
    return float((is_face * is_face.cumsum() / np.arange(1, len(is_face) + 1)).sum() / max(is_face.sum(), 1))


YARDSTICKS = {
    "faces": Yardstick("cell_precision", _cell_precision, tolerance=0.03, precision="int8"),
    "masks": Yardstick("accuracy", _accuracy, tolerance=0.02, precision="int8"),
    "fundus": Yardstick("accuracy", _accuracy, tolerance=0.02, precision="int8"),
    "retina": Yardstick("grade_closeness", _grade_closeness, tolerance=0.005, precision="int8"),
    "wafer": Yardstick("verdicts_kept", _verdicts_kept, tolerance=0, precision="int8"),
    "sr": Yardstick("psnr_db", _psnr_db, tolerance=0.2, precision="int8"),
    # An LSTM's state is fed back at every step, so it stays in floats.
    "sensors": Yardstick("gain_on_last_value", _gain_on_last_value, tolerance=0.01, precision="int8-weights"),
    "site": Yardstick("closeness_to_keras", _closeness, tolerance=0.05, precision="int8-weights"),
    # Its layers are so small that int8 weights, which need each input quantized in turn, take half as long again.
    "faults": Yardstick("reading_f1", _fault_f1, tolerance=0.02, precision="float16"),
}
