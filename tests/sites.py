"""A site as a user makes it: `fieldglass init`, then edits."""

from servers import get_json
from support import read_csv, run


class Site:
    def __init__(self, folder, service, broker, *options):
        self.folder, self._service, self.config = folder, service, folder / "gateway.toml"
        run("init", folder, "--region", "EU868", "--broker", f"127.0.0.1:{broker.port}", *options)
        self.add("[page]\nport = 0")

    def add(self, text, under=None, file="gateway.toml"):
        old = (self.folder / file).read_text()
        (self.folder / file).write_text(
            old.replace(f"{under}\n", f"{under}\n{text}\n") if under else f"{old}\n{text}\n"
        )
        return self

    def start(self, until="subscribed"):
        self.gateway = self._service("gateway", "--config", self.config).says(until)
        return self

    def api(self, path, **query):
        return get_json(f"{self.gateway.url}api/{path}", **query)

    def figure(self, name):
        return self.api("site")["figures"].get(name) or 0

    def export(self, kind="measured"):
        run("export", "--config", self.config, "--out", self.folder / "export.csv")
        return [row for row in read_csv(self.folder / "export.csv") if row["kind"] == kind]
