"""Reads a TOML file into typed sections, with errors that name the key and the fix."""

import difflib
import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from fieldglass.errors import SetupError


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in sorted(given.keys() - cls.model_fields.keys()) if isinstance(given, dict) else ():
            close = difflib.get_close_matches(key.lower(), cls.model_fields, 1)
            fix = f"did you mean `{close[0]}`?" if close else f"remove it, or use one of {', '.join(cls.model_fields)}"
            raise mistake(key, f"there is no such setting; {fix}")
        return given


Config = TypeVar("Config", bound=Section)


def mistake(key: str, advice: str) -> PydanticCustomError:
    """For a section's validator to blame one of its keys."""
    return PydanticCustomError("setting", "{advice}", {"key": key, "advice": advice})


def load(kind: type[Config], path: Path) -> Config:
    return check(kind, read_settings(path), str(path), path.resolve().parent)


def read_settings(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}; `fieldglass init` writes a config") from None
    except UnicodeError:
        raise SetupError(f"{path} is not UTF-8 text; save it as that") from None
    except ValueError as error:
        raise SetupError(f"{path} is not valid TOML: {error}") from None


def check(kind: type[Config], settings: dict[str, Any], origin: str, folder: Path = Path()) -> Config:
    try:
        return kind.model_validate(settings, context=folder)
    except ValidationError as error:
        raise SetupError(f"{origin}: {_describe(error.errors()[0])}") from None


def _describe(error: ErrorDetails) -> str:
    """Never repeats the value, which may be a secret."""
    steps = (*error["loc"], error["ctx"]["key"]) if error["type"] == "setting" else error["loc"]
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    if error["type"] == "missing":
        return f"`{key}` is missing; add it"
    return f"`{key}`: " + error["msg"].removeprefix("Value error, ").replace("Input should be", "set it to")


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path.expanduser()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist; check the path")
    return path


def _fetch_secret(given: Any, info: ValidationInfo) -> Any:
    match given:
        case {"env": str(name)}:
            if name not in os.environ:
                raise ValueError(f"the environment variable {name} is not set; set it")
            return os.environ[name]
        case {"file": str(name)}:
            path = _beside_config(Path(name), info)
            try:
                return path.read_text(encoding="utf-8-sig").strip()
            except OSError as error:
                raise ValueError(f"cannot read {path}: {error.strerror}; check its path and owner") from None
    return given


LocalPath = Annotated[Path, AfterValidator(_beside_config)]
ExistingPath = Annotated[LocalPath, AfterValidator(_existing)]
Secret = Annotated[SecretStr, BeforeValidator(_fetch_secret)]
"""Written out, or as `{ file = "..." }` or `{ env = "..." }`."""
