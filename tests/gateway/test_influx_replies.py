"""The replies of InfluxDB 2 and 3, from a server of our own that follows their documentation."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from fieldglass.config.gateway import Influx
from fieldglass.errors import OutageError, SetupError
from fieldglass_gateway.outputs.influx_server import InfluxServer

GOOD, PROBE = [f"m value={number} {number}" for number in range(40)], "probe ok=1 1"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(204, headers={"X-Influxdb-Version": self.server.version})

    def do_POST(self):
        server, url = self.server, urlsplit(self.path)
        assert self.headers["Content-Encoding"] == "gzip"
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        lines, query = body.decode().splitlines(), parse_qs(url.query)
        assert (url.path, query["bucket"], query["precision"]) == ("/api/v2/write", ["fieldglass"], ["ns"])
        malformed, conflicting = ([line for line in lines if word in line] for word in ("malformed", "conflict"))
        is_v2 = server.version.startswith("v2")
        if self.headers["Authorization"] != "Token t":
            return self.reply(401, "unauthorized access")
        if server.scripted:
            return self.reply(*server.scripted.pop(0))
        if is_v2 and "org" not in query:
            return self.reply(400, "Please provide either orgID or org")
        if len(lines) > server.most_lines:
            return self.reply(413, "unable to read data: points batch is too large")
        if malformed and is_v2:
            return self.reply(400, "unable to parse")
        server.stored |= set(lines) - {*malformed, *conflicting, PROBE}
        if malformed or conflicting:
            return self.reply(422 if is_v2 else 400, f"partial write: dropped={len(malformed + conflicting)}")
        return self.reply(204)

    def reply(self, status, message="", headers=None):
        body = json.dumps({"message": message}).encode() if message else b""
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(params=["v2.7.11", "3.4.0"])
def remote(request):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(version=request.param, scripted=[], stored=set(), most_lines=1000)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def write(remote, lines, **settings):
    config = Influx(url=f"http://127.0.0.1:{remote.server_port}", **{"token": "t", "org": "o"} | settings)
    return [line for line, _ in InfluxServer(config).write(lines, PROBE)]


def test_good_lines_are_stored_whatever_lies_among_them(remote):
    assert write(remote, [*GOOD[:7], "malformed", *GOOD[7:], "conflict"]) == ["malformed", "conflict"]
    assert remote.stored == set(GOOD)


def test_a_batch_that_is_too_large_is_split(remote):
    remote.most_lines = 6
    assert write(remote, GOOD) == [] and remote.stored == set(GOOD)


@pytest.mark.parametrize(
    ("status", "headers", "wait_s"), [(429, {"Retry-After": 30}, 30), (503, {"Retry-After": "soon"}, 0), (500, {}, 0)]
)
def test_a_busy_server_is_an_outage(status, headers, wait_s, remote):
    remote.scripted = [(status, "busy", headers)]
    with pytest.raises(OutageError) as caught:
        write(remote, GOOD)
    assert caught.value.retry_after_s == wait_s


@pytest.mark.parametrize("status", [302, 401, 403, 404])
def test_a_wrong_setting_never_costs_data(status, remote):
    remote.scripted = [(status, "no", {"Location": "/login"})]
    with pytest.raises(SetupError, match=str(status)):
        write(remote, GOOD)


def test_a_400_for_every_write_is_a_wrong_setting_too(remote):
    remote.version = "v2.7.11"
    with pytest.raises(SetupError, match="orgID"):
        write(remote, GOOD, org=None)
