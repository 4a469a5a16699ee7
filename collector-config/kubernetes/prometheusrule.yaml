# The groups of ../rules/.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: whystop
  labels:
    app.kubernetes.io/name: whystop
spec:
  groups:
  # Every threshold that the rules use.
  # To set a threshold for one service, copy its rule and add the label `job`.
  - name: whystop.tunables
    interval: 1m
    rules:
    # The lowest threshold: 0.15 is 15% of calls
    - record: whystop:tunable
      labels:
        name: page_share
      expr: '0.15'
    # The threshold, as a multiple of the usual share
    - record: whystop:tunable
      labels:
        name: page_ratio
      expr: '3'
    # The threshold of a service that has no baseline
    - record: whystop:tunable
      labels:
        name: new_workload_share
      expr: '0.45'
    # Bad endings needed for a page, counting 3 to 12 for each bad minute
    - record: whystop:tunable
      labels:
        name: least_count
      expr: '60'
    # Calls in a week that make a baseline
    - record: whystop:tunable
      labels:
        name: past_trials
      expr: '200'
    # The lowest share that makes a ticket
    - record: whystop:tunable
      labels:
        name: chronic_share
      expr: '0.05'
    # Share of replies near the limit that makes a ticket
    - record: whystop:tunable
      labels:
        name: headroom_share
      expr: '0.1'
    # Least change in the share that ends at a stop
    - record: whystop:tunable
      labels:
        name: shift_points
      expr: '0.25'
    # Part of its usual length under which the mean reply is short
    - record: whystop:tunable
      labels:
        name: collapse_ratio
      expr: '0.33'
    # Services that make a fault the model's or the provider's
    - record: whystop:tunable
      labels:
        name: fleet_services
      expr: '3'
    # Faults of whystop's own in 30 minutes
    - record: whystop:tunable
      labels:
        name: internal_errors
      expr: '5'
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
  # From counts to pages. Keep the order and the interval.
  - name: whystop.detection
    interval: 1m
    rules:
    - record: whystop:calls:1m
      expr: |
        label_replace(sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (whystop:generations:1m) > 0, "per", "origin", "", "")
        or label_replace(sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, service_version) (whystop:generations:1m) > 0, "per", "version", "", "")
        or label_replace(sum by (job, cluster, namespace, environment, team, span_kind, whystop_rpc_peer) (whystop:rpcs:1m) > 0, "per", "edge", "", "")
    - record: whystop:services
      expr: group by (job) (last_over_time(whystop:calls:1m[6h]) or whystop:processes)
    # A service's own value where tunables.yaml gives one, else the common one.
    - record: whystop:tuned
      expr: |
        min by (job, name) (whystop:tunable{job!=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="page_share", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="page_ratio", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="new_workload_share", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="least_count", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="past_trials", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="chronic_share", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="headroom_share", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="shift_points", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="collapse_ratio", job=""})
        or whystop:services * on () group_left (name) min by (name) (whystop:tunable{name="internal_errors", job=""})
    # Each bad ending, marked with its kind.
    - record: whystop:endings:1m
      expr: |
        label_replace(whystop:generations:1m{whystop_outcome="truncated"}, "signal", "truncated", "", "")
        or label_replace(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak"}, "signal", "stop_anomaly", "", "")
        or label_replace(whystop:findings:1m{whystop_finding_name="unfinished", whystop_cause=~".*stop.*"}, "signal", "stop_anomaly", "", "")
        or label_replace(whystop:findings:1m{whystop_finding_name="unfinished", whystop_cause!~".*stop.*"}, "signal", "truncated", "", "")
        or label_replace(whystop:findings:1m{whystop_finding_name=~"repetition_loop|repeated_tool_call"}, "signal", "repetition", "", "")
        or label_replace(whystop:findings:1m{whystop_finding_name=~"broken_json|tool_call_missing|empty_output"}, "signal", "unusable", "", "")
        or label_replace(whystop:generations:1m{whystop_outcome!="complete", whystop_cause=~"content_filter|refusal|prompt_too_long"}, "signal", "rejected", "", "")
        or label_replace(whystop:generations:1m{whystop_outcome!="complete", whystop_cause="error"}, "signal", "failed", "", "")
        or label_replace(whystop:generations:1m{whystop_outcome!="complete", whystop_cause="stream_cut"}, "signal", "stream_cut", "", "")
        or label_replace(whystop:generations:1m{whystop_outcome!="complete", whystop_cancellation_source=~"client_timeout|deadline|server"}, "signal", "timed_out", "", "")
        or label_replace(whystop:generations:1m{whystop_outcome!="complete", whystop_cancellation_source=~"caller_disconnect|consumer_error|sibling_failed"}, "signal", "cancelled", "", "")
        or label_replace(whystop:generations:1m{whystop_outcome!="complete", whystop_cancellation_source!~"|shutdown|client_timeout|deadline|server|caller_disconnect|consumer_error|sibling_failed"}, "signal", "closed", "", "")
        or label_replace(whystop:generations:1m{whystop_outcome!="complete", whystop_cause="unknown"}, "signal", "unknown", "", "")
        or label_replace(whystop:findings:1m{whystop_finding_name="low_headroom"}, "signal", "low_headroom", "", "")
        or label_replace(whystop:rpc_cancellations:1m, "signal", "rpc_cancelled", "", "")
    - record: whystop:bad:1m
      expr: |
        label_replace(sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:endings:1m{signal!="rpc_cancelled"}) > 0, "per", "origin", "", "")
        or label_replace(sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, service_version, signal) (whystop:endings:1m{signal!="rpc_cancelled"}) > 0, "per", "version", "", "")
        or label_replace(sum by (job, cluster, namespace, environment, team, span_kind, whystop_rpc_peer, signal) (whystop:endings:1m{signal="rpc_cancelled"}) > 0, "per", "edge", "", "")
    # All kinds together, in bad minutes alone, which saves most of the series.
    - record: whystop:bad:1m
      labels:
        signal: harmed
      expr: |
        (label_replace(sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (whystop:generations:1m{whystop_outcome=~"truncated|filtered|failed|cancelled", whystop_cancellation_source=~"|client_timeout|deadline|server|caller_disconnect|consumer_error|sibling_failed"} or topk without (signal, whystop_finding_name, whystop_cause) (1, whystop:endings:1m{whystop_finding_name!~"|low_headroom", whystop_cause=~"|end_.*|stop_sequence"})) > 0, "per", "origin", "", "")
        or label_replace(sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, service_version) (whystop:generations:1m{whystop_outcome=~"truncated|filtered|failed|cancelled", whystop_cancellation_source=~"|client_timeout|deadline|server|caller_disconnect|consumer_error|sibling_failed"} or topk without (signal, whystop_finding_name, whystop_cause) (1, whystop:endings:1m{whystop_finding_name!~"|low_headroom", whystop_cause=~"|end_.*|stop_sequence"})) > 0, "per", "version", "", ""))
        >= whystop:calls:1m * on (job) group_left () whystop:tuned{name="page_share"}
    # The share of bad endings in each window, unless it is too low to matter.
    - record: whystop:bad:share
      expr: |
        clamp_max(
          label_replace(sum_over_time(whystop:bad:1m[8m]) / ignoring (signal) group_left () sum_over_time(whystop:calls:1m[8m]), "window", "8m", "", "")
          or label_replace(sum_over_time(whystop:bad:1m[30m]) / ignoring (signal) group_left () sum_over_time(whystop:calls:1m[30m]), "window", "30m", "", "")
          or label_replace(sum_over_time(whystop:bad:1m[90m]) / ignoring (signal) group_left () sum_over_time(whystop:calls:1m[90m]), "window", "90m", "", "")
          or label_replace(sum_over_time(whystop:bad:1m[6h]) / ignoring (signal) group_left () sum_over_time(whystop:calls:1m[6h]), "window", "6h", "", ""),
        1) >= on (job) group_left () min by (job) (whystop:tuned{name=~"(page|chronic|headroom|new_workload)_share"}) / 2
    # Whatever has a share, and truncation always, for the dashboard.
    - record: whystop:watched
      expr: 0 * group without (window) (whystop:bad:share or label_replace(last_over_time(whystop:calls:1m{per="origin"}[8m]), "signal", "truncated", "", ""))
    # A feature's own baseline, else its service's. A version has the highest of its origins'.
    - record: whystop:usual:share
      expr: |
        last_over_time(whystop:past:share[1h]) + whystop:watched
        or whystop:watched and ignoring (signal) last_over_time(whystop:past:calls[1h])
        or whystop:watched{per="version"} + ignoring (per, whystop_origin, service_version) group_left () max without (per, whystop_origin, service_version) (last_over_time(whystop:past:share[1h]))
        or whystop:watched + on (job, cluster, namespace, environment, team, signal) group_left () last_over_time(whystop:past:service_share[1h])
        or whystop:watched and on (job, cluster, namespace, environment, team) last_over_time(whystop:past:calls[1h])
    # It is never over halfway from the usual share to 100%, so that a total failure always reaches it.
    - record: whystop:threshold
      expr: |
        (whystop:usual:share * on (job) group_left () whystop:tuned{name="page_ratio"} < (1 + whystop:usual:share) / 2 or (1 + whystop:usual:share) / 2)
          > (whystop:watched{signal="harmed"} + 2 or whystop:watched + 1) * on (job) group_left () whystop:tuned{name="page_share"}
        or 0 * whystop:usual:share + (whystop:watched{signal="harmed"} + 2 or whystop:watched + 1) * on (job) group_left () whystop:tuned{name="page_share"}
        or whystop:watched + on (job) group_left () whystop:tuned{name="new_workload_share"}
    # What each bad minute adds to the count.
    - record: whystop:bad:counted:1m
      expr: |
        clamp(whystop:bad:1m, 3, 12)
        and whystop:bad:1m / ignoring (signal) group_left () whystop:calls:1m >= on (job) group_left () whystop:tuned{name="page_share"}
    # The count, in each window whose share is at the threshold. The sum of harm yields to any one kind.
    - record: whystop:bad:count
      expr: |
        (
          label_replace(sum_over_time(whystop:bad:counted:1m[8m]), "window", "8m", "", "")
          or label_replace(sum_over_time(whystop:bad:counted:1m[30m]), "window", "30m", "", "")
          or label_replace(sum_over_time(whystop:bad:counted:1m[90m]), "window", "90m", "", "")
          or label_replace(sum_over_time(whystop:bad:counted:1m[6h]), "window", "6h", "", "")
        ) and whystop:bad:share >= ignoring (window) group_left () whystop:threshold
        unless (whystop:bad:share{signal="harmed"} and ignoring (signal) (
          whystop:bad:share{signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= ignoring (window) group_left () whystop:threshold
          or whystop:bad:share{signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} > ignoring (signal) group_left () 0.75 * whystop:bad:share{signal="harmed"}))
    # Halved for an hour on a new model, and for what a workload's new limit or stop can do to replies.
    - record: whystop:least_count
      expr: |
        min without (per, whystop_origin, service_version) (
          whystop:watched{signal!~"failed|stream_cut|timed_out|cancelled|harmed"} + 0.5 and on (job, cluster, namespace, environment, team, whystop_workload) last_over_time(whystop:setting:new{setting=~"limit|stops"}[1h])
          or whystop:watched + 0.5 and on (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) label_replace(last_over_time(whystop:setting:new{setting=~"model"}[1h]), "gen_ai_request_model", "$1", "value", "(.*)")
          or whystop:watched + 1
        ) * on (job) group_left () whystop:tuned{name="least_count"}
    # When each incident is due to page. It opens in a bad minute, unless one kind or one route explains it.
    # The shortest window with enough calls holds it open.
    - record: whystop:incident:since
      expr: |
        (
          last_over_time(whystop:incident:since{per!="feature"}[15m])
          or time() * group without (window) (
            (
              whystop:bad:count{window="8m"} unless ignoring (window) last_over_time(whystop:incident:since{per!="feature"}[8m])
                unless (whystop:bad:count{per="origin"} and ignoring (per, window, whystop_origin, service_version) last_over_time(whystop:incident:since{per="version"}[8m]))
              or whystop:bad:count{window="30m"} unless ignoring (window) last_over_time(whystop:incident:since{per!="feature"}[30m])
                unless (whystop:bad:count{per="origin"} and ignoring (per, window, whystop_origin, service_version) last_over_time(whystop:incident:since{per="version"}[30m]))
              or whystop:bad:count{window="90m"} unless ignoring (window) last_over_time(whystop:incident:since{per!="feature"}[90m])
                unless (whystop:bad:count{per="origin"} and ignoring (per, window, whystop_origin, service_version) last_over_time(whystop:incident:since{per="version"}[90m]))
              or whystop:bad:count{window="6h"} unless ignoring (window) last_over_time(whystop:incident:since{per!="feature"}[6h])
                unless (whystop:bad:count{per="origin"} and ignoring (per, window, whystop_origin, service_version) last_over_time(whystop:incident:since{per="version"}[6h]))
            ) >= ignoring (per, window, whystop_origin, service_version) group_left () whystop:least_count
          ) + (
            whystop:watched{signal="failed"} + 0
            or whystop:watched{signal="rejected"} + 1
            or whystop:watched{signal="truncated"} + 2
            or whystop:watched{signal="stream_cut"} + 3
            or whystop:watched{signal="timed_out"} + 4
            or whystop:watched{signal="cancelled"} + 5
            or whystop:watched{signal="stop_anomaly"} + 66
            or whystop:watched{signal="repetition"} + 127
            or whystop:watched{signal="unusable"} + 128
            or whystop:watched{signal="harmed"} + 129
          ) and whystop:bad:counted:1m
          unless (whystop:watched{signal="harmed"} and ignoring (signal) last_over_time(whystop:incident:since{per!="feature"}[90m]))
          unless (whystop:watched{per="version"} and ignoring (per, window, whystop_origin, service_version)
            sum without (per, window, whystop_origin, service_version) (sum_over_time(whystop:bad:1m{per="origin"}[30m]) and ignoring (window) (last_over_time(whystop:incident:since{per="origin"}[15m]) or topk without (per, window, whystop_origin, service_version) (1, whystop:bad:count{per="origin"} >= 24)))
            > 0.75 * sum without (per, window, whystop_origin, service_version) (sum_over_time(whystop:bad:1m{per="origin"}[30m])))
        )
        and ignoring (window) (
          whystop:bad:share{window="8m"}
          or whystop:bad:share{window="30m"} unless ignoring (signal, window, gen_ai_request_model, service_version) sum without (gen_ai_request_model, service_version) (sum_over_time(whystop:calls:1m[8m])) >= 50
          or whystop:bad:share{window="90m"} unless ignoring (signal, window, gen_ai_request_model, service_version) sum without (gen_ai_request_model, service_version) (sum_over_time(whystop:calls:1m[30m])) >= 50
          or whystop:bad:share{window="6h"} unless ignoring (signal, window, gen_ai_request_model, service_version) sum without (gen_ai_request_model, service_version) (sum_over_time(whystop:calls:1m[90m])) >= 50
        ) >= ignoring (window) group_left () ((whystop:threshold + whystop:usual:share) / 2 or whystop:threshold / 2)
        and last_over_time(whystop:bad:counted:1m[2h])
        unless ignoring (signal) ((count_over_time(whystop:calls:1m[3h] offset 10m) >= 150
          or count_over_time(whystop:calls:1m[3h] offset 10m) >= 15 unless last_over_time(whystop:calls:1m[1d] offset 3h)
        ) unless last_over_time(whystop:calls:1m[10m]))
    # Workloads with an incident, or at 0, two full minutes toward one. Unanswered calls have a server.
    - record: whystop:affected
      expr: |
        topk without (server_address) (1, sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, server_address) (sum_over_time(whystop:generations:1m{whystop_outcome=~"failed|cancelled", server_address!~"|other"}[30m]))) ^ 0
          * ignoring (server_address, signal) group_right (server_address) max without (per, window, whystop_origin, service_version) (whystop:incident:since{per!="feature"} or 0 * (whystop:bad:count{window="8m"} >= 24))
          and on (signal) whystop:watched{signal=~"failed|stream_cut|timed_out|cancelled|harmed"}
        or ignoring (server_address) max without (per, window, whystop_origin, service_version) (whystop:incident:since{per!="feature"} or 0 * (whystop:bad:count{window="8m"} >= 24))
        or last_over_time(whystop:affected{signal=~"stopped|not_stopped|short"}[15m]) and ignoring (per, gen_ai_request_model) whystop:incident:since{per="feature"}
        or ignoring (gen_ai_request_model) topk without (gen_ai_request_model) (1, sum_over_time(whystop:calls:1m{per="origin"}[8m])) ^ 0
          * ignoring (per, gen_ai_request_model, signal) group_right (gen_ai_request_model) (
            max without (per) (whystop:incident:since{per="feature"}) unless on (job, cluster, namespace, environment, team, whystop_workload) last_over_time(whystop:incident:since{per!="feature"}[15m]))
    # Who shares a fault at a server, else in a domain, else on a model. Each stays until it recovers.
    - record: whystop:shared
      expr: |
        time() + 0 * (
          whystop:affected{server_address!=""} and on (cluster, environment, server_address) count without (job) (group by (cluster, environment, server_address, job) (whystop:affected{server_address!=""})) >= scalar(min by (name) (whystop:tunable{name="fleet_services", job=""})) and on (cluster, environment, server_address) whystop:affected{server_address!=""} > 0
          or ignoring (server_address) label_replace(whystop:affected{server_address!=""}, "server_address", "*$1", "server_address", "[^.]+([.].+[.][a-z]+)") and on (cluster, environment, server_address) count without (job) (group by (cluster, environment, server_address, job) (label_replace(whystop:affected{server_address!=""}, "server_address", "*$1", "server_address", "[^.]+([.].+[.][a-z]+)"))) >= scalar(min by (name) (whystop:tunable{name="fleet_services", job=""})) and on (cluster, environment, server_address) label_replace(whystop:affected{server_address!=""}, "server_address", "*$1", "server_address", "[^.]+([.].+[.][a-z]+)") > 0
          or ignoring (server_address) max without (server_address) (whystop:affected{gen_ai_request_model!~"|other|unknown"} and on (cluster, environment, gen_ai_request_model, signal) count without (job) (group by (cluster, environment, gen_ai_request_model, signal, job) (whystop:affected{gen_ai_request_model!~"|other|unknown"})) >= scalar(min by (name) (whystop:tunable{name="fleet_services", job=""})) and on (cluster, environment, gen_ai_request_model, signal) whystop:affected{gen_ai_request_model!~"|other|unknown"} > 0)
        )
        or ignoring (server_address) last_over_time(whystop:shared[15m]) > time() - 10800
          and ignoring (server_address) whystop:affected
    # Each incident, and what it follows. One that others may follow stays for 15m after its end.
    - record: whystop:page:since
      expr: |
        label_replace(min without (per, service_version) (whystop:incident:since) and ignoring (whystop_origin, server_address) whystop:shared
          or min without (per, service_version) (whystop:incident:since) and ignoring (gen_ai_request_model) whystop:shared{signal=~"stopped|not_stopped|short"}, "whystop_follows", "shared", "", "")
        or ignoring (whystop_follows) label_replace(min without (per, service_version) (whystop:incident:since) and abs(min without (per, service_version) (whystop:incident:since{whystop_origin!=""}) - ignoring (gen_ai_request_model, signal, whystop_origin) group_left () min without (gen_ai_request_model, signal, whystop_origin, per, service_version) (last_over_time(whystop:incident:since{per="version"}[15m]))) < 1800, "whystop_follows", "workload", "", "")
        or ignoring (whystop_follows) label_replace(min without (per, service_version) (whystop:incident:since) and (
          min without (per, service_version) (whystop:incident:since) - ignoring (gen_ai_request_model, signal) group_left () min without (gen_ai_request_model, signal, per, service_version) (last_over_time(whystop:incident:since[15m])) < 1800 > 0
          or min without (per, service_version) (whystop:incident:since{per="feature"}) - ignoring (gen_ai_request_model, signal) group_left () min without (gen_ai_request_model, signal, per, service_version) (last_over_time(whystop:incident:since[15m])) > 0
          or min without (per, service_version) (whystop:incident:since) - ignoring (gen_ai_request_model, signal) group_left () min without (gen_ai_request_model, signal, per, service_version) (last_over_time(whystop:incident:since{signal="harmed"}[15m])) > 0
        ), "whystop_follows", "route", "", "")
        or ignoring (whystop_follows) min without (per, service_version) (whystop:incident:since)
        or ignoring (whystop_follows) last_over_time(whystop:page:since{whystop_follows=~"|shared"}[2m]) and ignoring (per, service_version, whystop_follows) last_over_time(whystop:incident:since[15m])
  # New settings, shifts in how complete replies end, and small rises.
  - name: whystop.shifts
    interval: 1m
    rules:
    - record: whystop:setting:seen
      expr: |
        group by (job, cluster, namespace, environment, team, whystop_workload, setting, value) (
          label_replace(label_replace(whystop:settings:seen, "value", "$1", "whystop_token_limit", "other|(.*)"), "setting", "limit", "", "")
          or label_replace(label_replace(whystop:settings:seen, "value", "$1", "whystop_request_stops", "other|(.*)"), "setting", "stops", "", "")
          or label_replace(label_replace(whystop:calls:1m, "value", "$1", "gen_ai_request_model", "other|(.*)"), "setting", "model", "", "")
          or label_replace(label_replace(whystop:calls:1m, "value", "$1", "service_version", "other|(.*)"), "setting", "version", "", "")
          or label_replace(label_replace(label_replace(label_replace((gen_ai_client_operation_duration_seconds_count or gen_ai_client_operation_duration_count) unless on (whystop_relayed_for, environment) last_over_time(whystop:observed[1h]), "whystop_reporter", "$1", "job", "(.*)"), "job", "$1", "whystop_relayed_for", "(.+)"), "value", "$1", "gen_ai_response_model", "other|(.*)"), "setting", "served model", "", "")
        )
    # For one minute: a value that an active workload has not used in six hours.
    - record: whystop:setting:new
      expr: |
        time() * whystop:setting:seen{value!=""} unless last_over_time(whystop:setting:seen[6h] offset 30s)
        and ignoring (value) last_over_time(whystop:setting:seen[6h] offset 30s)
    # In the shorter window that has 100 replies.
    - record: whystop:level
      expr: |
        label_replace(sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause="stop_sequence"}[10m]) or 0 * sum_over_time(whystop:generations:1m{whystop_cause=~"stop_sequence|end_of_turn"}[10m]))
          / (sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause=~"stop_sequence|end_of_turn"}[10m])) >= 100)
        or sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause="stop_sequence"}[2h]) or 0 * sum_over_time(whystop:generations:1m{whystop_cause=~"stop_sequence|end_of_turn"}[2h]))
          / (sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause=~"stop_sequence|end_of_turn"}[2h])) >= 100), "of", "stops", "", "")
        or label_replace(sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:tokens:1m[10m]))
          / (sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome=~"complete|truncated"}[10m])) >= 100)
        or sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:tokens:1m[2h]))
          / (sum by (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome=~"complete|truncated"}[2h])) >= 100), "of", "tokens", "", "")
    # Stops must shift 5 times in odds. Shorter replies must follow a new stop or model.
    - record: whystop:incident:since
      labels:
        per: feature
      expr: |
        last_over_time(whystop:incident:since{per="feature"}[15m]) and ignoring (per, of) (
            label_replace(0 * (2 * (whystop:level{of="stops"} - last_over_time(whystop:past:level{of="stops"}[1h])) >= on (job) group_left () whystop:tuned{name="shift_points"}) + 240, "signal", "stopped", "", "")
            or label_replace(0 * (2 * (last_over_time(whystop:past:level{of="stops"}[1h]) - whystop:level{of="stops"}) >= on (job) group_left () whystop:tuned{name="shift_points"}) + 240, "signal", "not_stopped", "", "")
            or label_replace(0 * (whystop:level{of="tokens"} / last_over_time(whystop:past:level{of="tokens"}[1h]) < on (job) group_left () whystop:tuned{name="collapse_ratio"} * 2) + 300, "signal", "short", "", "")
        ) or ignoring (per) time() + max without (of) (
          (
            label_replace(0 * (1 * (whystop:level{of="stops"} - last_over_time(whystop:past:level{of="stops"}[1h])) >= on (job) group_left () whystop:tuned{name="shift_points"}) + 240, "signal", "stopped", "", "")
            or label_replace(0 * (1 * (last_over_time(whystop:past:level{of="stops"}[1h]) - whystop:level{of="stops"}) >= on (job) group_left () whystop:tuned{name="shift_points"}) + 240, "signal", "not_stopped", "", "")
            or label_replace(0 * (whystop:level{of="tokens"} / last_over_time(whystop:past:level{of="tokens"}[1h]) < on (job) group_left () whystop:tuned{name="collapse_ratio"} * 1) + 300, "signal", "short", "", "")
          ) and ignoring (signal) (
            abs(ln((1 / last_over_time(whystop:past:level{of="stops"}[1h]) - 1) / (1 / whystop:level{of="stops"} - 1))) > 1.61
            or whystop:level{of="tokens"} and on (job, cluster, namespace, environment, team) last_over_time(whystop:setting:new{setting=~"stops|model|served model"}[1h])
          )
        )
    # Rises that are too small for a page, or of a signal that never pages.
    - record: whystop:rising
      expr: |
        whystop:bad:share{window="90m", per!="version"} >= on (job) group_left () whystop:tuned{name="chronic_share"}
          >= ignoring (window) group_left () (whystop:usual:share * on (job) group_left () whystop:tuned{name="page_ratio"})
        and ignoring (window) sum_over_time(whystop:bad:1m[90m]) >= on (job) group_left () whystop:tuned{name="least_count"}
        unless ignoring (window, signal) last_over_time(whystop:incident:since{per="origin"}[90m])
        unless ignoring (per, window, signal, whystop_origin, service_version) last_over_time(whystop:incident:since{per="version"}[90m])
  # What is usual, from the last week.
  - name: whystop.baseline
    interval: 15m
    rules:
    # A feature has a baseline if it has this series.
    - record: whystop:past:calls
      expr: |
        sum_over_time((sum_over_time(whystop:calls:1m{per!="version"}[30m]) unless ignoring (signal) last_over_time(whystop:incident:since[30m]) > time() - 2 * 86400)[7d:30m] offset 1h)
          >= on (job) group_left () last_over_time(whystop:tuned{name="past_trials"}[7d])
        and count_over_time((sum_over_time(whystop:calls:1m{per!="version"}[30m]) unless ignoring (signal) last_over_time(whystop:incident:since[30m]) > time() - 2 * 86400)[7d:30m] offset 1h) >= 3
    # A share of under 1% is taken as none, which saves most of the series.
    - record: whystop:past:share
      expr: |
        sum_over_time((sum_over_time(whystop:bad:1m{per!="version", signal!="harmed"}[30m]) unless ignoring (signal) last_over_time(whystop:incident:since[30m]) > time() - 2 * 86400)[7d:30m] offset 1h)
        / ignoring (signal) group_left () whystop:past:calls > 0.01
    - record: whystop:past:share
      labels:
        signal: harmed
      expr: clamp_max(sum without (signal) (whystop:past:share{signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"}), 1)
    - record: whystop:past:service_share
      expr: |
        sum by (job, cluster, namespace, environment, team, per, signal) (
          whystop:past:share * ignoring (signal) group_left () whystop:past:calls
        ) / ignoring (signal) group_left () sum by (job, cluster, namespace, environment, team, per) (whystop:past:calls)
    - record: whystop:past:level
      expr: |
        quantile_over_time(0.5, (whystop:level unless on (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) last_over_time(whystop:incident:since[30m]) > time() - 2 * 86400)[7d:30m] offset 1h)
        and count_over_time((whystop:level unless on (job, cluster, namespace, environment, team, whystop_workload, whystop_origin) last_over_time(whystop:incident:since[30m]) > time() - 2 * 86400)[7d:30m] offset 1h) >= 3
  # Pages. They only read incidents, so they can look often.
  - name: whystop.alerts
    interval: 15s
    rules:
    - alert: WhystopFleetTruncation
      expr: min by (cluster, namespace, environment, team, gen_ai_request_model, signal) (whystop:shared{signal="truncated"})
      keep_firing_for: 20m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- range $i, $_ := printf `topk by (job) (1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on (job) 0 * whystop:shared{%[1]s})` $m | query | sortByLabel "job" }}
          {{- if $i }}; {{ end }}{{ .Labels.job }}: {{ if .Value }}{{ . | value | printf "%.2f" | humanizePercentage }} {{ end }}{{ .Labels.signal }} on {{ .Labels.gen_ai_request_model }}{{ end }}
        dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|environment|gen_ai_request_model|server_address|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopFleetTruncation.md
    - alert: WhystopProviderFailing
      expr: |
        min by (cluster, namespace, environment, team, server_address) (whystop:shared{server_address!=""})
        or min by (cluster, namespace, environment, team, gen_ai_request_model) (whystop:shared{server_address="", signal!="truncated"})
      keep_firing_for: 20m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- range $i, $_ := printf `topk by (job) (1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on (job) 0 * whystop:shared{%[1]s})` $m | query | sortByLabel "job" }}
          {{- if $i }}; {{ end }}{{ .Labels.job }}: {{ if .Value }}{{ . | value | printf "%.2f" | humanizePercentage }} {{ end }}{{ .Labels.signal }} on {{ .Labels.gen_ai_request_model }}{{ end }}
        dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|environment|gen_ai_request_model|server_address|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopProviderFailing.md
    - alert: WhystopTruncationSpike
      expr: whystop:page:since{signal="truncated"}
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopTruncationSpike.md
    - alert: WhystopStopSequenceAnomaly
      expr: whystop:page:since{signal="stop_anomaly"}
      for: 1m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopStopSequenceAnomaly.md
    - alert: WhystopRepetitionLoops
      expr: whystop:page:since{signal="repetition"}
      for: 2m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopRepetitionLoops.md
    - alert: WhystopOutputUnusable
      expr: whystop:page:since{signal="unusable"}
      for: 2m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopOutputUnusable.md
    - alert: WhystopCallsRejected
      expr: whystop:page:since{signal="rejected"}
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopCallsRejected.md
    - alert: WhystopCallsFailing
      expr: whystop:page:since{signal="failed"}
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopCallsFailing.md
    - alert: WhystopStreamsCut
      expr: whystop:page:since{signal="stream_cut"}
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopStreamsCut.md
    - alert: WhystopCancellationSpike
      expr: whystop:page:since{signal=~"timed_out|cancelled"}
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopCancellationSpike.md
    - alert: WhystopBadEndingsRising
      expr: whystop:page:since{signal="harmed"}
      for: 2m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopBadEndingsRising.md
    - alert: WhystopStopSequenceShift
      expr: whystop:page:since{signal=~"stopped|not_stopped"}
      for: 4m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,whystop_workload=%q,whystop_origin=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.whystop_workload $l.whystop_origin -}}
          Workload {{ $l.whystop_workload }}{{ with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `whystop:level{%s,of="stops"}` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of replies end at a stop
          {{- with printf `last_over_time(whystop:past:level{%s,of="stops"}[1h])` $s | query }}, usually {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopStopSequenceShift.md
    - alert: WhystopOutputCollapse
      expr: whystop:page:since{signal="short"}
      for: 5m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
          {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
          {{- if eq $l.signal "truncated" }} replies are being truncated
          {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
          {{- else if eq $l.signal "repetition" }} replies are ending in loops
          {{- else if eq $l.signal "unusable" }} replies cannot be used
          {{- else if eq $l.signal "rejected" }} calls are being rejected
          {{- else if eq $l.signal "failed" }} calls are failing
          {{- else if eq $l.signal "stream_cut" }} streams are being cut
          {{- else if eq $l.signal "timed_out" }} generations are timing out
          {{- else if eq $l.signal "cancelled" }} generations are being cancelled
          {{- else if eq $l.signal "harmed" }} calls end badly in several ways
          {{- else if eq $l.signal "stopped" }} far more replies end at a stop
          {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
          {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
          {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
          {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
          {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
          {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
          {{- else }} in several services{{ end }}
        description: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,whystop_workload=%q,whystop_origin=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.whystop_workload $l.whystop_origin -}}
          Workload {{ $l.whystop_workload }}{{ with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `whystop:level{%s,of="tokens"}` $s | query }}: {{ first . | value | printf "%.0f" }} tokens in the mean reply
          {{- with printf `last_over_time(whystop:past:level{%s,of="tokens"}[1h])` $s | query }}, usually {{ first . | value | printf "%.0f" }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        traces_url: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          {{- $t := `"whystop.suspect":"true"` -}}
          {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
          {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
          {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
          {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
          {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
          {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
          {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
          {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
          {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
          http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
        command: |-
          {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
          {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
          {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
          whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
        runbook_url: http://localhost:9090/user/WhystopOutputCollapse.md
  # What can wait for the morning.
  - name: whystop.alerts.tickets
    interval: 5m
    rules:
    - alert: WhystopCancellationSpike
      expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal="closed"})
      for: 15m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: the application closes more streams'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopCancellationSpike.md
    - alert: WhystopUnknownCauses
      expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal="unknown"})
      for: 15m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: more generations end for an unknown reason'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopUnknownCauses.md
    - alert: WhystopRpcCancellationSpike
      expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal="rpc_cancelled"})
      for: 15m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: RPCs are being cancelled'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|environment|gen_ai_request_model|server_address|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopRpcCancellationSpike.md
    - alert: WhystopBadEndingsRising
      expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"})
      for: 15m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: more calls end badly ({{ $labels.signal }})'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopBadEndingsRising.md
    - alert: WhystopTruncationChronic
      expr: |
        (time() - 5400) * group without (per, window, of) (
          whystop:bad:share{signal="truncated", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="chronic_share"}
          and ignoring (window) sum_over_time(whystop:bad:1m{signal="truncated", per="origin"}[6h]) >= 10
        )
      for: 3h
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: replies have been truncated for hours'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopTruncationChronic.md
    - alert: WhystopStopSequenceChronic
      expr: |
        (time() - 5400) * group without (per, window, of) (
          whystop:bad:share{signal="stop_anomaly", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="chronic_share"}
          and ignoring (window) sum_over_time(whystop:bad:1m{signal="stop_anomaly", per="origin"}[6h]) >= 10
        )
      for: 3h
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: stops have been misfiring for hours'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopStopSequenceChronic.md
    - alert: WhystopBadEndingsChronic
      expr: |
        (time() - 5400) * group without (per, window, of) (
          whystop:bad:share{signal=~"failed|rejected|stream_cut|timed_out|cancelled|repetition|unusable", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="chronic_share"}
          and ignoring (window) sum_over_time(whystop:bad:1m{signal=~"failed|rejected|stream_cut|timed_out|cancelled|repetition|unusable", per="origin"}[6h]) >= 10
        )
      for: 3h
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: calls have ended badly for hours ({{ $labels.signal }})'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopBadEndingsChronic.md
    - alert: WhystopHeadroomLow
      expr: |
        (time() - 5400) * group without (per, window, of) (
          whystop:bad:share{signal="low_headroom", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="headroom_share"}
          and ignoring (window) sum_over_time(whystop:bad:1m{signal="low_headroom", per="origin"}[6h]) >= 10
        )
      for: 15m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: replies are closing in on the token limit'
        description: |-
          {{- $l := $labels -}}
          {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
          {{- $s := printf `%s,signal=%q` $f $l.signal }}
          {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
          {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
          {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
          {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
          {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
          {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
          {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopHeadroomLow.md
    - alert: WhystopOutputCollapse
      expr: |
        (time() - 5400) * group without (per, window, of) (
          whystop:level{of="tokens"} / last_over_time(whystop:past:level{of="tokens"}[1h]) < on (job) group_left () whystop:tuned{name="collapse_ratio"}
          unless on (job, cluster, namespace, environment, team, whystop_workload) whystop:incident:since
        )
      for: 30m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: replies are far shorter than usual'
        description: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,whystop_workload=%q,whystop_origin=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.whystop_workload $l.whystop_origin -}}
          Workload {{ $l.whystop_workload }}{{ with $l.whystop_origin }}, origin {{ . }}{{ end }}
          {{- with printf `whystop:level{%s,of="tokens"}` $s | query }}: {{ first . | value | printf "%.0f" }} tokens in the mean reply
          {{- with printf `last_over_time(whystop:past:level{%s,of="tokens"}[1h])` $s | query }}, usually {{ first . | value | printf "%.0f" }}{{ end }}{{ end }}.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopOutputCollapse.md
    - alert: WhystopStopSequenceShift
      expr: |
        max without (setting, value) (last_over_time(whystop:setting:new{setting="stops"}[50m]) unless last_over_time(whystop:setting:seen{setting="stops"}[8d] offset 1h))
        and count without (setting, value) (last_over_time(whystop:setting:seen{setting="stops"}[8d] offset 1h)) <= 10
      for: 10m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: the stop sequences changed'
        description: Workload {{ $labels.whystop_workload }} sends stops that it had not sent in the week before.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
        settings: |-
          {{- $l := $labels -}}
          {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
          {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
          {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
          {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
          {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
        runbook_url: http://localhost:9090/user/WhystopStopSequenceShift.md
  # Blind spots, where the other alerts cannot see.
  - name: whystop.alerts.pipeline
    interval: 1m
    rules:
    - alert: WhystopTelemetryStopped
      expr: |
        max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110
        unless whystop:processes
        unless (last_over_time(whystop:processes[7d] offset 1d) unless count_over_time(whystop:processes[2h] offset 23h) >= 110)
      for: 20m
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: telemetry has stopped'
        description: It had been reporting steadily, and has sent nothing for 20 minutes. No alert can see it.
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&var-job={{ urlquery $labels.job }}
        runbook_url: http://localhost:9090/user/WhystopTelemetryStopped.md
    - alert: WhystopInternalErrors
      expr: sum_over_time(whystop:internal_errors:1m[30m]) >= on (job) group_left () whystop:tuned{name="internal_errors"}
      for: 5m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: whystop is failing in its own code'
        description: '{{ $value }} faults at stage {{ $labels.whystop_stage }} in 30 minutes. The application is unharmed, but endings may be missing or unknown.'
        dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&var-job={{ urlquery $labels.job }}
        runbook_url: http://localhost:9090/user/WhystopInternalErrors.md
    - alert: WhystopRulesFailing
      expr: |
        max by (rule_group) (increase(prometheus_rule_evaluation_failures_total{rule_group=~".*;whystop[.].*"}[20m])) > 0
        or count(group by (job) (changes(whystop_generations_total{whystop_relayed_for=""}[10m]) > 0 or changes(whystop_generations{whystop_relayed_for=""}[10m]) > 0) unless on (job) last_over_time(whystop:threshold[15m]) > 0)
      for: 25m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: whystop's rules are not working
        description: '{{ with $labels.rule_group }}A rule of {{ . }} fails to evaluate.{{ else }}Services that generate but have no threshold: {{ $value }}.{{ end }} Pages may be missed.'
        dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus
        runbook_url: http://localhost:9090/user/WhystopRulesFailing.md
    - alert: WhystopCollectorDown
      expr: |
        up{job="whystop"} == 0
        or (max_over_time(whystop:collectors[1d]) unless whystop:collectors)
        or count(max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110) > 1
          unless on () (whystop:processes or max_over_time(whystop:collectors[1d]))
      for: 15m
      labels:
        severity: |-
          {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
          {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
          {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
          {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
          {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
      annotations:
        summary: The Collector{{ with $labels.instance }} at {{ . }}{{ end }} is down
        description: Prometheus has not heard from it for 15 minutes. No alert can see the services that send to it.
        dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus
        runbook_url: http://localhost:9090/user/WhystopCollectorDown.md
    - alert: WhystopCollectorBacklog
      expr: max by (job, cluster, namespace, environment, team, instance) (otelcol_exporter_queue_size{job="whystop-collector"} / otelcol_exporter_queue_capacity{job="whystop-collector"}) > 0.5
      for: 10m
      labels:
        severity: ticket
      annotations:
        summary: The Collector at {{ $labels.instance }} cannot deliver
        description: Its queue is {{ $value | printf "%.2f" | humanizePercentage }} full. Once it is full, new spans or logs are refused.
        dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus
        runbook_url: http://localhost:9090/user/WhystopCollectorBacklog.md
