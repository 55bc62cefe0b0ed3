"""Sends pictures from a node to a gateway in simulated time, through the code that both really run."""

import csv
import random
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from fieldglass.codec.budget import Budget
from fieldglass.config.gateway import Models, Sensors
from fieldglass.config.shared import Radio
from fieldglass.errors import InputError
from fieldglass.link.packets import KEY_BYTES, Verdict
from fieldglass.link.receiver import Receiver
from fieldglass.link.sender import Sender
from fieldglass.pictures.files import png_targets, read_rgb
from fieldglass_device.outbox import Outbox
from fieldglass_device.spool import Spool
from fieldglass_gateway.intake.links import store_arrivals
from fieldglass_gateway.intake.nodes import NodeIntake
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.store import frames
from fieldglass_gateway.store.database import Database
from fieldglass_gateway.vision import Vision
from fieldglass_hardware.duty_file import open_duty_cycle
from fieldglass_hardware.twins.air import Air
from fieldglass_simulation.timeline import Timeline

_ADDRESS, _SPOOL_BYTES = 1, 10**9
_SILENCES_BEFORE_GIVING_UP = 2000


class SimulatedLink:
    """One node and its gateway, with their real stores under `folder`. Restarting either is a power cut."""

    def __init__(self, folder: Path, radio: Radio, budget: Budget, air: Air, seed: int = 0) -> None:
        self.timeline = Timeline(air, radio.modulation)
        self._folder, self._radio, self._budget = folder, radio, budget
        self._key, self._rng = secrets.token_bytes(KEY_BYTES), random.Random(seed)
        self._node, self._gateway = ExitStack(), ExitStack()
        self.restart_node()
        self.restart_gateway()

    def restart_node(self) -> None:
        self._node.close()
        folder = self._folder / "node"
        self.outbox = Outbox(self._node.enter_context(closing(Spool(folder, _SPOOL_BYTES))), self._budget)
        duty = open_duty_cycle(self._radio, folder, self.timeline.now)
        self.timeline.stations["node"] = self._sender = Sender(
            _ADDRESS, self._key, self._radio.modulation, duty, self._rng
        )

    def restart_gateway(self) -> None:
        self._gateway.close()
        folder = self._folder / "gateway"
        self.database = self._gateway.enter_context(closing(Database(folder)))
        self._intake = NodeIntake(self.database, ReadingIntake(self.database, Sensors()), {_ADDRESS: "replay"})
        self._vision = Vision(Models(folder=folder / "models"), self.database)
        duty = open_duty_cycle(self._radio, folder, self.timeline.now)
        self.timeline.stations["gateway"] = self.receiver = Receiver(
            {_ADDRESS: self._key}, self._radio.modulation, duty
        )

    def step(self) -> bool:
        """One event on the air. False once the node has nothing left to send."""
        entry = self.outbox.next()
        if entry is None or entry.message is None:
            return False
        if self._sender.silences > _SILENCES_BEFORE_GIVING_UP:
            raise InputError("almost nothing crosses this channel; lower --loss")
        self._sender.submit(entry.message, 0, self.timeline.now)
        self.timeline.step()
        store_arrivals({"lora": self.receiver}, self._intake)
        if self._sender.verdict is not Verdict.INCOMPLETE:
            self.outbox.settle(entry, self._sender.verdict)
        return True

    def restored_files(self) -> list[Path]:
        while frames.next_to_restore(self.database):
            self._vision.step()
        rows = self.database.rows("SELECT id, camera, suffix FROM frames ORDER BY id")
        return [frames.paths(self.database, *row)["restored"] for row in rows]

    def close(self) -> None:
        self._node.close()
        self._gateway.close()


def replay(
    pictures: Sequence[Path],
    out: Path,
    link_in: Callable[[Path], SimulatedLink],
    reboot: bool,
    report: Callable[[Path, InputError | None], None],
) -> dict[str, float]:
    targets, delivered = png_targets(pictures, out), 0
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, closing(link_in(Path(folder))) as link:
        for picture, target in targets.items():
            try:
                link.outbox.add_frame(read_rgb(picture))
                link.outbox.next()
            except InputError as error:
                report(picture, error)
                continue
            while link.step():
                pass
            for restored in link.restored_files()[delivered:]:
                shutil.copyfile(restored, target)
                restored.unlink()
                delivered += 1
            report(picture, None)
            if reboot:
                link.restart_node()

    log = link.timeline.log
    with (out / "packets.csv").open("w", newline="") as file:
        rows = (
            (f"{sent.time_s:.6f}", sent.sender, len(sent.packet), f"{sent.airtime_s:.6f}", int(not sent.heard_by))
            for sent in log
        )
        csv.writer(file).writerows([("time_s", "sender", "bytes", "airtime_s", "lost"), *rows])
    bytes_on_air, airtime_s = sum(len(sent.packet) for sent in log), round(sum(sent.airtime_s for sent in log), 6)
    return {"frames": len(pictures), "delivered": delivered, "bytes_on_air": bytes_on_air, "airtime_s": airtime_s}
