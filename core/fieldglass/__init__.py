"""Fieldglass's library. docs/python.md describes the names below, which are its public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fieldglass.errors import FieldglassError, InputError, SetupError

if TYPE_CHECKING:
    from fieldglass.masks.finder import Face, MaskFinder
    from fieldglass.models.runner import Compute
    from fieldglass.pictures.files import read_picture
    from fieldglass.retina.screener import RetinaScreener, Screening
    from fieldglass.upscaling.upscaler import Upscaler

# Imported on first use, so that a node does not load the inference runtime.
_HOMES = {
    "Compute": "models.runner",
    "Face": "masks.finder",
    "MaskFinder": "masks.finder",
    "RetinaScreener": "retina.screener",
    "Screening": "retina.screener",
    "Upscaler": "upscaling.upscaler",
    "read_picture": "pictures.files",
}

__all__ = [
    "Compute",
    "Face",
    "FieldglassError",
    "InputError",
    "MaskFinder",
    "RetinaScreener",
    "Screening",
    "SetupError",
    "Upscaler",
    "read_picture",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fieldglass' has no attribute {name!r}")
    return getattr(import_module(f"fieldglass.{_HOMES[name]}"), name)
