apiVersion: 1
providers:
  - name: whystop
    folder: whystop
    type: file
    options:
      path: /etc/grafana/whystop
