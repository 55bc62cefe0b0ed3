"""Real servers on loopback, each in a folder of its own."""

import getpass
import json
import os
import shutil
import socket
import subprocess
import threading
import urllib.parse
import urllib.request

from paho.mqtt import client as paho

from support import wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def get_json(url, **query):
    with urllib.request.urlopen(f"{url}?{urllib.parse.urlencode(query)}", timeout=60) as response:
        return json.load(response)


class Server:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        folder.mkdir()

    def start(self):
        program, *arguments = self.command()
        path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
        assert path, f"{program} is not installed; scripts/test installs it"
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([path, *map(str, arguments)], stdout=log, stderr=log)
        wait_for(self._listens)
        return self

    def stop(self):
        if self.process:
            self.process.terminate()
            self.process.wait(60)

    def _listens(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Mosquitto(Server):
    settings = "allow_anonymous true"

    def command(self):
        (self.folder / "conf").write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {self.folder}/\nsys_interval 1\n"
            f"max_queued_messages 1000000\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{self.settings}\n"
        )
        return "mosquitto", "-c", self.folder / "conf"

    def client(self, prepare=lambda client: None, **options):
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, **options)
        prepare(client)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        wait_for(client.is_connected)
        return client

    def publish(self, messages, retain=False, prepare=lambda client: None):
        """Returns once the broker has acknowledged them all."""
        client = self.client(prepare)
        for count, (topic, payload) in enumerate(messages, 1):
            sending = client.publish(topic, payload, qos=1, retain=retain)
            if count % 500 == 0:
                sending.wait_for_publish(60)
        sending.wait_for_publish(60)
        client.disconnect()
        client.loop_stop()

    def listen(self, topic):
        """A list that fills with what is published."""
        heard, subscribed, client = [], threading.Event(), self.client()
        client.on_message = lambda _client, _data, message: heard.append((message.topic, bytes(message.payload)))
        client.on_subscribe = lambda *_: subscribed.set()
        client.subscribe(topic)
        assert subscribed.wait(10)
        return heard


class InfluxDb(Server):
    settings = ""

    def command(self):
        (self.folder / "conf").write_text(
            f"""
            reporting-enabled = false
            bind-address = "127.0.0.1:{free_port()}"
            [meta]
            dir = "{self.folder}/meta"
            [data]
            dir = "{self.folder}/data"
            wal-dir = "{self.folder}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            log-enabled = false
            {self.settings}
            """
        )
        return "influxd", "run", "-config", self.folder / "conf"

    def query(self, query):
        [result] = get_json(f"{self.url}/query", db="fieldglass", q=query, epoch="u")["results"]
        assert "database not found" in result.get("error", "database not found"), result
        return [
            series.get("tags", {}) | dict(zip(series["columns"], values, strict=True))
            for series in result.get("series", [])
            for values in series.get("values", [])
        ]

    def count(self, measurement="reading"):
        return sum(row["count"] for row in self.query(f"SELECT count(value) FROM {measurement}"))


class VictoriaMetrics(Server):
    def command(self):
        return "victoria-metrics", f"-storageDataPath={self.folder}/data", f"-httpListenAddr=127.0.0.1:{self.port}"
