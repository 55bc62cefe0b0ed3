"""For each task: how a model is scored, and how much of that score a conversion may lose."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fieldglass.arrays import Array
from fieldglass.models.card import Precision
from fieldglass.pictures.quality import psnr_db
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


def _verdicts_kept(outputs: Array, targets: Array) -> float:
    return float(np.mean((outputs >= 0.5) == (targets >= 0.5)))


YARDSTICKS = {
    "wafer": Yardstick("verdicts_kept", _verdicts_kept, tolerance=0, precision="int8"),
    "sr": Yardstick("psnr_db", _psnr_db, tolerance=0.2, precision="int8"),
    # An LSTM's state is fed back at every step, so it stays in floats.
    "sensors": Yardstick("gain_on_last_value", _gain_on_last_value, tolerance=0.01, precision="int8-weights"),
}
