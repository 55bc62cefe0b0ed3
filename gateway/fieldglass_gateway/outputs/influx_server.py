"""Writes to InfluxDB 1, 2 or 3, and tells a refused line from a refused request."""

import base64
import gzip
import re
from typing import Any

import urllib3
from influxdb_client import InfluxDBClient  # type: ignore[attr-defined]
from influxdb_client.rest import ApiException

from fieldglass.config.gateway import Influx
from fieldglass.errors import OutageError, SetupError

_TIMEOUT_MS = 10_000
_LONGEST_WAIT_S = 600
_LINES_REFUSED, _TOO_LARGE, _NOT_FOUND = (400, 422), 413, 404

Refusal = tuple[str, str]
"""A line, and the server's reason."""


class InfluxServer:
    def __init__(self, config: Influx) -> None:
        self._config, self._version = config, config.version
        ca_file = str(config.ca_file) if config.ca_file else None
        self._client = InfluxDBClient(config.url, timeout=_TIMEOUT_MS, ssl_ca_cert=ca_file)
        self._headers = {"Content-Type": "text/plain; charset=utf-8"}
        if config.token:
            self._headers["Authorization"] = f"Token {config.token.get_secret_value()}"
        elif config.username and config.password:
            login = f"{config.username}:{config.password.get_secret_value()}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"

    def write(self, lines: list[str], known_good: str) -> list[Refusal]:
        """Returns the lines that will never be taken. Writing a line again changes nothing, so any may be repeated."""
        if (error := self._post(lines)) is None:
            return []
        # A missing organization is also a 400. If even a good line is refused, the fault is not in the data.
        if error.status != _TOO_LARGE and (fault := self._post([known_good])):
            raise SetupError(
                f"InfluxDB refuses every write ({_reason(fault)}); check [influx], and this machine's clock"
            )
        return self._narrow_down(lines, error)

    def query(self, influxql: str) -> str:
        """All three versions answer InfluxQL here."""
        try:
            return str(self._call("GET", "/query", {"db": self._config.database, "q": influxql}).data.decode())
        except ApiException as error:
            raise _as_ours(error) from None

    def close(self) -> None:
        self._client.close()

    def _narrow_down(self, lines: list[str], error: ApiException) -> list[Refusal]:
        reason = _reason(error)
        if len(lines) == 1 or re.search(rf"dropped={len(lines)}\b", reason):
            return [(line, reason) for line in lines]
        refusals = []
        for half in (lines[: len(lines) // 2], lines[len(lines) // 2 :]):
            if half_error := self._post(half):
                refusals += self._narrow_down(half, half_error)
        return refusals

    def _post(self, lines: list[str], may_create: bool = True) -> ApiException | None:
        """Returns the error if the lines may be to blame, and raises if they cannot be."""
        config, body = self._config, gzip.compress("\n".join(lines).encode(), compresslevel=1)
        try:
            if self._major_version() == 1:
                self._call("POST", "/write", {"db": config.database, "precision": "n"}, body)
            else:
                self._call(
                    "POST", "/api/v2/write", {"bucket": config.database, "org": config.org, "precision": "ns"}, body
                )
        except ApiException as error:
            if error.status in (*_LINES_REFUSED, _TOO_LARGE):
                return error
            if error.status == _NOT_FOUND and self._version == 1 and may_create:
                self._create_database()
                return self._post(lines, may_create=False)
            raise _as_ours(error) from None
        return None

    def _major_version(self) -> int:
        if self._version is None:
            try:
                stated = self._call("GET", "/ping", {}).headers.get("X-Influxdb-Version", "")
            except ApiException as error:
                raise _as_ours(error) from None
            self._version = 1 if stated.lstrip("v").startswith("1.") else 2  # 3 takes the writes of 2
        return self._version

    def _create_database(self) -> None:
        quoted = self._config.database.replace("\\", "\\\\").replace('"', '\\"')
        try:
            self._call("POST", "/query", {"q": f'CREATE DATABASE "{quoted}"'}, b"")
        except ApiException as error:
            raise _as_ours(error) from None

    def _call(self, method: str, path: str, query: dict[str, str | None], body: bytes | None = None) -> Any:
        try:
            response = self._client.api_client.call_api(
                path,
                method,
                query_params=[(key, value) for key, value in query.items() if value],
                header_params=self._headers | ({"Content-Encoding": "gzip"} if body else {}),
                body=body,
                _return_http_data_only=True,
                _preload_content=False,
                urlopen_kw={"redirect": False},
            )
            response.read(cache_content=True)
            response.release_conn()
        except urllib3.exceptions.HTTPError as error:
            place, cause = self._config.url, getattr(error, "reason", error)
            raise OutageError(f"cannot reach InfluxDB at {place} ({cause}); start it, or check `influx.url`") from None
        return response


def _as_ours(error: ApiException) -> Exception:
    if not error.status:  # the client's way to report a TLS failure
        return OutageError(f"cannot reach InfluxDB ({_reason(error)}); check `influx.ca_file`")
    if 300 <= error.status < 500 and error.status not in (408, 429):
        return SetupError(
            f"InfluxDB answers {error.status} ({_reason(error)}); check the address, database and login in [influx]"
        )
    try:
        wait_s = urllib3.Retry().parse_retry_after(error.retry_after or "0")
    except urllib3.exceptions.InvalidHeader:
        wait_s = 0
    return OutageError(f"InfluxDB answers {error.status} ({_reason(error)})", min(wait_s, _LONGEST_WAIT_S))


def _reason(error: ApiException) -> str:
    body = error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body
    text = " ".join(str(body or error.reason).split())
    return text if len(text) < 400 else f"{text[:300]} ... {text[-80:]}"
