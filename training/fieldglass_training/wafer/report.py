"""The published tables. A positive is a uniform wafer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fieldglass.arrays import Array
from fieldglass.tables.writing import write_records
from fieldglass_training.wafer.sweep import Candidate, Examples, grouped

Table = list[dict[str, Any]]
_MSES = ("training_mse", "validation_mse", "test_mse")
_RATES = ("accuracy", "sensitivity", "specificity", "precision")


def confusion(verdicts: Array, targets: Array) -> dict[str, float]:
    truth = targets >= 0.5
    hits, misses = int((verdicts & truth).sum()), int((~verdicts & truth).sum())
    false_passes, rejections = int((verdicts & ~truth).sum()), int((~verdicts & ~truth).sum())
    return {
        "true_positive": hits,
        "false_negative": misses,
        "false_positive": false_passes,
        "true_negative": rejections,
        "accuracy": (hits + rejections) / len(truth),
        "sensitivity": hits / (hits + misses),
        "specificity": rejections / (rejections + false_passes),
        "precision": hits / max(hits + false_passes, 1),
    }


def write_report(
    examples: Examples, candidates: Sequence[Candidate], chosen: Candidate, judges: dict[str, Array], folder: Path
) -> None:
    """`judges` holds verdicts on the test split, by who gave them."""
    targets = examples.targets[examples.test]
    data = "simulated films" if any(wafer.is_simulated for wafer in examples.wafers) else "measured wafers"

    def scores(candidate: Candidate) -> dict[str, float]:
        figures = {name: getattr(candidate, name) for name in ("epochs", *_MSES)}
        return figures | confusion(candidate.test_verdicts, targets)

    runs: Table = [
        {"data": data, "optimizer": run.optimizer, "hidden": run.hidden, "seed": run.seed, **scores(run)}
        for run in candidates
    ]
    write_records(folder / "runs.csv", runs)

    by_size: Table = [
        {"optimizer": optimizer, "hidden": hidden}
        | {name: np.median([scores(run)[name] for run in group]) for name in ("epochs", *_MSES)}
        | {name: np.mean([scores(run)[name] for run in group]) for name in _RATES}
        for (optimizer, hidden), group in grouped(candidates).items()
    ]
    by_judge: Table = [{"judge": name, **confusion(verdicts, targets)} for name, verdicts in judges.items()]
    sizes = " / ".join(str(len(split)) for split in (examples.training, examples.validation, examples.test))
    (folder / "report.md").write_text(
        f"# Wafer MLP on {data}\n\n"
        f"Training / validation / test: {sizes} wafers. A positive is a uniform wafer.\n\n"
        f"Chosen on validation: {chosen.optimizer}, {chosen.hidden} hidden, seed {chosen.seed}.\n\n"
        f"## Test split\n\n{_markdown(by_judge)}\n\n"
        f"## By hidden size\n\nMedian epochs and MSE, and mean test rates, over {len(runs) // len(by_size)} seeds.\n\n"
        f"{_markdown(by_size)}\n"
    )


def _markdown(table: Table) -> str:
    cells = ([f"{value:.3g}" if isinstance(value, float) else str(value) for value in row.values()] for row in table)
    return "\n".join(f"| {' | '.join(row)} |" for row in (table[0], ["---"] * len(table[0]), *cells))
