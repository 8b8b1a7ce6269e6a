apiVersion: 1
providers:
  - name: flowbrake
    type: file
    options: {path: /etc/grafana/dashboards}
