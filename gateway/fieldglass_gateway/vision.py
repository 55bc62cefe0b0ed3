"""Restores each stored frame, runs its tasks, and files it beside the picture as it was received."""

import time

import numpy as np

from fieldglass.config.gateway import Models
from fieldglass.durable import write_durably
from fieldglass.errors import InputError
from fieldglass.models.runner import Runner
from fieldglass.pictures.files import png_bytes, read_rgb
from fieldglass.upscaling.restorer import restore
from fieldglass.upscaling.upscaler import Upscaler
from fieldglass_gateway.analysis import Analysis, events_of
from fieldglass_gateway.model_shelf import ModelShelf
from fieldglass_gateway.store import events, frames
from fieldglass_gateway.store.database import Database
from fieldglass_gateway.store.events import Fields


class Vision:
    def __init__(self, config: Models, database: Database) -> None:
        self.upscalers, self.analysis = ModelShelf(config, _tried_upscaler), Analysis(config)
        self._database = database

    def step(self) -> float:
        if not (waiting := frames.next_to_restore(self._database)):
            return 0.1
        id, frame = waiting
        try:
            started, received = time.perf_counter(), read_rgb(frame.picture)
            is_plain = frame.measured or "retina" in frame.tasks
            restored, restored_by = restore(received, frame.full_size, is_plain, self.upscalers)
        except InputError as error:
            with self._database.write():
                self._database.set_aside([(f"camera {frame.camera}", str(error), frame.picture)])
                frames.mark_restored(self._database, id, frames.UNREADABLE, 0, {})
            return 0.0
        costs = {"bytes": frame.byte_count, "airtime_s": frame.airtime_s, "restore_s": time.perf_counter() - started}
        summary: Fields = {**costs, "model": restored_by}
        results = self.analysis(frame.tasks, received, restored)

        files = {"received": frame.picture, "restored": png_bytes(restored)}
        for which, path in frames.paths(self._database, id, frame.camera, frame.suffix).items():
            write_durably(path, files[which])
        with self._database.write():
            frames.mark_restored(self._database, id, restored_by, sum(map(len, files.values())), results)
            for kind, tags, figures in (("frame", {}, summary), *events_of(results)):
                events.record(
                    self._database, kind, {"camera": frame.camera, **tags}, {**figures, "frame": id}, frame.taken
                )
        return 0.0


def _tried_upscaler(name: str, runner: Runner) -> Upscaler:
    upscaler = Upscaler(int(name.rpartition("-x")[2]), runner)
    upscaler(np.zeros((16, 16, 3), np.uint8))
    return upscaler
