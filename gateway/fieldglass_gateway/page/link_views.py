"""What the API says of each node's link."""

import json
from typing import Any

from fieldglass.config.gateway import GatewayConfig
from fieldglass.readings.records import spelt_times
from fieldglass.times import HOUR, now_us
from fieldglass_gateway.store.database import Database

_MESSAGES_SHOWN = 60


def links(database: Database, config: GatewayConfig) -> dict[str, Any]:
    health, nodes = dict(database.rows("SELECT node, health FROM node_health")), []
    for node in config.nodes:
        latest = database.rows(
            "SELECT time_us, way, rssi_dbm, snr_db FROM links WHERE node = ? ORDER BY time_us DESC LIMIT ?",
            node.name,
            _MESSAGES_SHOWN,
        )
        [hour] = database.rows(
            "SELECT count(*), total(bytes), total(airtime_s) FROM links WHERE node = ? AND time_us > ?",
            node.name,
            now_us() - HOUR,
        )
        messages = [
            {"time": time, "way": way, "rssi_dbm": rssi_dbm, "snr_db": snr_db}
            for time, (_, way, rssi_dbm, snr_db) in zip(spelt_times([row[0] for row in latest]), latest, strict=True)
        ][::-1]
        nodes.append(
            {
                "node": node.name,
                "messages": messages,
                "last_hour": dict(zip(("messages", "bytes", "airtime_s"), hour, strict=True)),
                "health": json.loads(health.get(node.name, "{}")),
            }
        )
    radio = config.radio and config.radio.model_dump(
        include={"region", "frequency_mhz", "spreading_factor", "bandwidth_khz"}
    ) | {
        "duty_cycle": config.radio.band.duty_cycle,
        "least_snr_db": config.radio.modulation.least_snr_db,
    }
    return {"radio": radio, "nodes": nodes}
