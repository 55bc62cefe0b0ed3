"""Decides when the gateway learns from its history, and hands over what was learnt.

Learning runs in another process at the lowest priority, so it holds neither Python's lock nor memory that intake needs.
"""

import logging
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path

from fieldglass.arrays import Array, lengthened
from fieldglass.config.gateway import GatewayConfig
from fieldglass.errors import InputError
from fieldglass.filling.lessons import Lessons
from fieldglass.filling.site_model import SiteModel

log = logging.getLogger(__name__)

LESSONS_FILE, LSTMS_FOLDER = "lessons.npz", "sensor-lstms"
_FIRST_REFIT_READINGS, _REFIT_EVERY_S = 250, 86_400
_LSTM_READINGS, _LSTMS_EVERY_S, _FIRST_LSTMS_AFTER_S, _MOST_LSTMS = 2000, 7 * 86_400, 3600, 500
_REST_PER_WORK = 10


class Schooling:
    """`train_lstms` is the command that trains a site model into the folder that follows it, if this machine can."""

    def __init__(self, config: GatewayConfig, seen: Array, train_lstms: Sequence[str] = ()) -> None:
        self.problems: dict[str, str] = {}
        self._settings, self._folder = config.sensors, config.data_dir
        self._train_lstms = () if config.sensors.site_model else train_lstms
        self._files = (
            self._folder / LESSONS_FILE,
            config.sensors.site_model or self._folder / LSTMS_FOLDER / "site.tflite",
        )
        self._versions: list[float] = []
        self._seen_at_refit = seen * self._files[0].exists()
        self._lesson: subprocess.Popen[bytes] | None = None
        self._started_at, self._rests_until = time.monotonic(), 0.0
        self._lstms_due_at = time.monotonic() + _FIRST_LSTMS_AFTER_S

    def news(self) -> list[SiteModel] | None:
        """If a file has changed, all models in the order in which to teach them: the LSTMs' lessons come last."""
        if (versions := list(map(_changed_at, self._files))) == self._versions:
            return None
        self._versions, models = versions, []
        for path in filter(Path.exists, self._files):
            try:
                content = path.read_bytes()
                is_linear = path == self._files[0]
                models.append(
                    SiteModel(Lessons.from_bytes(content)) if is_linear else SiteModel.from_file(content, str(path))
                )
                self.problems.pop(path.name, None)
            except (InputError, ValueError, EOFError, zipfile.BadZipFile) as error:
                self.problems[path.name] = f"{path} is not in use: {error}"
        return models

    def keep_up(self, seen: Array) -> None:
        """`seen` counts the readings of each sensor, and is 0 for one with no regular period."""
        now = time.monotonic()
        if self._lesson and self._lesson.poll() is not None:
            self._note_outcome(self._lesson)
            self._lesson, self._rests_until = None, now + _REST_PER_WORK * (now - self._started_at)
        if self._lesson or now < self._rests_until or not self._settings.learn:
            return
        before = lengthened(self._seen_at_refit, len(seen))
        ridges_age_s, lstms_age_s = (time.time() - _changed_at(path) for path in self._files)
        grown = (seen >= _FIRST_REFIT_READINGS) & (seen > before)
        suits_lstms = seen.max(initial=0) >= _LSTM_READINGS and (seen > 0).sum() <= _MOST_LSTMS
        if (grown & ((seen >= 2 * before) | (ridges_age_s > _REFIT_EVERY_S))).any():
            self._seen_at_refit = seen.copy()
            self._start(sys.executable, "-m", "fieldglass_gateway.refit", self._folder, self._settings.general_model)
        elif self._train_lstms and suits_lstms and now > self._lstms_due_at and lstms_age_s > _LSTMS_EVERY_S:
            self._lstms_due_at = now + _REFIT_EVERY_S
            self._start(*self._train_lstms, self._folder / LSTMS_FOLDER)

    def close(self) -> None:
        if self._lesson:
            self._lesson.kill()
            self._lesson.wait()

    def _start(self, *command: str | Path) -> None:
        self._errors, self._started_at = tempfile.TemporaryFile(), time.monotonic()  # noqa: SIM115 - read when it ends
        self._lesson = subprocess.Popen(["nice", "-n", "19", *command], stdout=subprocess.DEVNULL, stderr=self._errors)

    def _note_outcome(self, lesson: "subprocess.Popen[bytes]") -> None:
        with self._errors as errors:
            errors.seek(0)
            last_words = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        self.problems.pop("learning", None)
        if lesson.returncode:
            self.problems["learning"] = f"learning failed with status {lesson.returncode}: {last_words}"
            log.warning(self.problems["learning"])


def _changed_at(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0.0
