# ClickHouse, a Collector and Grafana. Each port is published on loopback only. See docs/operating.md.
name: otel-novaberg

services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.11
    restart: unless-stopped
    environment:
      CLICKHOUSE_DB: novaberg
      CLICKHOUSE_USER: writer
      CLICKHOUSE_PASSWORD: ${WRITER_PASSWORD:?choose a password for the user who writes}
      READER_PASSWORD: ${READER_PASSWORD:?choose a password for the user who only reads}
    ports:
      - 127.0.0.1:8123:8123
    volumes:
      - clickhouse:/var/lib/clickhouse
      - ./clickhouse-reader.xml:/etc/clickhouse-server/users.d/reader.xml:ro
    ulimits:
      nofile: 262144
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      retries: 24

  # A new volume belongs to root, and the Collector's image has neither root nor a shell.
  queue-owner:
    image: clickhouse/clickhouse-server:26.11
    entrypoint: [chown, "10001:10001", /queue]
    network_mode: none
    volumes:
      - queue:/queue

  collector:
    image: otel/opentelemetry-collector-contrib:0.165.0
    restart: unless-stopped
    environment:
      NOVABERG_TOKEN: ${NOVABERG_TOKEN:?choose the token that senders must show}
      WRITER_PASSWORD: ${WRITER_PASSWORD}
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    volumes:
      - queue:/var/lib/otelcol
      - ./collector.yaml:/etc/otelcol-contrib/config.yaml:ro
    depends_on:
      clickhouse:
        condition: service_healthy
      queue-owner:
        condition: service_completed_successfully

  grafana:
    image: grafana/grafana:12.3.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's admin}
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource@4.20.0
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/overview.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      READER_PASSWORD: ${READER_PASSWORD}
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - grafana:/var/lib/grafana
      - ../dashboards/provisioning:/etc/grafana/provisioning:ro
      - ../dashboards/json:/var/lib/grafana/dashboards:ro
    depends_on:
      clickhouse:
        condition: service_healthy

volumes:
  clickhouse:
  queue:
  grafana:
