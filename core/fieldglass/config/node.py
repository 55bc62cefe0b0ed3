"""A node's settings. docs/config.md describes each."""

import math
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, model_validator

from fieldglass.codec.budget import Budget
from fieldglass.codec.frame import MAX_SIDE
from fieldglass.config.loading import ExistingPath, LocalPath, Section, mistake
from fieldglass.config.shared import Broker, Identity, Name, Radio, SerialPort
from fieldglass.link.station import bytes_within
from fieldglass.tasks import FUNDUS_BYTES, Task

_DEFAULT_PSNR_DB, _DEFAULT_BYTES, _FEWEST_BYTES = 34, 2000, 100
_SHARE_FOR_FRAMES = 0.8  # of the duty cycle; the rest is for retries and readings


class Camera(Section):
    source: Literal["picamera2", "usb", "folder"] = "picamera2"
    folder: ExistingPath | None = None
    device: int = Field(default=0, ge=0)
    width: int = Field(default=640, ge=16, le=MAX_SIDE)
    height: int = Field(default=480, ge=16, le=MAX_SIDE)
    interval_s: float = Field(default=60, gt=0)
    on_motion: bool = False
    motion_gap_s: float = Field(default=10, gt=0)
    tasks: tuple[Task, ...] = ()

    @model_validator(mode="after")
    def _match_source(self) -> "Camera":
        if (self.source == "folder") != (self.folder is not None):
            raise mistake("folder", 'give it together with `source = "folder"`')
        return self


class Frames(Section):
    psnr_db: float | None = Field(default=None, gt=10, le=60)
    max_bytes: int | None = Field(default=None, ge=_FEWEST_BYTES)
    max_airtime_s: float | None = Field(default=None, gt=0)
    scale: Literal[2, 3, 4] | None = None


class NodeConfig(Identity):
    role: ClassVar[str] = "node"
    format: Literal[1] = 1
    site: Name
    data_dir: LocalPath = Path("node-data")
    spool_mb: int = Field(default=500, ge=1)
    readings_interval_s: float = Field(default=60, gt=0)
    health_interval_s: float = Field(default=3600, gt=0)
    radio: Radio | None = None
    wifi: Broker | None = None
    camera: Camera | None = None
    frames: Frames = Frames()
    serial: tuple[SerialPort, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_gateways(cls, given: Any) -> Any:
        if isinstance(given, dict) and "nodes" in given:
            raise mistake("nodes", "this is a gateway's config; name a node's")
        return given

    @model_validator(mode="after")
    def _have_a_link(self) -> "NodeConfig":
        if self.radio is None and self.wifi is None:
            raise mistake("radio", "add this section or [wifi], so that the node can reach the gateway")
        if self.frames.max_airtime_s and self.radio is None:
            raise mistake("frames.max_airtime_s", "it needs a [radio] section; add one, or use `max_bytes`")
        if "retina" in self.tasks and (
            self.frames.model_fields_set - {"max_bytes"} or self.budget.max_bytes < FUNDUS_BYTES
        ):
            raise mistake("frames", f"a fundus needs {FUNDUS_BYTES} bytes; give only a `max_bytes` of that or more")
        return self

    @property
    def tasks(self) -> tuple[Task, ...]:
        return self.camera.tasks if self.camera else ()

    @property
    def budget(self) -> Budget:
        frames = self.frames
        if "retina" in self.tasks:  # not cut down to fit the duty cycle: it had better wait than be ungradable
            return Budget(max_bytes=frames.max_bytes or FUNDUS_BYTES)
        if not (frames.psnr_db or frames.max_bytes or frames.max_airtime_s):
            frames = Frames(psnr_db=_DEFAULT_PSNR_DB, max_bytes=_DEFAULT_BYTES, scale=frames.scale)
        max_bytes = frames.max_bytes or math.inf
        if self.radio and (frames.max_bytes or frames.max_airtime_s):
            airtime_s = frames.max_airtime_s or math.inf
            if self.camera and self.camera.source != "folder":  # a folder waits for the link
                airtime_s = min(airtime_s, _SHARE_FOR_FRAMES * self.radio.band.duty_cycle * self.camera.interval_s)
            max_bytes = min(max_bytes, max(bytes_within(self.radio.modulation, airtime_s) - 1, _FEWEST_BYTES))
        return Budget(frames.psnr_db or math.inf, max_bytes, frames.scale)
