# For services that send OTLP straight to Prometheus 3. Add this to its configuration, and start it with
# --web.enable-otlp-receiver.
otlp:
  promote_resource_attributes: [service.version, cluster, namespace, environment, team]
storage:
  tsdb:
    out_of_order_time_window: 30m
