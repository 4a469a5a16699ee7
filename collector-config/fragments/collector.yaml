# whystop's part, for a Collector of your own: --config yours.yaml --config this.yaml
#
# It reads from your receiver `otlp`, and serves the counts on port 8889. All else that it names has `whystop`
# in its name, so nothing of yours is replaced. docs/stack.md says what to add to your own pipelines.
processors:
  transform/whystop_rpc:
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
  transform/whystop_derive:
    error_mode: ignore
    trace_statements:
    - conditions:
      - |-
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
      - set(span.cache["ending"], ["complete", "end_of_turn"]) where IsMatch(span.cache["reasons"], "\\b(stop|completed|complete|end_turn|end|eos|eos_token|finish|finished|endoftext)\\b")
      - set(span.cache["ending"], ["complete", "end_or_stop"]) where IsMatch(span.cache["reasons"], "\\b(stop|completed|complete|end_turn|end|finish|finished|endoftext)\\b") and span.attributes["gen_ai.request.stop_sequences"] != nil
      - set(span.cache["ending"], ["complete", "stop_sequence"]) where IsMatch(span.cache["reasons"], "\\b(stop_sequence|stop_criteria_met)\\b")
      - set(span.cache["ending"], ["complete", "tool_call"]) where IsMatch(span.cache["reasons"], "\\b(tool_calls|function_call|tool_use|tool_call)\\b")
      - set(span.cache["ending"], ["pending", "queued"]) where IsMatch(span.cache["reasons"], "\\b(queued|in_progress)\\b")
      - set(span.cache["ending"], ["pending", "paused"]) where IsMatch(span.cache["reasons"], "\\b(pause_turn|compaction|steered|continuation)\\b")
      - set(span.cache["ending"], ["truncated", "repetition"]) where IsMatch(span.cache["reasons"], "\\b(repetition)\\b")
      - set(span.cache["ending"], ["truncated", "time_limit"]) where IsMatch(span.cache["reasons"], "\\b(reasoning_deadline_exceeded|server_timeout|timeout)\\b")
      - set(span.cache["ending"], ["truncated", "server_limit"]) where IsMatch(span.cache["reasons"], "\\b(max_messages)\\b")
      - set(span.cache["ending"], ["truncated", "context_window"]) where IsMatch(span.cache["reasons"], "\\b(model_context_window_exceeded|model_length|error_limit)\\b")
      - set(span.cache["ending"], ["truncated", "max_tokens"]) where IsMatch(span.cache["reasons"], "\\b(length|max_output_tokens|max_tokens)\\b")
      - set(span.cache["ending"], ["failed", "error"]) where IsMatch(span.cache["reasons"], "\\b(error|failed|insufficient_system_resource|schema_enforcement_failed|network_error|function_call_filter|malformed_function_call|unexpected_tool_call|too_many_tool_calls|missing_thought_signature|malformed_response|no_image|pup_limited_disabled|malformed_model_output|malformed_tool_use)\\b")
      - set(span.cache["ending"], ["cancelled", "cancelled"]) where IsMatch(span.cache["reasons"], "\\b(abort|cancelled)\\b")
      - set(span.cache["ending"], ["filtered", "refusal"]) where IsMatch(span.cache["reasons"], "\\b(refusal)\\b")
      - set(span.cache["ending"], ["filtered", "content_filter"]) where IsMatch(span.cache["reasons"], "\\b(content_filter|content_filtered|guardrail_intervened|sensitive|safety|recitation|blocklist|prohibited_content|spii|image_safety|language|model_armor|escalation|image_prohibited_content|image_recitation|error_toxic)\\b")
      - set(span.cache["error"], "")
      - set(span.cache["error"], String(span.attributes["error.type"])) where span.attributes["error.type"] != nil
      - set(span.cache["cancelled by"], "")
      - set(span.cache["cancelled by"], "shutdown") where IsMatch(span.cache["error"], "KeyboardInterrupt")
      - set(span.cache["cancelled by"], "consumer_closed") where IsMatch(span.cache["error"], "GeneratorExit")
      - set(span.cache["cancelled by"], "task_cancelled") where IsMatch(span.cache["error"], "(?i:cancel|abort)")
      - set(span.cache["cancelled by"], "client_timeout") where IsMatch(span.cache["error"], "(?i:timeout)")
      - set(span.cache["cancelled by"], "deadline") where IsMatch(span.cache["error"], "(?i:deadline)|(^|\\.)TimeoutError$|SoftTimeLimitExceeded|JobTimeoutException")
      - set(span.cache["cancelled by"], "") where IsMatch(span.cache["error"], "(?i:gateway|model)_?(?i:timeout)|DeadlineExceededError|NewConnectionError|ConnectionAborted")
      - set(span.cache["reasons"], "") where span.cache["cancelled by"] != "" and IsMatch(span.cache["reasons"], "\\berror\\b")
      - set(span.cache["source"], span.cache["cancelled by"]) where not IsMatch(span.cache["reasons"], "[a-z]")
      - set(span.cache["ending"], ["cancelled", "cancelled"]) where span.cache["cancelled by"] != "" and not IsMatch(span.cache["reasons"], "[a-z]")
      - set(span.cache["failed"], false)
      - set(span.cache["failed"], true) where (span.cache["error"] != "" or span.status.code == STATUS_CODE_ERROR) and span.cache["cancelled by"] == "" and IsMatch(span.cache["ending"][0], "complete|pending|unknown")
      - set(span.cache["ending"], ["failed", "error"]) where span.cache["failed"] == true
      - set(span.cache["ending"], ["truncated", "repetition"]) where span.cache["failed"] == true and not IsMatch(Concat([span.cache["error"], span.status.message], " "), "(?i)rate.?limit|quota|throttl|per.min|per.day|this minute|please wait|\\btpm\\b|max.tokens must be less|maximum output for this model") and IsMatch(span.status.message, "(?i)token repeat limit reached")
      - set(span.cache["ending"], ["truncated", "max_tokens"]) where span.cache["failed"] == true and not IsMatch(Concat([span.cache["error"], span.status.message], " "), "(?i)rate.?limit|quota|throttl|per.min|per.day|this minute|please wait|\\btpm\\b|max.tokens must be less|maximum output for this model") and IsMatch(span.status.message, "(?i)max_tokens or model output limit was reached")
      - set(span.cache["ending"], ["failed", "prompt_too_long"]) where span.cache["failed"] == true and not IsMatch(Concat([span.cache["error"], span.status.message], " "), "(?i)rate.?limit|quota|throttl|per.min|per.day|this minute|please wait|\\btpm\\b|max.tokens must be less|maximum output for this model") and IsMatch(span.status.message, "(?i)(?:exceed|overflow|too (?:long|large|many)|longer than|larger than|greater than|reached|is full).{0,80}context[ _-]?(?:length|window|size|limit)|context[ _-]?(?:length|window|size|limit).{0,80}(?:exceed|overflow|too (?:long|large|many)|longer than|larger than|greater than|reached|is full)|(?:maximum|model's|configured) context[ _-]?(?:length|window|size|limit)|maximum (?:model|prompt|allowed input) length|(?:prompt|input|conversation) (?:is |was )?too long|(?:prompt|input) (?:token count|tokens|length)\\b.{0,30}exceed|prompt exceeds max|exceeds the maximum number of tokens|max_tokens must be at least 1, got -(?:[2-9]|\\d\\d)|exceeded model token limit|range of input length should be|reduce the length of the messages|`inputs` tokens \\+ `max_new_tokens`|`inputs` must have less than|too many (?:input |prompt )?tokens|(?:prompt|\u8f93\u5165|\u4e0a\u4e0b\u6587).{0,12}(?:\u8d85\u957f|\u8fc7\u957f|\u957f\u5ea6\u8d85)|\u8d85[\u8fc7\u51fa].{0,16}\u4e0a\u4e0b\u6587")
      - set(span.cache["ending"], ["filtered", "content_filter"]) where span.cache["failed"] == true and not IsMatch(Concat([span.cache["error"], span.status.message], " "), "(?i)rate.?limit|quota|throttl|per.min|per.day|this minute|please wait|\\btpm\\b|max.tokens must be less|maximum output for this model") and IsMatch(span.status.message, "(?i)contentpolicyviolationerror|violating our usage policy|content filtering policy|(?:in|out)put new_sensitive|may contain sensitive information|content exists risk|your input was flagged")
      - set(span.cache["ending"], ["failed", "prompt_too_long"]) where span.cache["failed"] == true and IsMatch(span.cache["error"], "(?i)(^|\\.)(context_length_exceeded|model_max_prompt_tokens_exceeded|1261|exceed_context_size_error|request_too_large)$")
      - set(span.cache["ending"], ["filtered", "content_filter"]) where span.cache["failed"] == true and IsMatch(span.cache["error"], "(?i)(^|\\.)(content_filter|responsibleaipolicyviolation|content_policy_violation|image_content_policy_violation|bio_policy|cyber_policy|misalignment_policy_violation|data_inspection_failed|1301|sensitivecontentdetected|inputtextsensitivecontentdetected|inputimagesensitivecontentdetected|outputtextsensitivecontentdetected)$")
      - set(span.attributes["whystop.derived"], true)
      - set(span.attributes["whystop.outcome"], span.cache["ending"][0])
      - set(span.attributes["whystop.cause"], span.cache["ending"][1])
      - set(span.attributes["whystop.suspect"], IsMatch(span.cache["ending"][0], "^(truncated|filtered|cancelled|failed|unknown)$"))
      - set(span.attributes["whystop.cancellation.source"], span.cache["source"]) where span.cache["ending"][0] == "cancelled"
      - set(span.attributes["whystop.workload"], "default") where span.attributes["whystop.workload"] == nil
      - set(span.attributes["gen_ai.request.model"], span.attributes["llm.model_name"]) where span.attributes["gen_ai.request.model"] == nil and span.attributes["llm.model_name"] != nil
      - set(span.attributes["gen_ai.request.model"], "unknown") where span.attributes["gen_ai.request.model"] == nil
  transform/whystop_title:
    error_mode: ignore
    trace_statements:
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
      - set(span.cache["title"], "suspect:limit_ignored") where span.attributes["whystop.finding.limit_ignored"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:ignore_eos_dropped") where span.attributes["whystop.finding.ignore_eos_dropped"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:tool_call_missing") where span.attributes["whystop.finding.tool_call_missing"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:repeated_tool_call") where span.attributes["whystop.finding.repeated_tool_call"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:repetition_loop") where span.attributes["whystop.finding.repetition_loop"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:control_token_leak") where span.attributes["whystop.finding.control_token_leak"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:stop_near_miss") where span.attributes["whystop.finding.stop_near_miss"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:stop_missed") where span.attributes["whystop.finding.stop_missed"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:unfinished") where span.attributes["whystop.finding.unfinished"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:stop_premature") where span.attributes["whystop.finding.stop_premature"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:broken_json") where span.attributes["whystop.finding.broken_json"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:reasoning_exhausted") where span.attributes["whystop.finding.reasoning_exhausted"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:empty_output") where span.attributes["whystop.finding.empty_output"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.cache["title"], "suspect:mislabelled") where span.attributes["whystop.finding.mislabelled"] == true and span.attributes["whystop.outcome"] == "complete"
      - set(span.name, Concat([span.cache["title"], span.name], " | ")) where not HasPrefix(span.name, Concat([span.cache["title"], ""], " | "))
  filter/whystop_derived:
    error_mode: ignore
    trace_conditions: ['span.attributes["whystop.derived"] != true', 'span.attributes["whystop.cause"] == "queued"']
  filter/whystop_rpc:
    error_mode: ignore
    trace_conditions:
    - span.attributes["rpc.system"] == nil and span.attributes["rpc.system.name"] == nil and span.attributes["rpc.grpc.status_code"] == nil
  filter/whystop_cancelled:
    error_mode: ignore
    trace_conditions: ['span.attributes["whystop.cancellation.source"] == nil']
  transform/whystop_labels:
    error_mode: ignore
    trace_statements:
    - statements:
      - keep_keys(resource.attributes, ["service.name", "service.namespace", "service.version", "k8s.cluster.name", "cluster", "k8s.namespace.name", "namespace", "deployment.environment.name", "deployment.environment", "environment", "team"])
    - statements:
      - set(span.attributes["gen_ai.provider.name"], span.attributes["gen_ai.system"]) where span.attributes["gen_ai.provider.name"] == nil and span.attributes["gen_ai.system"] != nil
      - set(span.attributes["whystop.rpc.peer"], span.attributes["net.peer.name"]) where span.kind == SPAN_KIND_CLIENT and span.attributes["net.peer.name"] != nil
      - set(span.attributes["whystop.rpc.peer"], span.attributes["rpc.service"]) where span.kind == SPAN_KIND_CLIENT and span.attributes["rpc.service"] != nil and span.attributes["whystop.rpc.peer"] == nil
      - set(span.attributes["whystop.rpc.peer"], span.attributes["server.address"]) where span.kind == SPAN_KIND_CLIENT and span.attributes["server.address"] != nil
      - set(span.attributes["whystop.rpc.peer"], span.attributes["peer.service"]) where span.attributes["peer.service"] != nil
      - set(span.attributes["whystop.rpc.peer"], span.attributes["service.peer.name"]) where span.attributes["service.peer.name"] != nil
  transform/whystop_names:
    error_mode: ignore
    metric_statements:
    - replace_pattern(metric.name, "^(whystop\\.derived\\.generations|whystop\\.rpc\\.cancellations)\\.calls$", "$$1")
  transform/whystop_metrics:
    error_mode: ignore
    metric_statements:
    - conditions: ['IsMatch(metric.name, "^whystop\\.token\\.")']
      statements:
      - convert_exponential_histogram_to_histogram("midpoint", [0.0, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0, 512.0, 1024.0, 2048.0, 4096.0, 8192.0, 16384.0, 32768.0, 65536.0])
    - conditions:
      - resource.attributes["service.version"] != nil and IsMatch(metric.name, "^whystop\\.(generations|findings|derived\\.generations|rpc\\..*)$")
      statements: ['set(datapoint.attributes["service.version"], resource.attributes["service.version"])']
    - conditions: ['scope.name == "whystop" or IsMatch(metric.name, "^whystop[.]")']
      statements:
      - set(datapoint.attributes["cluster"], resource.attributes["k8s.cluster.name"]) where resource.attributes["k8s.cluster.name"] != nil and datapoint.attributes["cluster"] == nil
      - set(datapoint.attributes["cluster"], resource.attributes["cluster"]) where resource.attributes["cluster"] != nil and datapoint.attributes["cluster"] == nil
      - set(datapoint.attributes["namespace"], resource.attributes["k8s.namespace.name"]) where resource.attributes["k8s.namespace.name"] != nil and datapoint.attributes["namespace"] == nil
      - set(datapoint.attributes["namespace"], resource.attributes["namespace"]) where resource.attributes["namespace"] != nil and datapoint.attributes["namespace"] == nil
      - set(datapoint.attributes["environment"], resource.attributes["deployment.environment.name"]) where resource.attributes["deployment.environment.name"] != nil and datapoint.attributes["environment"] == nil
      - set(datapoint.attributes["environment"], resource.attributes["deployment.environment"]) where resource.attributes["deployment.environment"] != nil and datapoint.attributes["environment"] == nil
      - set(datapoint.attributes["environment"], resource.attributes["environment"]) where resource.attributes["environment"] != nil and datapoint.attributes["environment"] == nil
      - set(datapoint.attributes["team"], resource.attributes["team"]) where resource.attributes["team"] != nil and datapoint.attributes["team"] == nil
  filter/whystop_summed:
    error_mode: ignore
    metric_conditions: [not (scope.name == "whystop" and metric.aggregation_temporality == AGGREGATION_TEMPORALITY_DELTA)]
  filter/whystop_not_summed:
    error_mode: ignore
    metric_conditions: [scope.name == "whystop" and metric.aggregation_temporality == AGGREGATION_TEMPORALITY_DELTA]
  batch/whystop_single_file: null
  transform/whystop_arrival:
    error_mode: ignore
    metric_statements:
    - statements: ['keep_keys(resource.attributes, ["service.name", "service.namespace"])']
    - statements: ['set(datapoint.time, Now())', 'set(datapoint.start_time, datapoint.time)']
  delta_to_cumulative/whystop:
    max_stale: 12h
  transform/whystop_stream:
    error_mode: ignore
    metric_statements: ['set(datapoint.attributes["whystop.stream"], String(datapoint.start_time_unix_nano))']
  delta_to_cumulative/whystop_others: null
  filter/whystop_left_out:
    error_mode: ignore
    metric_conditions: [scope.name == "whystop"]
  filter/whystop_only:
    error_mode: ignore
    metric_conditions: [scope.name != "whystop"]
connectors:
  forward/whystop: null
  forward/whystop_metrics: null
  forward/whystop_export: null
  span_metrics/whystop_derived:
    namespace: whystop.derived.generations
    histogram:
      disable: true
    exemplars:
      enabled: true
      max_per_data_point: 1
    add_resource_attributes: true
    metrics_flush_interval: 15s
    series_expiration: 24h
    aggregation_cardinality_limit: 2000
    exclude_dimensions: [service.name, span.name, span.kind, status.code, collector.instance.id]
    dimensions:
    - name: gen_ai.provider.name
      default: unknown
    - name: gen_ai.request.model
    - name: server.address
    - name: whystop.workload
    - name: whystop.outcome
    - name: whystop.cause
    - name: whystop.cancellation.source
    - name: error.type
  span_metrics/whystop_rpc:
    namespace: whystop.rpc
    histogram:
      disable: true
    exemplars:
      enabled: true
      max_per_data_point: 1
    add_resource_attributes: true
    metrics_flush_interval: 15s
    series_expiration: 24h
    aggregation_cardinality_limit: 2000
    exclude_dimensions: [service.name, span.name, status.code, collector.instance.id]
    dimensions:
    - name: whystop.rpc.peer
      default: unknown
  span_metrics/whystop_rpc_cancellations:
    namespace: whystop.rpc.cancellations
    histogram:
      disable: true
    exemplars:
      enabled: true
      max_per_data_point: 1
    add_resource_attributes: true
    metrics_flush_interval: 15s
    series_expiration: 24h
    aggregation_cardinality_limit: 2000
    exclude_dimensions: [service.name, span.name, status.code, collector.instance.id]
    dimensions:
    - name: whystop.rpc.peer
      default: unknown
    - name: whystop.cancellation.source
exporters:
  prometheus/whystop:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:COLLECTOR_METRICS_PORT:-8889}
    enable_open_metrics: true
    without_scope_info: true
    metric_expiration: 5m
service:
  pipelines:
    traces/whystop:
      receivers: [otlp]
      processors: [transform/whystop_rpc, transform/whystop_derive, transform/whystop_title]
      exporters: [forward/whystop]
    traces/whystop_derived:
      receivers: [forward/whystop]
      processors: [filter/whystop_derived, transform/whystop_labels]
      exporters: [span_metrics/whystop_derived]
    traces/whystop_rpc:
      receivers: [forward/whystop]
      processors: [filter/whystop_rpc, transform/whystop_labels]
      exporters: [span_metrics/whystop_rpc]
    traces/whystop_rpc_cancellations:
      receivers: [forward/whystop]
      processors: [filter/whystop_rpc, filter/whystop_cancelled, transform/whystop_labels]
      exporters: [span_metrics/whystop_rpc_cancellations]
    metrics/whystop:
      receivers: [otlp]
      processors: [filter/whystop_only, transform/whystop_metrics]
      exporters: [forward/whystop_metrics]
    metrics/whystop_sums:
      receivers: [forward/whystop_metrics]
      processors:
      - filter/whystop_summed
      - batch/whystop_single_file
      - transform/whystop_arrival
      - delta_to_cumulative/whystop
      - transform/whystop_stream
      exporters: [forward/whystop_export]
    metrics/whystop_processes:
      receivers: [forward/whystop_metrics]
      processors: [filter/whystop_not_summed, delta_to_cumulative/whystop_others]
      exporters: [forward/whystop_export]
    metrics/whystop_spans:
      receivers: [span_metrics/whystop_derived, span_metrics/whystop_rpc, span_metrics/whystop_rpc_cancellations]
      processors: [transform/whystop_names, transform/whystop_metrics, transform/whystop_stream]
      exporters: [forward/whystop_export]
    metrics/whystop_export:
      receivers: [forward/whystop_export]
      exporters: [prometheus/whystop]
