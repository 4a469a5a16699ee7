# Sends logs to any OTLP/HTTP endpoint in place of the file: --config collector.yaml --config overlays/logs-otlp.yaml

exporters:
  otlp_http/logs:
    endpoint: ${env:LOGS_ENDPOINT} # without /v1/logs
    retry_on_failure:
      max_elapsed_time: 0s
    sending_queue:
      storage: file_storage
      batch: {}

service:
  pipelines:
    logs:
      exporters: [otlp_http/logs]
