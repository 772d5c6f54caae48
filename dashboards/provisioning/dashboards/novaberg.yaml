# The compose file mounts dashboards/json at this path.
apiVersion: 1
providers:
  - name: Novaberg
    folder: Novaberg
    type: file
    options:
      path: /var/lib/grafana/dashboards
