# Pushes metrics, where nothing scrapes the Collector: --config collector.yaml --config overlays/push.yaml
#
#   METRICS_ENDPOINT=https://mimir.example/api/v1/push
#   METRICS_ENDPOINT=https://prometheus.example/api/v1/otlp/v1/metrics METRICS_EXPORTER=otlp_http

processors:
  # A sum changes with each process that reports, and Prometheus takes one sample for each millisecond.
  interval:
    interval: 5s

exporters:
  prometheus_remote_write/metrics:
    http:
      endpoint: ${env:METRICS_ENDPOINT}
      timeout: 30s
    timeout: 5m # of all retries together
    disable_scope_info: true

  otlp_http/metrics:
    metrics_endpoint: ${env:METRICS_ENDPOINT}
    sending_queue:
      num_consumers: 1 # keeps samples in order

service:
  pipelines:
    metrics/export:
      processors: [interval]
      exporters: ["${env:METRICS_EXPORTER:-prometheus_remote_write}/metrics"]
  # Its own metrics go the same way. WhystopCollectorDown fires when they stop.
  # As it shuts down, the last of them finds its own port closed: it says so, and exits with status 1.
  telemetry:
    resource:
      attributes:
        - {name: service.name, value: whystop-collector}
    metrics:
      readers:
        - periodic:
            interval: 15000
            exporter:
              otlp:
                protocol: http/protobuf
                endpoint: http://${env:LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_HTTP_PORT:-4318}/v1/metrics
