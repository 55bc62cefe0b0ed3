"""Stores the messages of our own nodes. A frame is decoded first, so that the node hears if it cannot be."""

import hashlib
import logging
from collections.abc import Mapping

from fieldglass.arrays import pack_arrays, unpack_arrays
from fieldglass.codec.decoder import Scene, decode
from fieldglass.codec.frame import CodedFrame
from fieldglass.errors import InputError, SetupError
from fieldglass.link import messages
from fieldglass.link.messages import Subject
from fieldglass.link.packets import Verdict
from fieldglass.link.receiver import Transfer
from fieldglass.pictures.files import png_bytes
from fieldglass.readings.text import text_readings
from fieldglass.times import Moment
from fieldglass_gateway.intake.batch import Message
from fieldglass_gateway.intake.readings import ReadingIntake
from fieldglass_gateway.store import frames, links
from fieldglass_gateway.store.database import Database

log = logging.getLogger(__name__)

_DIGEST_BYTES, _DIGESTS_KEPT = 16, 8


class NodeIntake:
    def __init__(self, database: Database, readings: ReadingIntake, names: Mapping[int, str]) -> None:
        self._database, self._readings, self._names = database, readings, names

    def store(self, transfer: Transfer, way: str) -> Verdict:
        assert transfer.message is not None
        name, made = self._names[transfer.address], Moment.now(transfer.age_s)
        [(digests, scene)] = self._database.rows("SELECT digests, scene FROM nodes WHERE name = ?", name) or [
            (b"", None)
        ]
        digest = hashlib.blake2b(transfer.message, digest_size=_DIGEST_BYTES).digest()
        if digest in digests:  # the node lost power, or changed links, before it heard our answer
            return Verdict.STORED
        digests = (digest + digests)[: _DIGEST_BYTES * _DIGESTS_KEPT]
        airtime_s = transfer.airtime_s if way == "lora" else 0.0
        try:
            subject, content = messages.unwrap(transfer.message)
            frame, scene = (
                _decoded(name, made, content, airtime_s, scene) if subject is Subject.FRAME else (None, scene)
            )
            lines = messages.unpack_lines(content) if subject is Subject.LINES else []
        except (InputError, SetupError) as error:
            log.warning("refused a message from %s: %s", name, error)
            self._database.set_aside([(f"node {name}", str(error), b"")])
            return Verdict.REFUSED

        with self._database.write() as writer:
            writer.execute("REPLACE INTO nodes VALUES (?, ?, ?)", (name, digests, scene))
            if frame:
                frames.add(self._database, frame)
            self._store_lines(name, made, lines)
            signal = {"rssi_dbm": transfer.rssi_dbm, "snr_db": transfer.snr_db}
            links.add_message(
                self._database, name, way, {"bytes": transfer.byte_count, "airtime_s": airtime_s, **signal}
            )
        return Verdict.STORED

    def _store_lines(self, name: str, made: Moment, lines: list[messages.Line]) -> None:
        from_sensors = []
        for age_ms, source, text in lines:
            if source == messages.HEALTH:
                health = {field: value for _, field, value, _ in text_readings(name, text.decode(errors="replace"))}
                links.add_health(self._database, name, health, made)
            else:
                from_sensors.append(Message(f"nodes/{name}/{source}", text, made.uptime_s - age_ms / 1000))
        if from_sensors:
            self._readings.take(from_sensors)


def _decoded(
    name: str, made: Moment, content: bytes, airtime_s: float, scene: bytes | None
) -> tuple[frames.Frame, bytes | None]:
    coded = CodedFrame.from_bytes(content)
    decoded = decode(coded, Scene.from_arrays(unpack_arrays(scene)) if scene else None)
    frame = frames.Frame(
        name,
        made,
        decoded.full_size,
        coded.measured,
        len(content),
        airtime_s,
        ".png",
        png_bytes(decoded.picture),
        coded.tasks,
    )
    return frame, pack_arrays(decoded.scene.to_arrays()) if decoded.scene and "retina" not in coded.tasks else None
