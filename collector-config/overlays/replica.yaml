# For one of several Collectors behind a balancer: --config collector.yaml --config overlays/replica.yaml
#
# A balancer moves only new connections. Closing old ones lets senders leave a replica that is about to stop,
# so that its last sums are scraped.

receivers:
  otlp:
    protocols:
      grpc:
        keepalive:
          server_parameters: {max_connection_age: 30s, max_connection_age_grace: 10s}
      http:
        keepalive:
          idle_timeout: 10s # metrics come every 15 s or more, on a connection of their own
