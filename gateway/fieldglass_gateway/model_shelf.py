"""The models in use. A file dropped into the models folder replaces the shipped model of its name, with no restart."""

import logging
from collections.abc import Callable
from typing import Generic, TypeVar

from fieldglass.config.gateway import Models
from fieldglass.errors import FieldglassError
from fieldglass.models.runner import Compute, Runner

log = logging.getLogger(__name__)

Model = TypeVar("Model")


class ModelShelf(Generic[Model]):
    """`prepare` wraps a runner and tries it out; it raises if the file will not do."""

    def __init__(self, config: Models, prepare: Callable[[str, Runner], Model]) -> None:
        self.problems: dict[str, str] = {}
        self._folder, self._compute, self._prepare = config.folder, Compute(config.threads, config.delegate), prepare
        self._in_use: dict[str, Model] = {}
        self._versions: dict[str, tuple[int, int] | None] = {}

    def __call__(self, name: str) -> Model:
        path = self._folder / f"{name}.tflite"
        version = (status.st_mtime_ns, status.st_size) if path.exists() and (status := path.stat()) else None
        if version != self._versions.get(name):
            self._versions[name] = version
            self.problems.pop(name, None)
            if version is None:
                self._in_use.pop(name, None)
            else:
                try:
                    self._in_use[name] = self._prepare(name, Runner.load(path, self._compute))
                    log.info("now using %s", path)
                except (FieldglassError, OSError, RuntimeError, ValueError) as error:
                    self.problems[name] = f"{path} is not in use: {error}"
                    log.warning(self.problems[name])
        if name not in self._in_use:
            self._in_use[name] = self._prepare(name, Runner.load(name, self._compute))
        return self._in_use[name]
