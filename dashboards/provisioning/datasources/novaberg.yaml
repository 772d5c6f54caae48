# The ClickHouse server of the compose file, through its user that can only read.
apiVersion: 1
datasources:
  - name: Novaberg
    uid: novaberg
    type: grafana-clickhouse-datasource
    isDefault: true
    jsonData:
      host: clickhouse
      port: 8123
      protocol: http
      username: reader
      defaultDatabase: novaberg
    secureJsonData:
      # Without braces, Grafana leaves a $ inside the password alone.
      password: $READER_PASSWORD
