"""Keeps a radio's duty-cycle record on disk."""

import time
from pathlib import Path

from pydantic import ValidationError

from fieldglass.config.shared import Radio
from fieldglass.durable import write_durably
from fieldglass.errors import SetupError
from fieldglass.link.duty import DutyCycle, DutyRecord


def open_duty_cycle(config: Radio, folder: Path, now: float | None = None) -> DutyCycle:
    path = folder / "airtime.json"
    try:
        record = DutyRecord.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise SetupError(f"{path} is damaged or newer than this release; wait an hour, then delete it") from None

    def keep(record: DutyRecord) -> None:
        write_durably(path, record.model_dump_json().encode())

    return DutyCycle(config.band.duty_cycle, time.monotonic() if now is None else now, record, keep)
