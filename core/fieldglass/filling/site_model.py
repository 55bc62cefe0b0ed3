"""What a site has learnt, ready to be taught to a forecaster."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fieldglass.errors import InputError
from fieldglass.filling.forecaster import Forecaster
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


def teach(forecaster: Forecaster, models: Sequence[SiteModel], names: Sequence[str]) -> None:
    """`names` are those of its sensors. Each takes its lesson from the last model that has one for it."""
    untaught = np.ones(len(names) + 1, bool)
    for model in reversed(models):
        who = model.lessons.places_among(names)
        forecaster.teach(model.lessons, who, model.lstms, only=untaught[who])
        untaught[who] = False
