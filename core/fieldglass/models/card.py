"""The card that travels inside a model file and says how to use it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from fieldglass.upscaling.styles import Style

Precision = Literal["int8", "int8-weights", "float16", "float32"]


class UpscalerContract(BaseModel, frozen=True):
    task: Literal["sr"] = "sr"
    style: Style
    scale: int = Field(ge=1, le=8)
    reach: int = Field(ge=0, le=64, description="How many input pixels away an output pixel can still depend on.")


class FillerContract(BaseModel, frozen=True):
    task: Literal["sensors"] = "sensors"
    units: int = Field(ge=1, le=1024)


class WaferContract(BaseModel, frozen=True):
    task: Literal["wafer"] = "wafer"
    points: int
    layout: list[tuple[float, float]] | None
    means: tuple[float, float] = Field(description="The lowest and highest that it was trained on.")
    largest_deviation_percent: float
    simulated: bool


Contract = Annotated[UpscalerContract | FillerContract | WaferContract, Field(discriminator="task")]


class ModelCard(BaseModel, frozen=True):
    format: Literal[1] = 1
    name: str
    contract: Contract
    precision: Precision = "float32"
    training: dict[str, str | int | float] = Field(default={}, description="The data and budget it was trained with.")
    scores: dict[str, float] = Field(default={}, description="On validation samples, before and after conversion.")
