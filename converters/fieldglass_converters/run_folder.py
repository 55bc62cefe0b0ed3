"""The folder that training leaves and conversion reads."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from fieldglass.arrays import Array, unpack_arrays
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
    attachment: bytes = b""

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.model.save(folder / _MODEL)
        (folder / _CARD).write_text(self.card.model_dump_json(indent=2))
        np.savez_compressed(
            folder / _SAMPLES,
            calibration=self.calibration,
            validation_inputs=self.validation_inputs,
            validation_targets=self.validation_targets,
            attachment=np.frombuffer(self.attachment, np.uint8),
        )

    @classmethod
    def load(cls, folder: Path) -> "TrainedModel":
        for name in (_MODEL, _CARD, _SAMPLES):
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}; name the folder of a finished `fieldglass train`")
        try:
            card = ModelCard.model_validate_json((folder / _CARD).read_bytes())
            samples = unpack_arrays((folder / _SAMPLES).read_bytes())
            attachment = bytes(samples.pop("attachment", b""))
            return cls(keras.saving.load_model(folder / _MODEL, compile=False), card, **samples, attachment=attachment)
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{folder} is damaged, or from a newer release; repeat its `fieldglass train`") from None
