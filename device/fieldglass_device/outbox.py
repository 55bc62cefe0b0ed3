"""Turns spooled frames and lines into messages, and acts on the gateway's verdicts."""

import logging
from dataclasses import replace

from fieldglass.arrays import Pixels, size_of
from fieldglass.codec import encoder
from fieldglass.codec.budget import Budget
from fieldglass.codec.frame import CodedFrame, Coding, check_size
from fieldglass.errors import InputError, SetupError
from fieldglass.link import messages
from fieldglass.link.messages import Line, Subject
from fieldglass.link.packets import CLOCK_BYTES, MAX_MESSAGE_BYTES, Verdict
from fieldglass.pictures.files import png_bytes, read_rgb
from fieldglass.tasks import Task
from fieldglass_device.spool import Entry, Spool

log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, spool: Spool, budget: Budget, tasks: tuple[Task, ...] = ()) -> None:
        self.spool, self.frames_delivered = spool, 0
        self._budget, self._tasks, self._uses_av1 = budget, tasks, True

    def add_frame(self, picture: Pixels) -> None:
        """It is coded only when its turn comes, against whatever the gateway has confirmed by then."""
        check_size(size_of(picture))
        self.spool.add(Subject.FRAME, png_bytes(picture))

    def add_lines(self, lines: list[Line]) -> None:
        self.spool.add(Subject.LINES, messages.pack_lines(lines))

    def next(self) -> Entry | None:
        """The entry to send, with its message."""
        entry = self.spool.first()
        if entry is None or entry.message is not None:
            return entry
        content, memory = entry.content, None
        if entry.subject is Subject.FRAME:
            frame, memory = self._coded(content)
            content = replace(frame, tasks=self._tasks).to_bytes()
        message = messages.wrap(entry.subject, entry.serial, content)
        if len(message) + CLOCK_BYTES > MAX_MESSAGE_BYTES:
            self.spool.drop(entry)
            raise InputError(f"a frame of {len(message)} bytes is over the link's limit; lower its quality or size")
        self.spool.begin(entry, message, memory)
        return self.next()

    def settle(self, entry: Entry, verdict: Verdict) -> None:
        assert entry.message is not None
        if verdict is Verdict.STORED:
            self.spool.confirm(entry)
            self.frames_delivered += entry.subject is Subject.FRAME
            return
        subject, content = messages.unwrap(entry.message)
        coding = CodedFrame.from_bytes(content).coding if subject is Subject.FRAME else None
        if coding in (None, Coding.WEBP):
            log.warning("the gateway refused a message, which is dropped; its log gives the reason")
            self.spool.drop(entry)
            return
        if coding is Coding.KEY:
            self._fall_back("the gateway cannot decode our AV1")
        self.spool.start_over()

    def _coded(self, png: bytes) -> tuple[CodedFrame, encoder.Memory | None]:
        picture = read_rgb(png)
        if self._uses_av1:
            try:
                # One patient's lesions must never bleed into the next one's picture.
                stands_alone = "retina" in self._tasks
                frame, memory = encoder.encode(picture, self._budget, None if stands_alone else self.spool.memory())
                return frame, None if stands_alone else memory
            except SetupError as error:
                self._fall_back(str(error))
        return encoder.encode_as_webp(picture, self._budget), None

    def _fall_back(self, reason: str) -> None:
        log.warning("%s; sending WebP, which takes several times the airtime", reason)
        self._uses_av1 = False
