"""Neither Grafana nor Compose runs here, so we check what they would ask of the servers."""

import json
import re
import runpy
import subprocess

from servers import Mosquitto
from sites import Site
from support import ROOT, run, wait_for

DEPLOY = ROOT / "gateway/deploy"


def test_the_dashboards_are_built_from_their_source():
    built = runpy.run_path(DEPLOY / "grafana/build_dashboards.py")["build"]()
    assert built == {path.stem: json.loads(path.read_text()) for path in (DEPLOY / "grafana/dashboards").iterdir()}


def test_every_query_finds_rows_after_a_demo(influx, broker, service, tmp_path):
    run("demo", "--seconds", 5, "--port", 0, "--influx", influx.url)
    Site(tmp_path / "demo", service, broker, "--influx", influx.url).start()  # the demo's broker reports no drops
    wait_for(lambda: influx.query("SELECT broker_dropped FROM health"), 60)
    for path in (DEPLOY / "grafana/dashboards").iterdir():
        dashboard, values = json.loads(path.read_text()), {"$timeFilter": "time > now() - 1h", "$__interval": "1s"}

        def rows_of(query, values=values):
            rows = influx.query(re.sub(r"\$\w+", lambda name: values[name[0]], query))
            assert rows, query
            return rows

        for variable in dashboard["templating"]["list"]:
            values[f"${variable['name']}"] = "|".join([*row.values()][-1] for row in rows_of(variable["query"]))
        for panel in dashboard["panels"]:
            for target in panel["targets"]:
                rows_of(target["query"])


def test_our_mosquitto_config_wants_a_login_and_queues_qos_0(server, service, tmp_path):
    class Ours(Mosquitto):
        def command(self):
            command = super().command()
            subprocess.run(["mosquitto_passwd", "-b", "-c", self.folder / "passwords", "us", "pw"], check=True)
            text = (DEPLOY / "mosquitto.conf").read_text().replace("/var/lib/mosquitto", str(self.folder))
            user = (self.folder / "conf").read_text().splitlines()[0]
            (self.folder / "conf").write_text(
                f"{user}\n" + text.replace("listener 1883", f"listener {self.port} 127.0.0.1")
            )
            return command

    broker = server(Ours)
    site = Site(tmp_path / "site", service, broker).start(until="refuses us")
    site.gateway.stop()
    site.add('username = "us"\npassword = "pw"', under="[mqtt]").start().gateway.stop()
    client = broker.client(lambda client: client.username_pw_set("us", "pw"))
    for number in range(2000):
        client.publish("s/x", str(number))
    client.publish("s/x", "2000", qos=1).wait_for_publish(10)
    site.start()
    wait_for(lambda: site.figure("stored") == 2001)
