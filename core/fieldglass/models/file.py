"""A model file is a TFLite flatbuffer followed by a zip archive, as TFLite's own metadata tools lay it out."""

import io
import zipfile
from pathlib import Path

from pydantic import ValidationError

from fieldglass.errors import InputError
from fieldglass.models.card import ModelCard

SHIPPED = Path(__file__).with_name("shipped")
_CARD, _ATTACHMENT = "fieldglass.json", "attachment.npz"


def with_card(flatbuffer: bytes, card: ModelCard, attachment: bytes = b"") -> bytes:
    file = io.BytesIO(flatbuffer)
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(_CARD), card.model_dump_json(indent=2))
        if attachment:
            archive.writestr(zipfile.ZipInfo(_ATTACHMENT), attachment)
    return file.getvalue()


def card_in(content: bytes, origin: str) -> ModelCard:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return ModelCard.model_validate_json(archive.read(_CARD))
    except (zipfile.BadZipFile, KeyError):
        raise InputError(f"{origin} has no model card; make it with `fieldglass convert`") from None
    except ValidationError:
        raise InputError(f"{origin} has a model card that this release cannot read; upgrade Fieldglass") from None


def attachment_in(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return archive.read(_ATTACHMENT)


def locate(model: str | Path, variant: str = "") -> Path:
    """The file itself, or the shipped model of that name, with or without the ending `variant`."""
    shipped = {path.stem: path for path in sorted(SHIPPED.glob("*.tflite"))}
    path = shipped.get(str(model)) or shipped.get(f"{model}{variant}") or Path(model)
    if not path.is_file():
        raise InputError(f"there is no model {model}; name a .tflite file, or one of {', '.join(shipped)}")
    return path
