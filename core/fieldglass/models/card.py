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


class JudgeContract(BaseModel, frozen=True):
    task: Literal["faults"] = "faults"
    symptoms: int = Field(52, ge=1)
    """It reads the first so many. The first judges' cards do not say."""
    units: int = Field(ge=1, le=1024)


class SiteContract(BaseModel, frozen=True):
    """Its file also holds the lessons that its LSTMs were trained on top of."""

    task: Literal["site"] = "site"
    sensors: int = Field(ge=1)


class WaferContract(BaseModel, frozen=True):
    task: Literal["wafer"] = "wafer"
    points: int
    layout: list[tuple[float, float]] | None
    means: tuple[float, float] = Field(description="The lowest and highest that it was trained on.")
    largest_deviation_percent: float
    simulated: bool


class DetectorContract(BaseModel, frozen=True):
    task: Literal["faces"] = "faces"
    threshold: float = Field(gt=0, lt=1, description="The least score that counts as a face.")


class MaskContract(BaseModel, frozen=True):
    task: Literal["masks"] = "masks"
    side: int = Field(ge=32, le=512, description="Of the square around a face that it is shown.")


class FundusContract(BaseModel, frozen=True):
    width: int = Field(ge=64, le=2048, multiple_of=8, description="Of the window on the fundus that it is shown.")
    cutoff: float = Field(ge=0, description="D0, in cycles across that window.")


class GraderContract(FundusContract, frozen=True):
    task: Literal["retina"] = "retina"
    temperature: float = Field(default=1, gt=0, description="Divides the logits, so that the odds are true.")


class GateContract(FundusContract, frozen=True):
    task: Literal["fundus"] = "fundus"


Contract = Annotated[
    UpscalerContract
    | FillerContract
    | JudgeContract
    | SiteContract
    | WaferContract
    | DetectorContract
    | MaskContract
    | GraderContract
    | GateContract,
    Field(discriminator="task"),
]


class ModelCard(BaseModel, frozen=True):
    format: Literal[1] = 1
    name: str
    contract: Contract
    precision: Precision = "float32"
    training: dict[str, str | int | float] = Field(default={}, description="The data and budget it was trained with.")
    terms: str = Field(default="", description="Whose data it learnt from, and what that allows.")
    scores: dict[str, float] = Field(default={}, description="On validation samples, before and after conversion.")
