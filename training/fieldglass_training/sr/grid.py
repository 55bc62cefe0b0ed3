"""The published grid search over the ESPCN + SRResNet hybrid, ranked by PSNR and measured int8 latency."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fieldglass.models.runner import Runner
from fieldglass.tables.writing import write_records
from fieldglass.upscaling.evaluation import latency_ms
from fieldglass.upscaling.upscaler import Upscaler
from fieldglass_converters.convert import convert
from fieldglass_training.fitting import Budget
from fieldglass_training.sr.networks import Network, hybrid
from fieldglass_training.sr.train import Material, train_upscaler

log = logging.getLogger(__name__)

FILTERS = ((64, 64, 32), (64, 64, 64, 32), (128, 64, 64, 32), (128, 128, 64, 32))
BLOCKS = (5, 7)
RATES = (1e-2, 1e-3, 1e-4)


def search(
    material: Material,
    budget: Budget,
    folder: Path,
    bfloat16: bool,
    filters: Sequence[Sequence[int]] = FILTERS,
    blocks: Sequence[int] = BLOCKS,
    rates: Sequence[float] = RATES,
) -> list[dict[str, Any]]:
    """Best PSNR first. A candidate is `unbeaten` if no other is both sharper and faster."""
    rows: list[dict[str, Any]] = []
    for counts, depth, rate in itertools.product(filters, blocks, rates):
        name = f"hybrid-{'-'.join(map(str, counts))}-blocks{depth}-rate{rate:g}"
        log.info("training %s", name)
        network = Network(name, "direct", partial(hybrid, filters=counts, blocks=depth))
        trained = train_upscaler(material, network, replace(budget, learning_rate=rate), folder / name, bfloat16)
        content, card = convert(trained, tolerance=float("inf"))
        (folder / f"{name}.tflite").write_bytes(content)
        rows.append(
            {
                "model": name,
                "psnr_db": card.scores["psnr_db"],
                "latency_ms": latency_ms(Upscaler(model=Runner(content))),
            }
        )
    rows.sort(key=lambda row: -row["psnr_db"])
    for rank, row in enumerate(rows):
        row["unbeaten"] = all(sharper["latency_ms"] > row["latency_ms"] for sharper in rows[:rank])
    write_records(folder / "grid.csv", rows)
    return rows
