groups:
# What each counter gained in the last minute: its total as noted now, less the one noted last.
# docs/collector.md explains the method. Keep the order, and the interval.
- name: whystop.counting
  interval: 1m
  rules:
  - record: whystop:process:noted
    expr: group by (job, cluster, namespace, environment, team, instance, service_version) (last_over_time(whystop_active[3m]))
  - record: whystop:process:returned
    expr: |
      whystop:process:noted
      unless last_over_time(whystop:process:noted[12m] offset 1s)
      and on (job, instance) last_over_time(whystop_active[1d] offset 5m)
  - record: whystop:generations:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, error_type, gen_ai_provider_name, whystop_relayed_for, whystop_finish_reason, gen_ai_request_stream) (
        last_over_time(whystop_generations_total[3m]) or last_over_time(whystop_generations[3m])
      )
  - record: whystop:findings:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, whystop_finding_name, whystop_cause, gen_ai_provider_name, whystop_relayed_for) (
        last_over_time(whystop_findings_total[3m]) or last_over_time(whystop_findings[3m])
      )
  - record: whystop:tokens:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, gen_ai_provider_name, whystop_relayed_for) (
        last_over_time(whystop_token_generated_sum[3m])
      )
  - record: whystop:tokens_wasted:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, whystop_cause, gen_ai_provider_name, whystop_relayed_for) (
        last_over_time(whystop_token_wasted_total[3m]) or last_over_time(whystop_token_wasted[3m])
      )
  - record: whystop:internal_errors:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, whystop_stage) (
        last_over_time(whystop_internal_errors_total[3m]) or last_over_time(whystop_internal_errors[3m])
      )
  # Services that count their own calls, by the name that a gateway knows.
  - record: whystop:observed
    expr: group by (whystop_relayed_for, environment) (label_replace(whystop:generations:noted{whystop_relayed_for=""} unless on (job, instance) whystop:generations:noted{whystop_relayed_for!=""}, "whystop_relayed_for", "$1", "job", "(?:[^/]*/)?(.*)"))
  - record: whystop:generations:1m
    expr: |
      sum without (instance, whystop_stream, gen_ai_provider_name, whystop_relayed_for, whystop_finish_reason, gen_ai_request_stream) (label_replace(label_replace((
        (
          whystop:generations:noted - (
            last_over_time(whystop:generations:noted[12m] offset 1s)
            or last_over_time(whystop:generations:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:generations:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:generations:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, error_type, gen_ai_provider_name, whystop_relayed_for, whystop_finish_reason, gen_ai_request_stream)
          (resets(whystop_generations_total[15m]) or resets(whystop_generations[15m])) > 0
      ) unless on (whystop_relayed_for, environment) last_over_time(whystop:observed[1h]), "whystop_reporter", "$1", "job", "(.*)"), "job", "$1", "whystop_relayed_for", "(.+)"))
  - record: whystop:findings:1m
    expr: |
      sum without (instance, whystop_stream, gen_ai_provider_name, whystop_relayed_for) (label_replace(label_replace((
        (
          whystop:findings:noted - (
            last_over_time(whystop:findings:noted[12m] offset 1s)
            or last_over_time(whystop:findings:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:findings:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:findings:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, whystop_finding_name, whystop_cause, gen_ai_provider_name, whystop_relayed_for)
          (resets(whystop_findings_total[15m]) or resets(whystop_findings[15m])) > 0
      ) unless on (whystop_relayed_for, environment) last_over_time(whystop:observed[1h]), "whystop_reporter", "$1", "job", "(.*)"), "job", "$1", "whystop_relayed_for", "(.+)"))
  - record: whystop:tokens:1m
    expr: |
      sum without (instance, whystop_stream, gen_ai_provider_name, whystop_relayed_for) (label_replace(label_replace((
        (
          whystop:tokens:noted - (
            last_over_time(whystop:tokens:noted[12m] offset 1s)
            or last_over_time(whystop:tokens:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:tokens:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:tokens:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, gen_ai_provider_name, whystop_relayed_for)
          (resets(whystop_token_generated_sum[15m])) > 0
      ) unless on (whystop_relayed_for, environment) last_over_time(whystop:observed[1h]), "whystop_reporter", "$1", "job", "(.*)"), "job", "$1", "whystop_relayed_for", "(.+)"))
  - record: whystop:tokens_wasted:1m
    expr: |
      sum without (instance, whystop_stream, gen_ai_provider_name, whystop_relayed_for) (label_replace(label_replace((
        (
          whystop:tokens_wasted:noted - (
            last_over_time(whystop:tokens_wasted:noted[12m] offset 1s)
            or last_over_time(whystop:tokens_wasted:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:tokens_wasted:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:tokens_wasted:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, whystop_cause, gen_ai_provider_name, whystop_relayed_for)
          (resets(whystop_token_wasted_total[15m]) or resets(whystop_token_wasted[15m])) > 0
      ) unless on (whystop_relayed_for, environment) last_over_time(whystop:observed[1h]), "whystop_reporter", "$1", "job", "(.*)"), "job", "$1", "whystop_relayed_for", "(.+)"))
  - record: whystop:internal_errors:1m
    expr: |
      sum without (instance, whystop_stream) (
        (
          whystop:internal_errors:noted - (
            last_over_time(whystop:internal_errors:noted[12m] offset 1s)
            or last_over_time(whystop:internal_errors:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:internal_errors:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:internal_errors:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, whystop_stage)
          (resets(whystop_internal_errors_total[15m]) or resets(whystop_internal_errors[15m])) > 0
      )
  - record: whystop:settings:seen
    expr: time() * group by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, whystop_token_limit, whystop_request_stops) (label_replace(label_replace((whystop_request_settings) unless on (whystop_relayed_for, environment) last_over_time(whystop:observed[1h]), "whystop_reporter", "$1", "job", "(.*)"), "job", "$1", "whystop_relayed_for", "(.+)"))
  - record: whystop:processes
    expr: count without (instance) (group by (job, cluster, namespace, environment, team, instance) (whystop_active))
  - record: whystop:collectors
    expr: group by (cluster, namespace, environment, team) (up{job="whystop"} or otelcol_process_uptime_seconds_total{job="whystop-collector"} or otelcol_process_uptime{job="whystop-collector"})
# The same, for what the Collector counts from spans.
- name: whystop.counting.spans
  interval: 1m
  rules:
  - record: whystop:derived_generations:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, error_type, gen_ai_provider_name, whystop_relayed_for) (
        last_over_time(whystop_derived_generations_total[3m]) or last_over_time(whystop_derived_generations[3m])
      )
  - record: whystop:rpcs:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, service_version) (
        last_over_time(whystop_rpc_calls_total[3m]) or last_over_time(whystop_rpc_calls[3m])
      )
  - record: whystop:rpc_cancellations:noted
    expr: |
      max by (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, whystop_cancellation_source, service_version) (
        last_over_time(whystop_rpc_cancellations_total[3m]) or last_over_time(whystop_rpc_cancellations[3m])
      )
  - record: whystop:generations:1m
    labels:
      derived: 'true'
    expr: |
      sum without (instance, whystop_stream, gen_ai_provider_name, whystop_relayed_for) (label_replace(label_replace((
        (
          whystop:derived_generations:noted - (
            last_over_time(whystop:derived_generations:noted[12m] offset 1s)
            or last_over_time(whystop:derived_generations:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:derived_generations:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:derived_generations:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, error_type, gen_ai_provider_name, whystop_relayed_for)
          (resets(whystop_derived_generations_total[15m]) or resets(whystop_derived_generations[15m])) > 0
      ) unless on (whystop_relayed_for, environment) last_over_time(whystop:observed[1h]), "whystop_reporter", "$1", "job", "(.*)"), "job", "$1", "whystop_relayed_for", "(.+)"))
      unless on (job, cluster, namespace, environment, team) (last_over_time(whystop_active[15m]) or label_replace(whystop:derived_generations:noted, "whystop_relayed_for", "$1", "job", "(?:[^/]*/)?(.*)") and on (whystop_relayed_for, environment) whystop:generations:noted)
  - record: whystop:rpcs:1m
    expr: |
      sum without (instance, whystop_stream, service_version) (
        (
          whystop:rpcs:noted - (
            last_over_time(whystop:rpcs:noted[12m] offset 1s)
            or last_over_time(whystop:rpcs:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:rpcs:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:rpcs:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, service_version)
          (resets(whystop_rpc_calls_total[15m]) or resets(whystop_rpc_calls[15m])) > 0
      )
  - record: whystop:rpc_cancellations:1m
    expr: |
      sum without (instance, whystop_stream, service_version) (
        (
          whystop:rpc_cancellations:noted - (
            last_over_time(whystop:rpc_cancellations:noted[12m] offset 1s)
            or last_over_time(whystop:rpc_cancellations:noted{whystop_stream!=""}[1d] offset 1s)
          )
          or whystop:rpc_cancellations:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
        ) >= 0
        or whystop:rpc_cancellations:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, whystop_cancellation_source, service_version)
          (resets(whystop_rpc_cancellations_total[15m]) or resets(whystop_rpc_cancellations[15m])) > 0
      )
