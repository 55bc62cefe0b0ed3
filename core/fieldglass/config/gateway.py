"""A gateway's settings. docs/config.md describes each."""

from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from fieldglass.config import topic_filters
from fieldglass.config.loading import ExistingPath, LocalPath, Secret, Section, mistake
from fieldglass.config.shared import Baud, Broker, Identity, Name, Radio, SerialPort, is_loopback
from fieldglass.models import FAULT_JUDGE, GENERAL_LSTM
from fieldglass.tasks import Task
from fieldglass.times import HOUR


def _server_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query:
        raise ValueError("write it like http://localhost:8086")
    if parts.username or parts.password:
        raise ValueError("move the login out of the address, to `username` and `password`")
    return url.rstrip("/")


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("put the lowest value first, as in [0, 100]")
    return bounds


TopicFilter = Annotated[str, AfterValidator(topic_filters.check_filter)]


class Mqtt(Broker):
    client_id: str = Field(min_length=1)
    topics: tuple[TopicFilter, ...] = ()


class Influx(Section):
    url: Annotated[str, AfterValidator(_server_url)]
    database: str = Field(default="fieldglass", min_length=1)
    version: Literal[1, 2, 3] | None = None
    org: str | None = None
    token: Secret | None = None
    username: str | None = None
    password: Secret | None = None
    ca_file: ExistingPath | None = None


class Page(Section):
    host: str = "127.0.0.1"
    port: int = Field(default=8470, ge=0, le=65535)
    token: Secret | None = None

    @model_validator(mode="after")
    def _guard_the_network(self) -> "Page":
        if not is_loopback(self.host) and len(self.token.get_secret_value() if self.token else "") < 16:
            raise mistake(
                "token", "a page beyond loopback needs one of 16 characters or more; try `openssl rand -hex 16`"
            )
        return self


class Sensors(Section):
    max_series: int = Field(default=50_000, ge=1)
    earliest: date = date(2011, 1, 1)
    """A sensor that states an earlier time has not had its clock set."""
    fill: bool = True
    max_gap_periods: int = Field(default=96, ge=1, le=10_000)
    silent_after_s: float = Field(default=60, ge=0)
    model: ExistingPath | None = None
    site_model: ExistingPath | None = None
    judge: ExistingPath | None = None
    learn: bool = True
    ranges: dict[str, Annotated[tuple[float, float], AfterValidator(_rising)]] = Field(default_factory=dict)

    @property
    def general_model(self) -> str | Path:
        return self.model or GENERAL_LSTM

    @property
    def judge_model(self) -> str | Path:
        return self.judge or FAULT_JUDGE

    @cached_property
    def earliest_us(self) -> int:
        return (self.earliest - date(1970, 1, 1)).days * 24 * HOUR


class Models(Section):
    threads: int = Field(default=1, ge=1, le=64)
    delegate: str | None = None
    folder: LocalPath = Path("models")


class JpegCamera(Section):
    name: Name
    topic: TopicFilter
    scale: Literal[1, 2, 3, 4] = 2
    tasks: tuple[Task, ...] = ()


class WaferProbe(Section):
    name: Name
    topic: TopicFilter | None = None
    port: str | None = None
    baud: Baud = 9600
    points: int = Field(default=49, ge=3, le=100_000)
    limit_percent: float = Field(default=5.0, ge=0)
    model: ExistingPath | None = None

    @model_validator(mode="after")
    def _have_one_source(self) -> "WaferProbe":
        if (self.topic is None) == (self.port is None):
            raise mistake("topic", "give either this or a serial `port`")
        return self


class GatewayConfig(Section):
    role: ClassVar[str] = "gateway"
    format: Literal[1] = 1
    site: Name
    data_dir: LocalPath = Path("data")
    disk_mb: int = Field(default=4000, ge=1)
    personal_days: float = Field(default=30, gt=0, le=36_500)
    mqtt: Mqtt | None = None
    influx: Influx | None = None
    radio: Radio | None = None
    page: Page = Page()
    sensors: Sensors = Sensors()
    models: Models = Field({})  # type: ignore[assignment]  # validated late, so its folder lies beside the config
    nodes: tuple[Identity, ...] = ()
    cameras: tuple[JpegCamera, ...] = ()
    serial: tuple[SerialPort, ...] = ()
    wafers: tuple[WaferProbe, ...] = ()

    @property
    def routes(self) -> dict[str, JpegCamera | WaferProbe]:
        """The topics whose messages are not readings."""
        routes: dict[str, JpegCamera | WaferProbe] = {camera.topic: camera for camera in self.cameras}
        return routes | {probe.topic: probe for probe in self.wafers if probe.topic}

    @property
    def subscriptions(self) -> list[str]:
        return topic_filters.fewest([*(self.mqtt.topics if self.mqtt else ()), *self.routes])

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_nodes(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.keys() >= Identity.model_fields.keys():
            raise mistake("address", "this is a node's config; name the gateway's")
        return given

    @model_validator(mode="after")
    def _keep_topics_apart(self) -> "GatewayConfig":
        try:
            _ = self.subscriptions
        except ValueError as error:
            raise mistake("mqtt.topics", str(error)) from None
        return self

    @model_validator(mode="after")
    def _tell_sources_apart(self) -> "GatewayConfig":
        for key, what, values in (
            ("nodes", "name", [node.name for node in self.nodes] + [camera.name for camera in self.cameras]),
            ("nodes", "address", [node.address for node in self.nodes]),
            ("nodes", "key", [node.key_bytes for node in self.nodes]),
            ("wafers", "name", [probe.name for probe in self.wafers]),
            ("serial", "name", [port.name for port in self.serial]),
        ):
            if len(set(values)) < len(values):
                raise mistake(key, f"give each its own `{what}`")
        if self.routes and self.mqtt is None:
            raise mistake("mqtt", "add this section, as a camera or probe names a topic")
        return self
