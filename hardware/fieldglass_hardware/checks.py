"""The self-tests that a node and a gateway share. Each says what it found, or raises with the fix."""

import queue
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import serial
from paho.mqtt import client as paho

from fieldglass.codec import av1, libaom, planes
from fieldglass.config.node import Camera
from fieldglass.config.shared import OWN_TOPICS, Broker, Radio
from fieldglass.durable import claim_folder, write_durably
from fieldglass.errors import FieldglassError, OutageError, SetupError
from fieldglass.pictures.quality import psnr_db
from fieldglass.times import SECOND, now_us, rfc3339
from fieldglass_hardware import cameras, clock, rfm9x
from fieldglass_hardware.mqtt import new_client
from fieldglass_hardware.serial_lines import PORT_ERRORS

_LEAST_FREE_MB, _PATIENCE_S = 200, 5


class AbsentError(Exception):
    """There is nothing to check."""


class Check(NamedTuple):
    name: str
    status: Literal["pass", "fail", "skip"]
    detail: str

    @classmethod
    def of(cls, name: str, test: Callable[[], str]) -> "Check":
        try:
            return cls(name, "pass", test())
        except AbsentError as reason:
            return cls(name, "skip", str(reason))
        except FieldglassError as error:
            return cls(name, "fail", str(error))


def absent(reason: str) -> str:
    raise AbsentError(reason)


def while_idle(data_dir: Path, test: Callable[[], str]) -> str:
    """Opening a device would reset it under a running service."""
    try:
        if (data_dir / "lock").exists():
            with claim_folder(data_dir):
                pass
    except SetupError:
        raise AbsentError("the running service holds it; stop that to check this") from None
    except OSError:
        raise AbsentError(f"cannot tell whether a service holds it; run this as the owner of {data_dir}") from None
    return test()


def radio(config: Radio | None, is_needed: bool, open: Callable[[Radio], rfm9x.Rfm9x] = rfm9x.open_fitted) -> str:
    if config is None:
        raise AbsentError("the config has no [radio]")
    if open is rfm9x.open_fitted and not (is_needed or rfm9x.has_spi()):
        raise AbsentError("this machine has no SPI bus")
    with closing(open(config)):  # the driver reads the version register, and then sets LoRa mode and reads that back
        return f"an RFM9x answers with version 0x12 on {config.chip_select_pin}, and takes {config.frequency_mhz} MHz"


def camera(config: Camera | None) -> str:
    if config is None:
        raise AbsentError("the config has no [camera]")
    with closing(cameras.open_camera(config)) as opened:
        picture = opened.capture()
    assert picture is not None
    if picture.std() < 1:
        raise SetupError("the picture is blank; take off the lens cap, and check the cable")
    return f"{config.source} gives {picture.shape[1]}x{picture.shape[0]}, at a mean level of {picture.mean():.0f}"


def serial_port(port: str, baud: int) -> str:
    try:
        with serial.Serial(port, baud, timeout=1, exclusive=True) as opened:
            heard = opened.read(64)
    except PORT_ERRORS as error:
        raise SetupError(f"{error}; plug it in, look in /dev/serial/by-id, and be in the group dialout") from None
    return f"{port} opens at {baud} baud, and {'speaks' if heard else 'said nothing within a second'}"


def wall_clock() -> str:
    now = rfc3339(now_us() // SECOND * SECOND)
    if clock.is_unset():
        raise SetupError(f"it says {now}, and nothing has set it; give this machine a network with NTP, or an RTC")
    if not clock.is_vouched_for():
        raise AbsentError(f"it says {now}, but neither systemd-timesyncd nor an RTC vouches for that")
    return f"it says {now}, set by NTP or kept by an RTC"


def disk(folder: Path) -> str:
    nearest = next(place for place in (folder.resolve(), *folder.resolve().parents) if place.exists())
    if (free_mb := shutil.disk_usage(nearest).free // 10**6) < _LEAST_FREE_MB:
        raise SetupError(f"only {free_mb} MB are free at {nearest}; make room, or move `data_dir`")
    try:
        with tempfile.TemporaryDirectory(dir=nearest) as scratch:
            started = time.perf_counter()
            write_durably(Path(scratch, "probe"), bytes(4096))
            taken_ms = 1000 * (time.perf_counter() - started)
    except OSError as error:
        raise SetupError(f"cannot write in {nearest} ({error.strerror}); check its owner, or move `data_dir`") from None
    return f"{free_mb:,} MB are free at {nearest}, and a durable write takes {taken_ms:.1f} ms"


def codec() -> str:
    size, rng = (64, 48), np.random.default_rng(0)
    first, second = (planes.to_planes(rng.integers(256, size=(6, 8, 3), dtype=np.uint8), size) for _ in range(2))
    key = av1.decode_key(av1.encode_key(first, 10), size)
    references = av1.References(key, key)
    if psnr_db(second[0], av1.decode_inter(av1.encode_inter(second, references, 10), references)[0]) < 30:
        raise SetupError(f"libaom codes a wrong picture; install {libaom.KNOWN_RELEASES}")
    major, minor, patch = libaom.library().aom_codec_version().to_bytes(3, "big")
    return f"{major}.{minor}.{patch} codes and decodes a key and an inter frame"


def broker(config: Broker | None, site: str) -> str:
    if config is None:
        raise AbsentError("the config names no broker")
    place, topic = f"{config.host}:{config.port}", f"{OWN_TOPICS}{site}/link/doctor/{secrets.token_hex(4)}"
    client, news = new_client(paho.Client, config), queue.Queue[object]()
    client.on_connect = lambda _client, _data, _flags, reason, _properties: news.put(reason)
    client.on_message = lambda _client, _data, message: news.put(message.topic)
    try:
        client.connect(config.host, config.port)
        client.loop_start()
        if (reason := news.get(timeout=_PATIENCE_S)) != 0:
            raise SetupError(f"{place} refuses us ({reason}); check `username`, `password` and `protocol`")
        started = time.perf_counter()
        client.subscribe(topic)
        client.publish(topic, "probe", qos=1)
        while news.get(timeout=_PATIENCE_S) != topic:
            pass
        return f"{place} returns a message in {1000 * (time.perf_counter() - started):.0f} ms"
    except OSError as error:
        raise OutageError(
            f"cannot reach {place} ({error}); start the broker, or check `host`, `port` and `tls`"
        ) from None
    except queue.Empty:
        raise OutageError(f"{place} does not return a message; check `tls`, and let us use {OWN_TOPICS}#") from None
    finally:
        client.disconnect()
        client.loop_stop()
