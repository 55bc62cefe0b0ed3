"""What a site has learnt, ready to be taught to an engine."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldglass.errors import InputError
from fieldglass.filling.clues import NOBODY
from fieldglass.filling.engine import Engine
from fieldglass.filling.lessons import Lessons
from fieldglass.models.card import SiteContract
from fieldglass.models.file import attachment_in
from fieldglass.models.runner import Runner


@dataclass(frozen=True)
class SiteModel:
    lessons: Lessons
    lstms: Runner | None = None

    @classmethod
    def from_file(cls, content: bytes, origin: str) -> "SiteModel":
        lstms = Runner(content, origin)
        lstms.contract(SiteContract)
        try:
            return cls(Lessons.from_bytes(attachment_in(content)), lstms)
        except (KeyError, ValueError, zipfile.BadZipFile):
            raise InputError(f"{origin} is damaged; copy or train it again") from None


def teach(engine: Engine, models: Sequence[SiteModel], names: Sequence[str]) -> None:
    """`names` are those of the engine's sensors. Each takes its lesson from the last model that has one for it."""
    untaught = np.ones(len(names) + 1, bool)
    numbers = {name: number for number, name in enumerate(names)}
    for model in reversed(models):
        who = np.array([numbers.get(name, NOBODY) for name in model.lessons.names], int)
        engine.teach(model.lessons, who, model.lstms, only=untaught[who])
        untaught[who] = False
