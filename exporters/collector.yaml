# OTLP in, ClickHouse out, for the Collector's contrib distribution. Spans wait on disk for as long as ClickHouse is down.
extensions:
  file_storage:
    directory: /var/lib/otelcol
    fsync: true
    compaction:
      directory: /var/lib/otelcol
      on_start: true
      on_rebound: true
  bearertokenauth:
    token: ${env:NOVABERG_TOKEN}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
        max_recv_msg_size_mib: 32
        auth:
          authenticator: bearertokenauth
      http:
        endpoint: 0.0.0.0:4318
        max_request_body_size: 33554432
        auth:
          authenticator: bearertokenauth

exporters:
  clickhouse:
    endpoint: tcp://clickhouse:9000
    database: novaberg
    username: writer
    password: ${env:WRITER_PASSWORD}
    traces_table_name: otel_traces
    # The table and its view come with otel-novaberg's migrations.
    create_schema: false
    # A span leaves the queue only once it is on ClickHouse's disk.
    async_insert: false
    timeout: 30s
    connection_params:
      # A batch that spans more than 100 months would be refused, and retried for ever.
      max_partitions_per_insert_block: "0"
    retry_on_failure:
      enabled: true
      # The default gives up, and drops the spans, after five minutes.
      max_elapsed_time: 0s
    sending_queue:
      enabled: true
      storage: file_storage
      queue_size: 100000
      # A full queue makes senders wait; they keep their spans.
      block_on_overflow: true
      batch:
        sizer: items
        min_size: 5000
        flush_timeout: 1s

service:
  extensions: [file_storage, bearertokenauth]
  pipelines:
    traces:
      # No batch processor: it would acknowledge spans that are only in memory.
      receivers: [otlp]
      exporters: [clickhouse]
