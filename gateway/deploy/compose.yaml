# Mosquitto, InfluxDB and Grafana for a gateway on this machine. docs/dashboards.md has the steps.
name: fieldglass

services:
  mosquitto:
    image: eclipse-mosquitto:2.0
    restart: unless-stopped
    ports: ["1883:1883"]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - mosquitto:/var/lib/mosquitto
    # The broker runs as its own user, which must own its folder.
    command: sh -c "chown -R mosquitto /var/lib/mosquitto && exec mosquitto -c /mosquitto/config/mosquitto.conf"

  influxdb:
    image: influxdb:1.11
    restart: unless-stopped
    ports: ["127.0.0.1:8086:8086"]
    environment:
      INFLUXDB_DB: fieldglass
      INFLUXDB_HTTP_AUTH_ENABLED: "true"
      INFLUXDB_ADMIN_USER: fieldglass
      INFLUXDB_ADMIN_PASSWORD: ${INFLUX_PASSWORD:?put INFLUX_PASSWORD in .env}
      INFLUXDB_READ_USER: grafana
      INFLUXDB_READ_USER_PASSWORD: ${GRAFANA_PASSWORD:?put GRAFANA_PASSWORD in .env}
      INFLUXDB_REPORTING_DISABLED: "true"
    volumes: ["influxdb:/var/lib/influxdb"]

  grafana:
    image: grafana/grafana:11.6.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD}
      # Otherwise Grafana spends the site's bandwidth on reports, update checks and plugins.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      INFLUX_URL: http://influxdb:8086
      INFLUX_USER: grafana
      INFLUX_PASSWORD: ${GRAFANA_PASSWORD}
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/fieldglass:ro
      - grafana:/var/lib/grafana

volumes:
  grafana:
  influxdb:
  mosquitto:
