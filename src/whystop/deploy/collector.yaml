# The OpenTelemetry Collector (contrib distribution). docs/collector.md explains the pipelines and variables.
#
#   traces -> mark -+-> traces/store -> Jaeger      (overlays/sampling.yaml thins this branch alone)
#                   +-> three counters -> metrics/spans -----+
#   metrics -+-> whystop's deltas, summed by service --------+-> Prometheus   (or overlays/push.yaml)
#            +-> all else, by process -----------------------+
#   logs -> a rotating file                         (or overlays/logs-otlp.yaml)

extensions:
  file_storage:
    directory: ${env:COLLECTOR_DATA:-/var/lib/otelcol}/queue
    create_directory: true
    compaction:
      on_start: true
      directory: ${env:COLLECTOR_DATA:-/var/lib/otelcol}/queue
  health_check:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_HEALTH_PORT:-13133}

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_GRPC_PORT:-4317}
      http:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_HTTP_PORT:-4318}

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: ${env:COLLECTOR_MEMORY_MIB:-1024}

  # Marks RPCs that were cancelled or passed their deadline. Their status has had several spellings.
  transform/rpc:
    error_mode: ignore
    trace_statements:
      - conditions:
          - span.attributes["rpc.system"] != nil or span.attributes["rpc.system.name"] != nil
          - span.attributes["rpc.grpc.status_code"] != nil
        statements:
          - set(span.cache["status"], "")
          - set(span.cache["status"], String(span.attributes["rpc.grpc.status_code"])) where span.attributes["rpc.grpc.status_code"] != nil
          - set(span.cache["status"], String(span.attributes["rpc.connect_rpc.error_code"])) where span.attributes["rpc.connect_rpc.error_code"] != nil
          - set(span.cache["status"], String(span.attributes["rpc.status_code"])) where span.attributes["rpc.status_code"] != nil
          - set(span.cache["status"], String(span.attributes["rpc.response.status_code"])) where span.attributes["rpc.response.status_code"] != nil
          - set(span.cache["source"], "")
          - set(span.cache["source"], "task_cancelled") where IsMatch(span.cache["status"], "(?i)^(1|cancell?ed)$")
          - set(span.cache["source"], "caller_disconnect") where span.cache["source"] != "" and span.kind == SPAN_KIND_SERVER
          - set(span.cache["source"], "deadline") where IsMatch(span.cache["status"], "(?i)^(4|deadline_?exceeded)$")
          - set(span.attributes["whystop.suspect"], true) where span.cache["source"] != ""
          - set(span.attributes["whystop.cancellation.source"], span.cache["source"]) where span.cache["source"] != "" and span.attributes["whystop.cancellation.source"] == nil

  # Gives an outcome to the model calls that other instrumentations traced. Agents' and tools' spans are left
  # alone, as they would count a call twice. Later statements overrule earlier ones, in the causes' order.
  transform/derive:
    error_mode: ignore
    trace_statements:
      - conditions:
          - >-
            span.attributes["whystop.outcome"] == nil and instrumentation_scope.name != "whystop" and (
              IsMatch(span.attributes["gen_ai.operation.name"], "^(chat|text_completion|generate_content)$")
              or span.attributes["gen_ai.operation.name"] == nil and (
                span.attributes["gen_ai.response.finish_reasons"] != nil
                or span.attributes["gen_ai.completion.0.finish_reason"] != nil
                or span.attributes["llm.finish_reason"] != nil))
        statements:
          - set(span.cache["reasons"], "")
          - set(span.cache["reasons"], String(span.attributes["llm.finish_reason"])) where span.attributes["llm.finish_reason"] != nil
          - set(span.cache["reasons"], String(span.attributes["anthropic.message.stop_reason"])) where span.attributes["anthropic.message.stop_reason"] != nil
          - set(span.cache["reasons"], String(span.attributes["gen_ai.completion.0.finish_reason"])) where span.attributes["gen_ai.completion.0.finish_reason"] != nil
          - set(span.cache["reasons"], String(span.attributes["gen_ai.response.finish_reasons"])) where span.attributes["gen_ai.response.finish_reasons"] != nil
          - set(span.cache["reasons"], ToLowerCase(span.cache["reasons"]))
          - replace_pattern(span.cache["reasons"], "-", "_")
          - set(span.cache["ending"], ["unknown", "unknown"])
          - set(span.cache["source"], "server")
          # insert: finish reasons
          - set(span.cache["error"], "")
          - set(span.cache["error"], String(span.attributes["error.type"])) where span.attributes["error.type"] != nil
          - set(span.cache["cancelled by"], "")
          # insert: cancelling errors
          # The conventions write "error" for a choice whose reason never came.
          - set(span.cache["reasons"], "") where span.cache["cancelled by"] != "" and IsMatch(span.cache["reasons"], "\\berror\\b")
          # Once a reason has come, leaving changes nothing. Any other error still undoes a success.
          - set(span.cache["source"], span.cache["cancelled by"]) where not IsMatch(span.cache["reasons"], "[a-z]")
          - set(span.cache["ending"], ["cancelled", "cancelled"]) where span.cache["cancelled by"] != "" and not IsMatch(span.cache["reasons"], "[a-z]")
          - set(span.cache["failed"], false)
          - set(span.cache["failed"], true) where (span.cache["error"] != "" or span.status.code == STATUS_CODE_ERROR) and span.cache["cancelled by"] == "" and IsMatch(span.cache["ending"][0], "complete|pending|unknown")
          - set(span.cache["ending"], ["failed", "error"]) where span.cache["failed"] == true
          # insert: failing errors
          - set(span.attributes["whystop.derived"], true)
          - set(span.attributes["whystop.outcome"], span.cache["ending"][0])
          - set(span.attributes["whystop.cause"], span.cache["ending"][1])
          - set(span.attributes["whystop.suspect"], IsMatch(span.cache["ending"][0], "^(truncated|filtered|cancelled|failed|unknown)$"))
          - set(span.attributes["whystop.cancellation.source"], span.cache["source"]) where span.cache["ending"][0] == "cancelled"
          # A page's link searches by these two.
          - set(span.attributes["whystop.workload"], "default") where span.attributes["whystop.workload"] == nil
          - set(span.attributes["gen_ai.request.model"], span.attributes["llm.model_name"]) where span.attributes["gen_ai.request.model"] == nil and span.attributes["llm.model_name"] != nil
          - set(span.attributes["gen_ai.request.model"], "unknown") where span.attributes["gen_ai.request.model"] == nil

  # A trace's timeline shows only names, and marks only errors. So a suspect call's name starts with its ending.
  transform/title:
    error_mode: ignore
    trace_statements:
      # A page's link searches by this name.
      - statements:
          - set(resource.attributes["deployment.environment.name"], resource.attributes["deployment.environment"]) where resource.attributes["deployment.environment.name"] == nil and resource.attributes["deployment.environment"] != nil
          - set(resource.attributes["deployment.environment.name"], resource.attributes["environment"]) where resource.attributes["deployment.environment.name"] == nil and resource.attributes["environment"] != nil
      - conditions:
          - span.attributes["whystop.suspect"] == true and span.attributes["whystop.cause"] != nil and span.attributes["whystop.outcome"] != nil
        statements:
          - set(span.cache["detail"], span.attributes["whystop.cause"])
          - set(span.cache["detail"], span.attributes["whystop.cancellation.source"]) where span.attributes["whystop.cause"] == "cancelled" and span.attributes["whystop.cancellation.source"] != nil
          - set(span.cache["title"], Concat([span.attributes["whystop.outcome"], span.cache["detail"]], ":"))
          - set(span.cache["title"], "unknown") where span.attributes["whystop.outcome"] == "unknown"
          # insert: suspect findings
          # A Collector before this one may have done it.
          - set(span.name, Concat([span.cache["title"], span.name], " | ")) where not HasPrefix(span.name, Concat([span.cache["title"], ""], " | "))

  filter/derived:
    error_mode: ignore
    trace_conditions:
      - span.attributes["whystop.derived"] != true
      - span.attributes["whystop.cause"] == "queued" # it has not ended

  filter/rpc:
    error_mode: ignore
    trace_conditions:
      - span.attributes["rpc.system"] == nil and span.attributes["rpc.system.name"] == nil and span.attributes["rpc.grpc.status_code"] == nil

  filter/cancelled:
    error_mode: ignore
    trace_conditions:
      - span.attributes["whystop.cancellation.source"] == nil

  # Works on the counters' own copy of a span. They count by service, so a process that ends leaves no series.
  transform/labels:
    error_mode: ignore
    trace_statements:
      - statements:
          # insert: resource of a count
      - statements:
          - set(span.attributes["gen_ai.provider.name"], span.attributes["gen_ai.system"]) where span.attributes["gen_ai.provider.name"] == nil and span.attributes["gen_ai.system"] != nil
          # A server span's address is its own, so only a name can tell its peer.
          - set(span.attributes["whystop.rpc.peer"], span.attributes["net.peer.name"]) where span.kind == SPAN_KIND_CLIENT and span.attributes["net.peer.name"] != nil
          - set(span.attributes["whystop.rpc.peer"], span.attributes["rpc.service"]) where span.kind == SPAN_KIND_CLIENT and span.attributes["rpc.service"] != nil and span.attributes["whystop.rpc.peer"] == nil
          - set(span.attributes["whystop.rpc.peer"], span.attributes["server.address"]) where span.kind == SPAN_KIND_CLIENT and span.attributes["server.address"] != nil
          - set(span.attributes["whystop.rpc.peer"], span.attributes["peer.service"]) where span.attributes["peer.service"] != nil
          - set(span.attributes["whystop.rpc.peer"], span.attributes["service.peer.name"]) where span.attributes["service.peer.name"] != nil

  # span_metrics ends every name with ".calls".
  transform/names:
    error_mode: ignore
    metric_statements:
      - replace_pattern(metric.name, "^(whystop\\.derived\\.generations|whystop\\.rpc\\.cancellations)\\.calls$", "$$1")

  transform/metrics:
    error_mode: ignore
    metric_statements:
      # The dashboards read buckets at powers of two, which are bounds of an exponential histogram too.
      - conditions:
          - IsMatch(metric.name, "^whystop\\.token\\.")
        statements:
          # insert: buckets
      - conditions:
          - resource.attributes["service.version"] != nil and IsMatch(metric.name, "^whystop\\.(generations|findings|derived\\.generations|rpc\\..*)$")
        statements:
          - set(datapoint.attributes["service.version"], resource.attributes["service.version"])
      # insert: kept labels

  filter/summed:
    error_mode: ignore
    metric_conditions:
      - not (scope.name == "whystop" and metric.aggregation_temporality == AGGREGATION_TEMPORALITY_DELTA)

  filter/not_summed:
    error_mode: ignore
    metric_conditions:
      - scope.name == "whystop" and metric.aggregation_temporality == AGGREGATION_TEMPORALITY_DELTA

  # delta_to_cumulative drops a point that is no later than the one before, and processes' clocks and requests
  # cross. So batch puts the points in single file, and transform/arrival then gives each the time here.
  batch/single_file:

  transform/arrival:
    error_mode: ignore
    metric_statements:
      - statements:
          - keep_keys(resource.attributes, ["service.name", "service.namespace"])
      - statements:
          - set(datapoint.time, Now())
          - set(datapoint.start_time, datapoint.time)

  delta_to_cumulative:
    max_stale: 12h # the rules remember a sum for a day

  # Names each sum by when it began, so that neither a replica nor a restart is taken for the same series.
  transform/stream:
    error_mode: ignore
    metric_statements:
      - set(datapoint.attributes["whystop.stream"], String(datapoint.start_time_unix_nano))

  delta_to_cumulative/others:

connectors:
  forward:
  forward/metrics:
  forward/export:

  span_metrics/derived: &counter
    namespace: whystop.derived.generations
    histogram: {disable: true}
    exemplars: {enabled: true, max_per_data_point: 1}
    add_resource_attributes: true
    metrics_flush_interval: 15s
    series_expiration: 24h
    aggregation_cardinality_limit: 2000
    exclude_dimensions: [service.name, span.name, span.kind, status.code, collector.instance.id]
    dimensions:
      - {name: gen_ai.provider.name, default: unknown}
      - {name: gen_ai.request.model}
      - {name: server.address}
      - {name: whystop.workload}
      - {name: whystop.outcome}
      - {name: whystop.cause}
      - {name: whystop.cancellation.source}
      - {name: error.type}

  span_metrics/rpc:
    <<: *counter
    namespace: whystop.rpc
    exclude_dimensions: [service.name, span.name, status.code, collector.instance.id]
    dimensions:
      - {name: whystop.rpc.peer, default: unknown}

  span_metrics/rpc_cancellations:
    <<: *counter
    namespace: whystop.rpc.cancellations
    exclude_dimensions: [service.name, span.name, status.code, collector.instance.id]
    dimensions:
      - {name: whystop.rpc.peer, default: unknown}
      - {name: whystop.cancellation.source}

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_HOST:-127.0.0.1}:${env:JAEGER_OTLP_PORT:-14317}
    tls: {insecure: true}
    retry_on_failure:
      max_elapsed_time: 0s # for ever: the default gives up after five minutes
    sending_queue:
      storage: file_storage
      sizer: items
      queue_size: ${env:COLLECTOR_QUEUE_SPANS:-1000000}
      # Jaeger takes 4 MiB a request, and other instrumentations' spans may carry whole prompts.
      batch: {sizer: bytes, min_size: 500000, max_size: 3000000, flush_timeout: 1s}

  prometheus:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_METRICS_PORT:-8889}
    enable_open_metrics: true # for exemplars
    without_scope_info: true
    metric_expiration: 5m # a process that has ended stays this long, so that its last counts are scraped

  file/logs:
    path: ${env:COLLECTOR_DATA:-/var/lib/otelcol}/logs.jsonl
    rotation: {max_megabytes: 100, max_backups: 3}

service:
  extensions: [file_storage, health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, transform/rpc, transform/derive, transform/title]
      exporters: [forward]
    traces/store:
      receivers: [forward]
      exporters: [otlp_grpc/jaeger]
    traces/derived:
      receivers: [forward]
      processors: [filter/derived, transform/labels]
      exporters: [span_metrics/derived]
    traces/rpc:
      receivers: [forward]
      processors: [filter/rpc, transform/labels]
      exporters: [span_metrics/rpc]
    traces/rpc_cancellations:
      receivers: [forward]
      processors: [filter/rpc, filter/cancelled, transform/labels]
      exporters: [span_metrics/rpc_cancellations]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, transform/metrics]
      exporters: [forward/metrics]
    metrics/sums:
      receivers: [forward/metrics]
      processors: [filter/summed, batch/single_file, transform/arrival, delta_to_cumulative, transform/stream]
      exporters: [forward/export]
    metrics/processes:
      receivers: [forward/metrics]
      processors: [filter/not_summed, delta_to_cumulative/others]
      exporters: [forward/export]
    metrics/spans:
      receivers: [span_metrics/derived, span_metrics/rpc, span_metrics/rpc_cancellations]
      processors: [transform/names, transform/metrics, transform/stream]
      exporters: [forward/export]
    metrics/export:
      receivers: [forward/export]
      exporters: [prometheus]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [file/logs]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-127.0.0.1}
                port: ${env:COLLECTOR_TELEMETRY_PORT:-8888}
