"""What a field trial found, as a table, a plot and a recommendation."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from matplotlib.figure import Figure

from fieldglass.link.packets import CHUNK_OVERHEAD
from fieldglass.link.trial import Run
from fieldglass.tables.writing import write_csv

_MOST_LOSS, _LEAST_MARGIN_DB = 0.2, 5  # the margin is for rain, leaves and a mast that sways


class Finding(NamedTuple):
    spreading_factor: int
    bandwidth_khz: int
    probes: int
    loss_up: float
    loss_down: float | None
    rssi_dbm: float | None
    snr_db: float | None
    margin_db: float | None
    goodput_bps: float


def finding_of(run: Run) -> Finding:
    modulation = run.modulation
    setting = modulation.spreading_factor, modulation.bandwidth_hz // 1000, run.probes_sent
    if not run.signals:
        return Finding(*setting, 1.0, None, None, None, None, 0.0)
    rssi_dbm, snr_db = (fmean(column) for column in zip(*run.signals, strict=True))
    arrived = run.probes_heard / run.probes_sent  # errs low if the last echoes were lost
    goodput_bps = (
        arrived * 8 * (modulation.packet_bytes - CHUNK_OVERHEAD) / modulation.airtime_s(modulation.packet_bytes)
    )
    losses = 1 - arrived, 1 - len(run.signals) / run.echoes_sent
    return Finding(
        *setting, *(round(x, 2) for x in (*losses, rssi_dbm, snr_db, snr_db - modulation.least_snr_db, goodput_bps))
    )


def recommend(findings: Sequence[Finding]) -> Finding | None:
    """The fastest with margin and little loss; failing that, the fastest with margin; failing that, the surest."""

    def merit(finding: Finding) -> tuple[bool, bool, float]:
        has_margin = (finding.margin_db or 0) >= _LEAST_MARGIN_DB
        is_reliable = max(finding.loss_up, finding.loss_down or 0) <= _MOST_LOSS
        return has_margin, has_margin and is_reliable, finding.goodput_bps if has_margin else finding.margin_db or 0

    return max((finding for finding in findings if finding.goodput_bps), key=merit, default=None)


def write_report(findings: Sequence[Finding], title: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rows = (["" if figure is None else str(figure) for figure in finding] for finding in findings)
    write_csv(folder / "trial.csv", [Finding._fields, *rows])

    best, factors = recommend(findings), [finding.spreading_factor for finding in findings]
    figure = Figure(figsize=(9, 6), layout="constrained")
    figure.suptitle(f"{title}: " + (f"use SF{best.spreading_factor}" if best else "no setting works"))
    panels = {
        "packet loss": ("loss_up", "loss_down"),
        "RSSI, dBm": ("rssi_dbm",),
        "SNR, dB": ("snr_db", "margin_db"),
        "goodput, bit/s": ("goodput_bps",),
    }
    for axes, (label, columns) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        for column in columns:
            values = (getattr(finding, column) for finding in findings)
            axes.plot(factors, [math.nan if value is None else value for value in values], "o-", label=column)
        if best:
            axes.axvspan(best.spreading_factor - 0.2, best.spreading_factor + 0.2, color="green", alpha=0.12)
        axes.set(xlabel="spreading factor", ylabel=label, xticks=factors)
        axes.legend()
    figure.savefig(folder / "trial.png")
