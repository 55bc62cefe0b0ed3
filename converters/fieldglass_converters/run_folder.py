"""The folder that training leaves and conversion reads."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from fieldglass.arrays import Array
from fieldglass.errors import InputError
from fieldglass.models.card import ModelCard

_MODEL, _CARD, _SAMPLES = "model.keras", "card.json", "samples.npz"


@dataclass
class TrainedModel:
    model: keras.Model
    card: ModelCard
    calibration: Array
    """Training inputs, which set the int8 ranges."""
    validation_inputs: Array
    validation_targets: Array

    def save(self, folder: Path) -> None:
        self.model.save(folder / _MODEL)
        (folder / _CARD).write_text(self.card.model_dump_json(indent=2))
        np.savez_compressed(
            folder / _SAMPLES,
            calibration=self.calibration,
            validation_inputs=self.validation_inputs,
            validation_targets=self.validation_targets,
        )

    @classmethod
    def load(cls, folder: Path) -> "TrainedModel":
        for name in (_MODEL, _CARD, _SAMPLES):
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}; name the folder of a finished `fieldglass train`")
        try:
            card = ModelCard.model_validate_json((folder / _CARD).read_bytes())
            with np.load(folder / _SAMPLES) as samples:
                return cls(keras.saving.load_model(folder / _MODEL, compile=False), card, **samples)
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{folder} is damaged, or from a newer release; repeat its `fieldglass train`") from None
