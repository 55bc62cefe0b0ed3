"""Seeded mutations of good input, in a process with capped memory and time. A parser may refuse, but not fail."""

import json
import multiprocessing
import random
import resource
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from fieldglass.codec import decoder, encoder
from fieldglass.codec.budget import Budget
from fieldglass.codec.frame import CodedFrame
from fieldglass.errors import InputError
from fieldglass.link import messages
from fieldglass.link.airtime import Lora
from fieldglass.link.duty import DutyCycle
from fieldglass.link.packets import Verdict
from fieldglass.link.receiver import Receiver
from fieldglass.link.sender import Sender
from fieldglass.link.station import Reception
from fieldglass.readings import payloads
from fieldglass.readings.serial_text import SerialText
from fieldglass.tables.grids import grids_of
from fieldglass.tables.series import read_series
from fieldglass.wafers.films import as_csv, simulate_films
from fieldglass.wafers.grading import WaferGrader
from fieldglass.wafers.probe_lines import ProbeLines
from fieldglass.wafers.reading import wafers_in_message
from support import scene

ROUNDS, SECONDS_EACH, MORE_MEMORY = 3000, 5, 2**30
TROUBLE = b"\0", b"\xff", b"\n", b",", b";", b'"', b"[", b"{", b"-", b"=", b" ", b"1e999", b"NaN", b"\\ud800", b"9" * 40
NOW_US = 1_798_000_000 * 10**6


def mutated(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(data) + 1)
        span = slice(start, start + rng.choice((0, 1, 1, 4, 40)))
        pieces = (
            b"",
            rng.randbytes(1),
            rng.choice(TROUBLE),
            rng.choice(TROUBLE) * 2000,
            data[span] * rng.choice((2, 200)),
        )
        data[span] = rng.choices(pieces, (4, 4, 6, 1, 2))[0]
    return bytes(data)


def radio_packets():
    ends = Sender(1, bytes(32), Lora(), DutyCycle(1), random.Random(0)), Receiver({1: bytes(32)}, Lora(), DutyCycle(1))
    ends[0].submit(bytes(600), 0, 0)
    good = []
    while not ends[1].arrived:
        speaker, listener = sorted(ends, key=lambda end: end.due_at)
        if packet := speaker.speak(now := speaker.due_at):
            speaker.spoke(now)
            listener.hear(Reception(packet), now)
            good.append(packet)
    ends[1].arrived[0].verdict = Verdict.STORED
    return good, lambda data: [end.hear(Reception(data[:255]), now) for end in ends]


def frames():
    key, memory = encoder.encode(scene(1, 64, 48)[0], Budget(30), None)
    good = (
        key,
        encoder.encode(scene(3, 64, 48)[-1], Budget(30), memory)[0],
        encoder.encode_as_webp(scene(1)[0], Budget(25)),
    )
    return [frame.to_bytes() for frame in good], lambda data: decoder.decode(CodedFrame.from_bytes(data), memory.scene)


def node_lines():
    return [messages.pack_lines([messages.Line(5, "weir", b"a=1,b=2")] * 3)], messages.unpack_lines


def mqtt_payloads():
    senml = [{"bn": "a/", "bt": 1.79e9, "n": "t", "v": 1.5}, {"n": "h", "vb": True, "t": -5}]
    nested = {"Time": "2026-12-30T12:00:00Z", "id": 7, "AM": {"T": 6.4, "on": "ON", "list": [1, None]}}
    good = json.dumps(senml), json.dumps(nested), "air,room=a\\ b t=1.5,n=2i 1798000000000000000", "21.5", "t: 1, h=2"
    return [text.encode() for text in good], lambda data: payloads.parse("s/x", data, NOW_US, 0, False)


def serial_lines():
    def parse(data):
        text = SerialText(())
        return [
            payloads.parse("s", payload, NOW_US, 0, False)
            for line in data.splitlines()
            if (payload := text.payload_of(line[:4096]))
        ]

    return [b"level;flow\n0,42;7\n", b"a,b\n1,2\n3,4\n", b'{"t": 1}\nt=1 h=2\n'], parse


def wafer_files():
    def parse(data):
        probe = ProbeLines(49)
        for message in (data, *(message for line in data.splitlines() for message in probe.add(line, 0))):
            for wafer in wafers_in_message(message, "file"):
                isinstance(wafer, InputError) or WaferGrader()(wafer)

    good = (
        as_csv(simulate_films(2, 3, False, 0)).decode(),
        '{"wafer": "w", "values": [1, 2, 3.5]}',
        "x;y;Rs\n0;0;1,5\n1;0;1,6\n0;1;1,4",
    )
    return [text.encode() for text in good], parse


def tables():
    path = Path("table.csv")

    def parse(data):
        path.write_bytes(data)
        return grids_of(read_series(path), 100)

    wide = b"Date;Time;a;b\n13/03/2026;10.00.00;1,5;\n13/03/2026;11.00.00;2;-2\n13/03/2026;13.00.00;3;1\n"
    return [wide, b"time,sensor,value\n1773396000,a,1\n1773396060,b,2\n2026-03-13T10:02:00Z,a,3\n"], parse


def fuzz(target):
    good, parse = target()
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MORE_MEMORY,) * 2)
    rng = random.Random(0)
    for _ in range(ROUNDS):
        data = mutated(rng, rng.choice(good))
        signal.setitimer(signal.ITIMER_PROF, SECONDS_EACH)  # which ends the process
        try:
            with suppress(InputError):
                parse(data)
        except Exception as error:
            raise AssertionError(f"on {data[:300]!r}") from error


@pytest.mark.parametrize(
    "target", [radio_packets, frames, node_lines, mqtt_payloads, serial_lines, wafer_files, tables]
)
def test_no_crash_and_no_hang(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    process = multiprocessing.get_context("fork").Process(target=fuzz, args=[target])
    process.start()
    process.join()
    assert process.exitcode == 0
