"""Writes the files in dashboards/. Run it after a change here."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

_SOURCE = {"type": "influxdb", "uid": "fieldglass"}
_SCOPE = '"site" =~ /^$site$/ AND $timeFilter'
_ONE_SENSOR = '"sensor" =~ /^$sensor$/ AND "field" =~ /^$field$/'


def series(select: str, measurement: str, alias: str, by: str = '"site"', where: str = "") -> Json:
    scope = f"{where} AND {_SCOPE}" if where else _SCOPE
    query = f'SELECT {select} FROM "{measurement}" WHERE {scope} GROUP BY time($__interval), {by} fill(none)'
    return {"query": query, "alias": alias, "resultFormat": "time_series"}


def graph(title: str, unit: str, *targets: Json, overrides: tuple[Json, ...] = ()) -> Json:
    fields = {"defaults": {"unit": unit}, "overrides": list(overrides)}
    return {"type": "timeseries", "title": title, "targets": list(targets), "fieldConfig": fields}


def table(title: str, select: str, measurement: str, rows: int) -> Json:
    query = f'SELECT {select} FROM "{measurement}" WHERE {_SCOPE} ORDER BY time DESC LIMIT {rows}'
    targets = [{"query": query, "resultFormat": "table"}]
    return {"type": "table", "title": title, "targets": targets}


def styled(pattern: str, **properties: object) -> Json:
    settings = [{"id": f"custom.{name}", "value": value} for name, value in properties.items()]
    return {"matcher": {"id": "byRegexp", "options": f"/{pattern}/"}, "properties": settings}


def choice(tag: str, measurement: str, where: str = "", many: bool = False) -> Json:
    query = f'SHOW TAG VALUES FROM "{measurement}" WITH KEY = "{tag}"' + (f" WHERE {where}" if where else "")
    return {
        "type": "query",
        "name": tag,
        "datasource": _SOURCE,
        "query": query,
        "refresh": 2,
        "multi": many,
        "includeAll": many,
    }


def dashboard(title: str, panels: list[Json], *variables: Json) -> Json:
    for place, panel in enumerate(panels):
        targets = [
            {"refId": chr(ord("A") + n), "rawQuery": True, **target} for n, target in enumerate(panel["targets"])
        ]
        position = {"x": 12 * (place % 2), "y": 10 * (place // 2), "w": 12, "h": 10}
        panels[place] = {"id": place + 1, "datasource": _SOURCE, "gridPos": position} | panel | {"targets": targets}
    return {
        "uid": f"fieldglass-{title.lower().replace(' ', '-')}",
        "title": title,
        "schemaVersion": 39,
        "refresh": "30s",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": [choice("site", "health", many=True), *variables]},
        "panels": panels,
    }


def _sensors() -> Json:
    measured = series('mean("value")', "reading", "$tag_field", '"field"', _ONE_SENSOR)
    fills = 'mean("value") AS "filled", min("low") AS "low", max("high") AS "high"'
    filled = series(fills, "filled", "$tag_field $col ($tag_stage)", '"field", "stage"', _ONE_SENSOR)
    marks = styled(" filled ", drawStyle="points", pointSize=6), styled(" (low|high) ", drawStyle="points", pointSize=2)
    flagged = series('last("value")', "flagged", "$tag_field flagged: $tag_fault", '"field", "fault"', _ONE_SENSOR)
    faults = styled(" flagged: ", drawStyle="points", pointSize=10)
    counts = (series('count("value")', measurement, measurement) for measurement in ("reading", "filled", "flagged"))
    return dashboard(
        "Sensors",
        [
            graph("Measured, filled and faulty", "none", measured, filled, flagged, overrides=(*marks, faults)),
            graph("Readings, fills and faults", "short", *counts),
            table("Faulty readings", '"sensor", "field", "fault", "value"', "flagged", 100),
        ],
        choice("sensor", "reading", '"site" =~ /^$site$/'),
        choice("field", "reading", '"sensor" =~ /^$sensor$/', many=True),
    )


def _each(tag: str, measurement: str, *figures: tuple[str, str, str]) -> list[Json]:
    return [
        graph(title, unit, series(select, measurement, f"$tag_{tag}", f'"{tag}"')) for title, unit, select in figures
    ]


def _wafers() -> Json:
    figures = ("Non-uniformity", "percent", 'max("nonuniformity_percent")'), ("Mean", "none", 'mean("mean")')
    verdicts = table(
        "Verdicts", '"wafer", "probe", "uniform", "nonuniformity_percent", "model_uniform", "simulated"', "wafer", 100
    )
    # Table cells are too low for a picture, so a hidden variable carries it into a text panel.
    latest = f'SELECT last("contour") FROM "wafer" WHERE {_SCOPE}'
    picture = choice("contour", "wafer") | {"query": latest, "hide": 2, "skipUrlSync": True}
    html = {"mode": "html", "content": '<img src="${contour:raw}" alt="No map yet" style="max-height: 100%">'}
    contour = {"type": "text", "title": "Latest contour map", "targets": [], "options": html}
    return dashboard("Wafers", [verdicts, contour, *_each("probe", "wafer", *figures)], picture)


def _results() -> Json:
    labels = ", ".join(f'sum("{name}") AS "{name}"' for name in ("with_mask", "without_mask", "mask_worn_incorrectly"))
    masked = 'sum("with_mask") / sum("faces")'
    screenings = '"camera", "frame", "gradable", "grade", "p_dr", "p_referable", "reason"'
    return dashboard(
        "Masks and retina",
        [
            graph("Faces", "short", series(labels, "masks", "$tag_camera $col", '"camera"')),
            *_each("camera", "masks", ("Share of faces masked", "percentunit", masked)),
            table("Retina: a research screening aid, not a diagnosis", screenings, "retina", 100),
            *_each("camera", "retina", ("Share of fundus photos gradable", "percentunit", 'mean("gradable")')),
        ],
    )


def build() -> dict[str, Json]:
    cameras = _each(
        "camera",
        "frame",
        ("Frames", "short", 'count("bytes")'),
        ("Bytes a frame", "decbytes", 'mean("bytes")'),
        ("Airtime a frame", "s", 'mean("airtime_s")'),
        ("Time to restore", "s", 'mean("restore_s")'),
    )
    link = _each(
        "node",
        "link",
        ("RSSI", "dBm", 'mean("rssi_dbm")'),
        ("SNR", "dB", 'mean("snr_db")'),
        ("Airtime", "s", 'sum("airtime_s")'),
    )
    link += _each("node", "node", ("Messages spooled at the node", "short", 'max("spooled")'))
    outcomes = ", ".join(
        f'last("{name}") AS "{name}"' for name in ("received", "stored", "duplicate", "ignored", "rejected")
    )
    health = [graph("Messages", "short", series(outcomes, "health", "$tag_site $col"))]
    health += _each(
        "site",
        "health",
        ("Problems", "short", 'max("problems")'),
        ("Silent sensors", "short", 'max("silent")'),
        ("Faulty sensors", "short", 'max("faulty")'),
        ("Readings waiting for InfluxDB", "short", 'max("undelivered")'),
        ("Dropped by the broker", "short", 'max("broker_dropped")'),
        ("Disk", "decmbytes", 'max("disk_mb")'),
    )
    return {
        "sensors": _sensors(),
        "cameras": dashboard("Cameras", cameras),
        "masks-and-retina": _results(),
        "radio-link": dashboard("Radio link", link),
        "wafers": _wafers(),
        "gateway-health": dashboard("Gateway health", health),
    }


if __name__ == "__main__":
    for name, content in build().items():
        Path(__file__).with_name("dashboards").joinpath(f"{name}.json").write_text(json.dumps(content, indent=2) + "\n")
