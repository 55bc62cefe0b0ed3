"""Runs a frame's tasks, and words their results as events."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from fieldglass.arrays import Pixels
from fieldglass.config.gateway import Models
from fieldglass.masks.detector import Detector
from fieldglass.masks.finder import MaskFinder
from fieldglass.masks.portraits import LABELS
from fieldglass.models.card import GateContract, GraderContract, MaskContract
from fieldglass.models.runner import Runner
from fieldglass.retina.screener import RetinaScreener
from fieldglass.tasks import Task
from fieldglass_gateway.model_shelf import ModelShelf
from fieldglass_gateway.store.events import Fields

Results = dict[str, Any]
"""By task: a list of faces, or a screening."""

_CONTRACTS: dict[str, type] = {"masks": MaskContract, "retina": GraderContract, "fundus": GateContract}


class Analysis:
    def __init__(self, config: Models) -> None:
        self.models = ModelShelf(config, _checked)

    def __call__(self, tasks: Iterable[Task], received: Pixels, restored: Pixels) -> Results:
        """A fundus is graded as it was received, so that nothing an upscaler made up can pass for a lesion."""
        results: Results = {}
        if "masks" in tasks:
            results["masks"] = list(map(asdict, MaskFinder(self.models("masks"), self.models("faces"))(restored)))
        if "retina" in tasks:
            results["retina"] = asdict(RetinaScreener(self.models("retina"), self.models("fundus"))(received))
        return results


def events_of(results: Results) -> Iterator[tuple[str, dict[str, str], Fields]]:
    """The kind, further tags and fields of each."""
    if "masks" in results:
        counts = Counter(face["label"] for face in results["masks"])
        yield "masks", {}, {"faces": counts.total(), **{label: counts[label] for label in LABELS}}
        for face in results["masks"]:
            corners = dict(zip(("x0", "y0", "x1", "y1"), face["box"], strict=True))
            yield (
                "face",
                {"label": face["label"]},
                {"score": face["score"], "confidence": face["confidence"], **corners},
            )
    if "retina" in results:
        yield "retina", {}, results["retina"]


def _checked(name: str, runner: Runner) -> Runner:
    if name == "faces":
        Detector(runner)(np.zeros((32, 32, 3), np.uint8))
    else:
        runner.contract(_CONTRACTS[name])
    return runner
