# The groups of ../rules/.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: whystop
  labels:
    app.kubernetes.io/name: whystop
spec:
  groups:
    # Every threshold and address that the rules use.
    # To set a threshold for one service, copy its rule and add the label `job`.
    - name: whystop.tunables
      interval: 1m
      rules:
        # Times the usual odds, for a share to be over the line
        - record: whystop:tunable
          labels:
            name: rise_odds
          expr: '3'
        # Above the usual share, for the same: 0.03 is 3 points
        - record: whystop:tunable
          labels:
            name: rise_points
          expr: '0.03'
        # Standard errors above the usual share
        - record: whystop:tunable
          labels:
            name: rise_z
          expr: '5'
        # Events in the window
        - record: whystop:tunable
          labels:
            name: rise_events
          expr: '10'
        # Events over the line that page at once, though nothing changed
        - record: whystop:tunable
          labels:
            name: burst_events
          expr: '60'
        # Generations, or RPCs, in a week that make a past
        - record: whystop:tunable
          labels:
            name: past_trials
          expr: '200'
        # The line of a workload that has no past
        - record: whystop:tunable
          labels:
            name: new_workload_share
          expr: '0.4'
        # Share of cuts or misfired stops that makes a ticket when it lasts
        - record: whystop:tunable
          labels:
            name: chronic_share
          expr: '0.05'
        # Services that make a fault the model's or the provider's
        - record: whystop:tunable
          labels:
            name: fleet_services
          expr: '3'
        # Part of its usual length under which the mean reply has collapsed
        - record: whystop:tunable
          labels:
            name: collapse_ratio
          expr: '0.33'
        # Part of all replies that must have become short with it
        - record: whystop:tunable
          labels:
            name: collapse_points
          expr: '0.25'
        # Share of replies near the limit that makes a ticket
        - record: whystop:tunable
          labels:
            name: headroom_share
          expr: '0.1'
        # Times the usual share of cancelled RPCs
        - record: whystop:tunable
          labels:
            name: rpc_ratio
          expr: '4'
        # Cancelled RPCs in the window
        - record: whystop:tunable
          labels:
            name: rpc_events
          expr: '30'
        # Faults of whystop's own in 30 minutes
        - record: whystop:tunable
          labels:
            name: internal_errors
          expr: '5'
        # Where notifications link to, as an on-call engineer's browser sees it. No slash at the end.
        - record: whystop:link
          labels:
            to: grafana
            url: http://localhost:3000
          expr: '1'
        - record: whystop:link
          labels:
            to: jaeger
            url: http://localhost:16686
          expr: '1'
        - record: whystop:link
          labels:
            to: runbooks
            url: http://localhost:9090/user
          expr: '1'
    # What each counter gained in the last minute: its total as noted now, less the one noted last.
    # docs/collector.md explains the method. Keep the order, and the interval.
    - name: whystop.counting
      interval: 1m
      rules:
        - record: whystop:process:noted
          expr: |
            group by (job, cluster, namespace, environment, team, instance, service_version) (last_over_time(whystop_active[3m]))
        - record: whystop:process:returned
          expr: |
            whystop:process:noted
            unless last_over_time(whystop:process:noted[12m] offset 1s)
            and on (job, instance) last_over_time(whystop_active[1d] offset 5m)
        - record: whystop:generations:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, gen_ai_provider_name, whystop_finish_reason, gen_ai_request_stream) (
              last_over_time(whystop_generations_total[3m])
            )
        - record: whystop:generations:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence) (
              (
                whystop:generations:noted - (
                  last_over_time(whystop:generations:noted[12m] offset 1s)
                  or last_over_time(whystop:generations:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:generations:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:generations:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, gen_ai_provider_name, whystop_finish_reason, gen_ai_request_stream)
                resets(whystop_generations_total[15m]) > 0
            )
        - record: whystop:findings:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, whystop_finding_name, gen_ai_provider_name) (
              last_over_time(whystop_findings_total[3m])
            )
        - record: whystop:findings:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, whystop_finding_name) (
              (
                whystop:findings:noted - (
                  last_over_time(whystop:findings:noted[12m] offset 1s)
                  or last_over_time(whystop:findings:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:findings:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:findings:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, whystop_finding_name, gen_ai_provider_name)
                resets(whystop_findings_total[15m]) > 0
            )
        - record: whystop:tokens:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, gen_ai_provider_name) (
              last_over_time(whystop_token_generated_sum[3m])
            )
        - record: whystop:tokens:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              (
                whystop:tokens:noted - (
                  last_over_time(whystop:tokens:noted[12m] offset 1s)
                  or last_over_time(whystop:tokens:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:tokens:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:tokens:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, gen_ai_provider_name)
                resets(whystop_token_generated_sum[15m]) > 0
            )
        - record: whystop:replies_up_to:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, le, gen_ai_provider_name) (
              last_over_time(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[3m])
            )
        - record: whystop:replies_up_to:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, le) (
              (
                whystop:replies_up_to:noted - (
                  last_over_time(whystop:replies_up_to:noted[12m] offset 1s)
                  or last_over_time(whystop:replies_up_to:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:replies_up_to:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:replies_up_to:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, le, gen_ai_provider_name)
                resets(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[15m]) > 0
            )
        - record: whystop:tokens_wasted:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, whystop_cause, gen_ai_provider_name) (
              last_over_time(whystop_token_wasted_total[3m])
            )
        - record: whystop:tokens_wasted:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, whystop_cause) (
              (
                whystop:tokens_wasted:noted - (
                  last_over_time(whystop:tokens_wasted:noted[12m] offset 1s)
                  or last_over_time(whystop:tokens_wasted:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:tokens_wasted:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:tokens_wasted:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, whystop_cause, gen_ai_provider_name)
                resets(whystop_token_wasted_total[15m]) > 0
            )
        - record: whystop:internal_errors:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, whystop_stage) (
              last_over_time(whystop_internal_errors_total[3m])
            )
        - record: whystop:internal_errors:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, whystop_stage) (
              (
                whystop:internal_errors:noted - (
                  last_over_time(whystop:internal_errors:noted[12m] offset 1s)
                  or last_over_time(whystop:internal_errors:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:internal_errors:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:internal_errors:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, whystop_stage)
                resets(whystop_internal_errors_total[15m]) > 0
            )
        - record: whystop:settings:seen
          expr: |
            time() * group by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, whystop_token_limit, whystop_request_stops) (whystop_request_settings)
        - record: whystop:processes
          expr: |
            count by (job, cluster, namespace, environment, team) (group by (job, cluster, namespace, environment, team, instance) (whystop_active))
        - record: whystop:collectors
          expr: |
            group by (cluster, namespace, environment, team) (
              up{job="whystop"} or otelcol_process_uptime_seconds_total{job="whystop-collector"}
            )
    # The same, for what the Collector counts from spans.
    - name: whystop.counting.spans
      interval: 1m
      rules:
        - record: whystop:derived_generations:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, gen_ai_provider_name) (
              last_over_time(whystop_derived_generations_total[3m])
            )
        - record: whystop:generations:1m
          labels:
            derived: 'true'
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence) (
              (
                whystop:derived_generations:noted - (
                  last_over_time(whystop:derived_generations:noted[12m] offset 1s)
                  or last_over_time(whystop:derived_generations:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:derived_generations:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:derived_generations:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, gen_ai_request_model, whystop_workload, whystop_origin, service_version, server_address, whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence, gen_ai_provider_name)
                resets(whystop_derived_generations_total[15m]) > 0
            )
            unless on (job, cluster, namespace, environment, team) last_over_time(whystop_active[15m])
        - record: whystop:rpcs:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, service_version) (
              last_over_time(whystop_rpc_calls_total[3m])
            )
        - record: whystop:rpcs:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, span_kind, whystop_rpc_peer) (
              (
                whystop:rpcs:noted - (
                  last_over_time(whystop:rpcs:noted[12m] offset 1s)
                  or last_over_time(whystop:rpcs:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:rpcs:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:rpcs:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, service_version)
                resets(whystop_rpc_calls_total[15m]) > 0
            )
        - record: whystop:rpc_cancellations:noted
          expr: |
            max by (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, whystop_cancellation_source, service_version) (
              last_over_time(whystop_rpc_cancellations_total[3m])
            )
        - record: whystop:rpc_cancellations:1m
          expr: |
            sum by (job, cluster, namespace, environment, team, span_kind, whystop_rpc_peer, whystop_cancellation_source) (
              (
                whystop:rpc_cancellations:noted - (
                  last_over_time(whystop:rpc_cancellations:noted[12m] offset 1s)
                  or last_over_time(whystop:rpc_cancellations:noted{whystop_stream!=""}[1d] offset 1s)
                )
                or whystop:rpc_cancellations:noted unless on (job, cluster, namespace, environment, team, instance) whystop:process:returned
              ) >= 0
              or whystop:rpc_cancellations:noted and on (job, cluster, namespace, environment, team, instance, whystop_stream, span_kind, whystop_rpc_peer, whystop_cancellation_source, service_version)
                resets(whystop_rpc_cancellations_total[15m]) > 0
            )
    # Each service's thresholds: its own where tunables.yaml gives one, else the common one.
    - name: whystop.thresholds
      interval: 1m
      rules:
        - record: whystop:services
          expr: group by (job) (whystop:trials:1m or whystop:processes or last_over_time(whystop:past:services[1h]))
        - record: whystop:threshold
          labels:
            name: rise_odds
          expr: max by (job) (whystop:tunable{name="rise_odds", job!=""}) or whystop:services * scalar(whystop:tunable{name="rise_odds", job=""})
        - record: whystop:threshold
          labels:
            name: rise_points
          expr: max by (job) (whystop:tunable{name="rise_points", job!=""}) or whystop:services * scalar(whystop:tunable{name="rise_points", job=""})
        - record: whystop:threshold
          labels:
            name: rise_z
          expr: max by (job) (whystop:tunable{name="rise_z", job!=""}) or whystop:services * scalar(whystop:tunable{name="rise_z", job=""})
        - record: whystop:threshold
          labels:
            name: rise_events
          expr: max by (job) (whystop:tunable{name="rise_events", job!=""}) or whystop:services * scalar(whystop:tunable{name="rise_events", job=""})
        - record: whystop:threshold
          labels:
            name: burst_events
          expr: max by (job) (whystop:tunable{name="burst_events", job!=""}) or whystop:services * scalar(whystop:tunable{name="burst_events", job=""})
        - record: whystop:threshold
          labels:
            name: past_trials
          expr: max by (job) (whystop:tunable{name="past_trials", job!=""}) or whystop:services * scalar(whystop:tunable{name="past_trials", job=""})
        - record: whystop:threshold
          labels:
            name: new_workload_share
          expr: max by (job) (whystop:tunable{name="new_workload_share", job!=""}) or whystop:services * scalar(whystop:tunable{name="new_workload_share", job=""})
        - record: whystop:threshold
          labels:
            name: chronic_share
          expr: max by (job) (whystop:tunable{name="chronic_share", job!=""}) or whystop:services * scalar(whystop:tunable{name="chronic_share", job=""})
        - record: whystop:threshold
          labels:
            name: collapse_ratio
          expr: max by (job) (whystop:tunable{name="collapse_ratio", job!=""}) or whystop:services * scalar(whystop:tunable{name="collapse_ratio", job=""})
        - record: whystop:threshold
          labels:
            name: collapse_points
          expr: max by (job) (whystop:tunable{name="collapse_points", job!=""}) or whystop:services * scalar(whystop:tunable{name="collapse_points", job=""})
        - record: whystop:threshold
          labels:
            name: headroom_share
          expr: max by (job) (whystop:tunable{name="headroom_share", job!=""}) or whystop:services * scalar(whystop:tunable{name="headroom_share", job=""})
        - record: whystop:threshold
          labels:
            name: rpc_ratio
          expr: max by (job) (whystop:tunable{name="rpc_ratio", job!=""}) or whystop:services * scalar(whystop:tunable{name="rpc_ratio", job=""})
        - record: whystop:threshold
          labels:
            name: rpc_events
          expr: max by (job) (whystop:tunable{name="rpc_events", job!=""}) or whystop:services * scalar(whystop:tunable{name="rpc_events", job=""})
        - record: whystop:threshold
          labels:
            name: internal_errors
          expr: max by (job) (whystop:tunable{name="internal_errors", job!=""}) or whystop:services * scalar(whystop:tunable{name="internal_errors", job=""})
    # Trials, events, and the events over the line. The interval must stay at one minute.
    - name: whystop.signals.workloads
      interval: 1m
      rules:
        - record: whystop:trials:1m
          labels:
            of: generations
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: generations
            signal: truncated
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_outcome="truncated"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_outcome="truncated", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: generations
            signal: stop_anomaly
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, kind) (
              label_replace(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak"}, "kind", "$1", "whystop_finding_name", "(.*)")
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, kind, whystop_origin) (
              label_replace(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak", whystop_workload="default", whystop_origin!=""}, "kind", "$1", "whystop_finding_name", "(.*)")
            )
        - record: whystop:events:1m
          labels:
            of: generations
            signal: repetition
          expr: |
            (sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:findings:1m{whystop_finding_name=~"repetition_loop"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:findings:1m{whystop_finding_name=~"repetition_loop", whystop_workload="default", whystop_origin!=""}
            ))
            > (sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_cause="repetition"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_cause="repetition", whystop_workload="default", whystop_origin!=""}
            ))
            or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_cause="repetition"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_cause="repetition", whystop_workload="default", whystop_origin!=""}
            )
            or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:findings:1m{whystop_finding_name=~"repetition_loop"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:findings:1m{whystop_finding_name=~"repetition_loop", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: generations
            signal: stream_cut
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_cause="stream_cut"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_cause="stream_cut", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: generations
            signal: cancelled
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, kind) (
              label_replace(whystop:generations:1m{whystop_outcome="cancelled", whystop_cancellation_source!="shutdown"}, "kind", "$1", "whystop_cancellation_source", "(.*)")
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, kind, whystop_origin) (
              label_replace(whystop:generations:1m{whystop_outcome="cancelled", whystop_cancellation_source!="shutdown", whystop_workload="default", whystop_origin!=""}, "kind", "$1", "whystop_cancellation_source", "(.*)")
            )
        - record: whystop:events:1m
          labels:
            of: generations
            signal: low_headroom
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:findings:1m{whystop_finding_name=~"low_headroom"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:findings:1m{whystop_finding_name=~"low_headroom", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: generations
            signal: unknown
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_outcome="unknown"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_outcome="unknown", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:trials:1m
          labels:
            of: completions
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_outcome="complete", whystop_cause!="end_or_stop"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_outcome="complete", whystop_cause!="end_or_stop", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: completions
            signal: stopped
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_cause="stop_sequence"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_cause="stop_sequence", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: completions
            signal: not_stopped
          expr: |
            whystop:trials:1m{of="completions"} - ignoring (of) (sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:generations:1m{whystop_cause="stop_sequence"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:generations:1m{whystop_cause="stop_sequence", whystop_workload="default", whystop_origin!=""}
            ))
            or ignoring (of) whystop:trials:1m{of="completions"}
        - record: whystop:trials:1m
          labels:
            of: replies
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:replies_up_to:1m{le="+Inf"}
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:replies_up_to:1m{le="+Inf", whystop_workload="default", whystop_origin!=""}
            )
        - record: whystop:events:1m
          labels:
            of: replies
            signal: short
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, kind) (
              label_replace(whystop:replies_up_to:1m{le!="+Inf"}, "kind", "$1", "le", "(.*)")
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, kind, whystop_origin) (
              label_replace(whystop:replies_up_to:1m{le!="+Inf", whystop_workload="default", whystop_origin!=""}, "kind", "$1", "le", "(.*)")
            )
        - record: whystop:events:1m
          labels:
            of: replies
            signal: tokens
          expr: |
            sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (
              whystop:tokens:1m
            ) or sum by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin) (
              whystop:tokens:1m{whystop_workload="default", whystop_origin!=""}
            )
        # The share above which events count against a subject.
        - record: whystop:line
          expr: |
            last_over_time(whystop:past:line{of=~"generations|completions|replies"}[1h])
            or (0 * last_over_time(whystop:events:1m{signal=~"truncated|stop_anomaly|stopped|not_stopped|repetition|stream_cut|cancelled|short|low_headroom|unknown"}[30m]) unless ignoring (signal, kind) last_over_time(whystop:past:ready{of=~"generations|completions|replies"}[1h]))
              + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (last_over_time(whystop:past:line{of=~"generations|completions|replies"}[1h]))
            or 0 * last_over_time(whystop:events:1m{signal=~"truncated|stop_anomaly|stopped|not_stopped|repetition|stream_cut|cancelled|short|low_headroom|unknown"}[30m]) + on (job) group_left () whystop:threshold{name="rise_points"}
              and ignoring (signal, kind, gen_ai_request_model) last_over_time(whystop:past:ready{of=~"generations|completions|replies"}[1h])
            or 0 * last_over_time(whystop:events:1m{signal=~"truncated|stop_anomaly|repetition|stream_cut"}[30m]) + on (job) group_left () whystop:threshold{name="new_workload_share"}
        # What happened at this time yesterday or last week may happen again, at about its size.
        - record: whystop:allowed:1m
          labels:
            reason: recurring
          expr: |
            (
              1.5 * last_over_time(whystop:recurring:events{of=~"generations|completions|replies"}[20m]) > last_over_time(whystop:recurring:line{of=~"generations|completions|replies"}[20m]) * ignoring (signal, kind) group_left () whystop:trials:1m{of=~"generations|completions|replies"}
                and last_over_time(whystop:recurring:share{of=~"generations|completions|replies"}[20m]) > whystop:line{of=~"generations|completions|replies"}
              or last_over_time(whystop:recurring:line{of=~"generations|completions|replies"}[20m]) * ignoring (signal, kind) group_left () whystop:trials:1m{of=~"generations|completions|replies"} < 5 * last_over_time(whystop:recurring:events{of=~"generations|completions|replies"}[20m])
              or 5 * last_over_time(whystop:recurring:events{of=~"generations|completions|replies"}[20m])
            ) > whystop:line{of=~"generations|completions|replies"} * ignoring (signal, kind) group_left () whystop:trials:1m{of=~"generations|completions|replies"}
        # The same for a new model, until the quarter-hourly rules have seen it.
        - record: whystop:allowed:1m
          labels:
            reason: renamed
          expr: |
            (
              (0 * whystop:line{of=~"generations|completions|replies"} unless ignoring (signal, kind) last_over_time(whystop:trials:15m{of=~"generations|completions|replies"}[1h] offset 15m))
              + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (last_over_time(whystop:recurring:line{of=~"generations|completions|replies"}[20m]))
              > whystop:line{of=~"generations|completions|replies"}
            ) * ignoring (signal, kind) group_left () whystop:trials:1m{of=~"generations|completions|replies"}
        # While traffic is low, events count only beyond the floor, however high their share.
        - record: whystop:allowed:1m
          labels:
            reason: floor
          expr: |
            (
              last_over_time(whystop:floor{of=~"generations|completions|replies"}[20m]) / ignoring (signal, kind, window) group_left ()
                (whystop:trials{of=~"generations|completions|replies", window="20m"} / 20)
              > whystop:line{of=~"generations|completions|replies"}
            ) * ignoring (signal, kind) group_left () whystop:trials:1m{of=~"generations|completions|replies"}
        # Events over the line. In an ordinary minute this is negative.
        - record: whystop:excess:1m
          expr: |
            (whystop:events:1m{of=~"generations|completions|replies"} or 0 * whystop:line{of=~"generations|completions|replies"})
            - (max without (reason) (whystop:allowed:1m{of=~"generations|completions|replies"}) or whystop:line{of=~"generations|completions|replies"} * ignoring (signal, kind) group_left () whystop:trials:1m{of=~"generations|completions|replies"})
    # Trials, events, and the events over the line. The interval must stay at one minute.
    - name: whystop.signals.edges
      interval: 1m
      rules:
        - record: whystop:trials:1m
          labels:
            of: rpcs
          expr: |
            sum by (job, cluster, namespace, environment, team, span_kind, whystop_rpc_peer) (
              whystop:rpcs:1m
            )
        - record: whystop:events:1m
          labels:
            of: rpcs
            signal: rpc_cancelled
          expr: |
            sum by (job, cluster, namespace, environment, team, span_kind, whystop_rpc_peer) (
              whystop:rpc_cancellations:1m
            )
        # The share above which events count against a subject.
        - record: whystop:line
          labels:
            of: rpcs
          expr: |
            last_over_time(whystop:past:line{of="rpcs"}[1h])
            or (0 * last_over_time(whystop:events:1m{signal="rpc_cancelled"}[30m]) unless ignoring (signal, kind) last_over_time(whystop:past:ready{of="rpcs"}[1h]))
              + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (last_over_time(whystop:past:line{of="rpcs"}[1h]))
            or 0 * last_over_time(whystop:events:1m{signal="rpc_cancelled"}[30m]) + on (job) group_left () whystop:threshold{name="rise_points"}
              and ignoring (signal, kind, gen_ai_request_model) last_over_time(whystop:past:ready{of="rpcs"}[1h])
        # What happened at this time yesterday or last week may happen again, at about its size.
        - record: whystop:allowed:1m
          labels:
            reason: recurring
            of: rpcs
          expr: |
            (
              1.5 * last_over_time(whystop:recurring:events{of="rpcs"}[20m]) > last_over_time(whystop:recurring:line{of="rpcs"}[20m]) * ignoring (signal, kind) group_left () whystop:trials:1m{of="rpcs"}
                and last_over_time(whystop:recurring:share{of="rpcs"}[20m]) > whystop:line{of="rpcs"}
              or last_over_time(whystop:recurring:line{of="rpcs"}[20m]) * ignoring (signal, kind) group_left () whystop:trials:1m{of="rpcs"} < 5 * last_over_time(whystop:recurring:events{of="rpcs"}[20m])
              or 5 * last_over_time(whystop:recurring:events{of="rpcs"}[20m])
            ) > whystop:line{of="rpcs"} * ignoring (signal, kind) group_left () whystop:trials:1m{of="rpcs"}
        # The same for a new model, until the quarter-hourly rules have seen it.
        - record: whystop:allowed:1m
          labels:
            reason: renamed
            of: rpcs
          expr: |
            (
              (0 * whystop:line{of="rpcs"} unless ignoring (signal, kind) last_over_time(whystop:trials:15m{of="rpcs"}[1h] offset 15m))
              + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (last_over_time(whystop:recurring:line{of="rpcs"}[20m]))
              > whystop:line{of="rpcs"}
            ) * ignoring (signal, kind) group_left () whystop:trials:1m{of="rpcs"}
        # While traffic is low, events count only beyond the floor, however high their share.
        - record: whystop:allowed:1m
          labels:
            reason: floor
            of: rpcs
          expr: |
            (
              last_over_time(whystop:floor{of="rpcs"}[20m]) / ignoring (signal, kind, window) group_left ()
                (whystop:trials{of="rpcs", window="20m"} / 20)
              > whystop:line{of="rpcs"}
            ) * ignoring (signal, kind) group_left () whystop:trials:1m{of="rpcs"}
        # Events over the line. In an ordinary minute this is negative.
        - record: whystop:excess:1m
          labels:
            of: rpcs
          expr: |
            (whystop:events:1m{of="rpcs"} or 0 * whystop:line{of="rpcs"})
            - (max without (reason) (whystop:allowed:1m{of="rpcs"}) or whystop:line{of="rpcs"} * ignoring (signal, kind) group_left () whystop:trials:1m{of="rpcs"})
    # Trials, events, and the events over the line. The interval must stay at one minute.
    - name: whystop.signals.servers
      interval: 1m
      rules:
        - record: whystop:trials:1m
          labels:
            of: server_calls
          expr: |
            sum by (job, cluster, namespace, environment, team, server_address) (
              whystop:generations:1m{server_address!~"|other"}
            )
        - record: whystop:events:1m
          labels:
            of: server_calls
            signal: server_fault
          expr: |
            sum by (job, cluster, namespace, environment, team, server_address) (
              whystop:generations:1m{whystop_cause=~"stream_cut|error"} or whystop:generations:1m{whystop_cancellation_source=~"client_timeout|deadline|server"}
            )
        # The share above which events count against a subject.
        - record: whystop:line
          labels:
            of: server_calls
          expr: |
            last_over_time(whystop:past:line{of="server_calls"}[1h])
            or (0 * last_over_time(whystop:events:1m{signal="server_fault"}[30m]) unless ignoring (signal, kind) last_over_time(whystop:past:ready{of="server_calls"}[1h]))
              + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (last_over_time(whystop:past:line{of="server_calls"}[1h]))
            or 0 * last_over_time(whystop:events:1m{signal="server_fault"}[30m]) + on (job) group_left () whystop:threshold{name="rise_points"}
              and ignoring (signal, kind, gen_ai_request_model) last_over_time(whystop:past:ready{of="server_calls"}[1h])
        # What happened at this time yesterday or last week may happen again, at about its size.
        - record: whystop:allowed:1m
          labels:
            reason: recurring
            of: server_calls
          expr: |
            (
              1.5 * last_over_time(whystop:recurring:events{of="server_calls"}[20m]) > last_over_time(whystop:recurring:line{of="server_calls"}[20m]) * ignoring (signal, kind) group_left () whystop:trials:1m{of="server_calls"}
                and last_over_time(whystop:recurring:share{of="server_calls"}[20m]) > whystop:line{of="server_calls"}
              or last_over_time(whystop:recurring:line{of="server_calls"}[20m]) * ignoring (signal, kind) group_left () whystop:trials:1m{of="server_calls"} < 5 * last_over_time(whystop:recurring:events{of="server_calls"}[20m])
              or 5 * last_over_time(whystop:recurring:events{of="server_calls"}[20m])
            ) > whystop:line{of="server_calls"} * ignoring (signal, kind) group_left () whystop:trials:1m{of="server_calls"}
        # The same for a new model, until the quarter-hourly rules have seen it.
        - record: whystop:allowed:1m
          labels:
            reason: renamed
            of: server_calls
          expr: |
            (
              (0 * whystop:line{of="server_calls"} unless ignoring (signal, kind) last_over_time(whystop:trials:15m{of="server_calls"}[1h] offset 15m))
              + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (last_over_time(whystop:recurring:line{of="server_calls"}[20m]))
              > whystop:line{of="server_calls"}
            ) * ignoring (signal, kind) group_left () whystop:trials:1m{of="server_calls"}
        # While traffic is low, events count only beyond the floor, however high their share.
        - record: whystop:allowed:1m
          labels:
            reason: floor
            of: server_calls
          expr: |
            (
              last_over_time(whystop:floor{of="server_calls"}[20m]) / ignoring (signal, kind, window) group_left ()
                (whystop:trials{of="server_calls", window="20m"} / 20)
              > whystop:line{of="server_calls"}
            ) * ignoring (signal, kind) group_left () whystop:trials:1m{of="server_calls"}
        # Events over the line. In an ordinary minute this is negative.
        - record: whystop:excess:1m
          labels:
            of: server_calls
          expr: |
            (whystop:events:1m{of="server_calls"} or 0 * whystop:line{of="server_calls"})
            - (max without (reason) (whystop:allowed:1m{of="server_calls"}) or whystop:line{of="server_calls"} * ignoring (signal, kind) group_left () whystop:trials:1m{of="server_calls"})
    # The limits, stops, models and versions in use.
    - name: whystop.changes
      interval: 1m
      rules:
        - record: whystop:setting:seen
          labels:
            setting: limit
          expr: |
            time() * group by (job, cluster, namespace, environment, team, whystop_workload, value) (
              label_replace(whystop:settings:seen{whystop_token_limit!~"|other"}, "value", "$1", "whystop_token_limit", "(.*)")
            )
        - record: whystop:setting:seen
          labels:
            setting: stops
          expr: |
            time() * group by (job, cluster, namespace, environment, team, whystop_workload, value) (
              label_replace(whystop:settings:seen{whystop_request_stops!~"|other"}, "value", "$1", "whystop_request_stops", "(.*)")
            )
        - record: whystop:setting:seen
          labels:
            setting: model
          expr: |
            time() * group by (job, cluster, namespace, environment, team, whystop_workload, value) (
              label_replace(whystop:generations:1m{gen_ai_request_model!~"|other"}, "value", "$1", "gen_ai_request_model", "(.*)")
            )
        - record: whystop:setting:seen
          labels:
            setting: version
          expr: |
            time() * group by (job, cluster, namespace, environment, team, whystop_workload, value) (
              label_replace(whystop:generations:1m{service_version!~"|other"}, "value", "$1", "service_version", "(.*)")
            )
        # When each was first seen, if that is in the last four hours, and not in the workload's first.
        - record: whystop:setting:new
          expr: |
            (last_over_time(whystop:setting:first_seen[1h]) or min_over_time(whystop:setting:seen[1h]))
            > time() - 4 * 3600
            > on (job, cluster, namespace, environment, team, whystop_workload) group_left () min by (job, cluster, namespace, environment, team, whystop_workload) (last_over_time(whystop:setting:first_seen[1h])) + 3600
    # Eight days, so that a weekly job's settings are not new.
    - name: whystop.changes.memory
      interval: 15m
      rules:
        - record: whystop:setting:seen:15m
          expr: min_over_time(whystop:setting:seen[15m])
        - record: whystop:setting:first_seen
          expr: min_over_time(whystop:setting:seen:15m[8d])
    # From events over the line to incidents. docs/alerts.md explains the method.
    - name: whystop.detection
      interval: 1m
      rules:
        - record: whystop:usual:share
          expr: |
            last_over_time(whystop:past:share[1h])
            or (0 * last_over_time(whystop:events:1m[30m]) unless ignoring (signal, kind) last_over_time(whystop:past:ready[1h]))
              + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (last_over_time(whystop:past:share[1h]))
            or 0 * last_over_time(whystop:events:1m[30m])
              and ignoring (signal, kind, gen_ai_request_model) last_over_time(whystop:past:ready[1h])
        - record: whystop:trials
          expr: |
            label_replace(sum_over_time(whystop:trials:1m[5m]) > 0, "window", "5m", "", "")
            or label_replace(sum_over_time(whystop:trials:1m[20m]) > 0, "window", "20m", "", "")
            or label_replace(sum_over_time(whystop:trials:1m[40m]) > 0, "window", "40m", "", "")
            or label_replace(sum_over_time(whystop:trials:1m[2h]) > 0, "window", "2h", "", "")
        - record: whystop:share
          labels:
            window: 5m
          expr: sum_over_time(whystop:events:1m[5m]) / ignoring (signal, kind, window) group_left () whystop:trials{window="5m"}
        - record: whystop:share
          labels:
            window: 20m
          expr: sum_over_time(whystop:events:1m[20m]) / ignoring (signal, kind, window) group_left () whystop:trials{window="20m"}
        - record: whystop:share
          labels:
            window: 40m
          expr: sum_over_time(whystop:events:1m[40m]) / ignoring (signal, kind, window) group_left () whystop:trials{window="40m"}
        - record: whystop:share
          labels:
            window: 2h
          expr: sum_over_time(whystop:events:1m[2h]) / ignoring (signal, kind, window) group_left () whystop:trials{window="2h"}
        - record: whystop:excess
          labels:
            window: 5m
          expr: sum_over_time(whystop:excess:1m[5m]) > 0
        - record: whystop:excess
          labels:
            window: 20m
          expr: sum_over_time(whystop:excess:1m[20m]) > 0
        - record: whystop:excess
          labels:
            window: 40m
          expr: sum_over_time(whystop:excess:1m[40m]) > 0
        - record: whystop:excess
          labels:
            window: 2h
          expr: sum_over_time(whystop:excess:1m[2h]) > 0
        # A third of the way from the usual share to the line. An incident stands while any window is here.
        - record: whystop:share:high
          expr: whystop:share >= ignoring (window) group_left () ((2 * whystop:usual:share + whystop:line) / 3 or 0.75 * whystop:line)
        # Standard errors above the usual share, on the arcsine scale, which holds at zero.
        - record: whystop:share:z
          expr: |
            2 * (
              asin(sqrt(clamp_max(whystop:share:high and whystop:excess, 1)))
              - ignoring (window) group_left () asin(sqrt(whystop:usual:share))
            ) * ignoring (signal, kind) group_left () sqrt(whystop:trials)
        # Over the line by more than chance, with enough events, and more of them than before,
        # and not only because the mix of origins changed.
        # A workload with no past is judged on all its traffic, once that is 50 minutes old,
        # unless the fault is far larger than a smoke test.
        - record: whystop:share:significant
          expr: |
            whystop:share:high and (
              whystop:share:z > on (job) group_left () whystop:threshold{name="rise_z"}
              or (
                whystop:excess{window="2h"} and ignoring (signal, kind) (
                  whystop:trials{window="2h"} > ignoring (window) group_left () 1.25 * whystop:trials{window="40m"}
                )
                or whystop:excess{window="5m"} >= on (job) group_left () whystop:threshold{name="burst_events"} * 10
                  and whystop:share:high > ignoring (window) group_left () (1 + whystop:line) / 2
              ) unless ignoring (window) whystop:usual:share
            )
            unless whystop:share:high * ignoring (signal, kind) group_left () whystop:trials < on (job) group_left () whystop:threshold{name="rise_events"} - 0.5
            unless whystop:share:high * ignoring (signal, kind) group_left () whystop:trials / on (window) group_left () whystop:window:minutes
              < ignoring (window) group_left () last_over_time(whystop:floor[20m])
            unless (
              whystop:share:high{whystop_origin=""} and ignoring (signal, kind, whystop_origin) (
                whystop:trials{whystop_origin!=""} and ignoring (window, gen_ai_request_model) last_over_time(whystop:past:ready{whystop_origin!=""}[1h])
              )
              unless sum without (whystop_origin) (whystop:excess{whystop_origin!=""}) >= on (job) group_left () whystop:threshold{name="rise_events"} / 2
            )
            unless (whystop:share:high{signal="short"} and ignoring (signal, kind) whystop:share{signal="tokens"}
              >= ignoring (window) group_left () whystop:usual:share{signal="tokens"} * on (job) group_left () whystop:threshold{name="collapse_ratio"})
            unless whystop:share:high{signal="rpc_cancelled"} * ignoring (signal, kind) group_left () whystop:trials{of="rpcs"} < on (job) group_left () whystop:threshold{name="rpc_events"} - 0.5
        # A rise is large, or it lasts, or it follows a change.
        # The first two must hold without their window's worst stretch, which leaves out one user's retries.
        # Two hours could hold two users' retries, so most of that window must be over the line.
        - record: whystop:share:rising
          expr: |
            whystop:share:significant and (
              (
                whystop:excess{window="5m"} - ignoring (window) group_left () max_over_time(whystop:excess:1m[5m])
                  and (whystop:excess{signal=~"truncated|stop_anomaly|repetition|stream_cut|short|low_headroom|unknown|server_fault"} or whystop:share{signal="stopped", window="5m"} - ignoring (window) group_left () whystop:usual:share > 0.4 or whystop:share{signal="not_stopped", window="5m"} - ignoring (window) group_left () whystop:usual:share > 0.4)
                or whystop:excess{window="20m"} - ignoring (window) group_left () max_over_time(whystop:excess{window="5m"}[16m])
              ) >= on (job) group_left () whystop:threshold{name="burst_events"}
              or (
                whystop:excess{window="40m"} - ignoring (window) group_left () max_over_time(whystop:excess{window="20m"}[21m])
                or whystop:excess{window="2h"} - ignoring (window) group_left () max_over_time(whystop:excess{window="20m"}[101m])
                  unless ignoring (window) (
                    count_over_time(whystop:excess{window="20m"}[2h]) < 75
                    and ignoring (window) whystop:usual:share
                  )
              ) >= on (job) group_left () whystop:threshold{name="rise_events"} / 2
                and ignoring (window) whystop:excess{window="20m"}
              or (
                whystop:excess{signal=~"truncated|stop_anomaly|stopped|not_stopped|repetition|short", window!="2h"} >= on (job) group_left () whystop:threshold{name="rise_events"} / 2
                  and on (job, cluster, namespace, environment, team, whystop_workload) whystop:setting:new{setting!="version"} > time() - 30 * 60
                or whystop:excess{signal=~"truncated|stop_anomaly|stopped|not_stopped|repetition|short", window!="2h"} >= on (job) group_left () whystop:threshold{name="burst_events"} * 2 / 3
                  and on (job, cluster, namespace, environment, team, whystop_workload) whystop:setting:new{setting="version"} > time() - 30 * 60
              ) and ignoring (window) whystop:excess{window="5m"}
            )
        # Twice the traffic of some hours ago, with a quarter or more of its events: a batch hides the fault.
        - record: whystop:share:diluted
          expr: |
            whystop:share:high{window="2h"} offset 3h * ignoring (signal, kind) group_left () whystop:trials{window="2h"} offset 3h / 6 / 4
              < ignoring (window) sum_over_time(whystop:events:1m[20m])
            and ignoring (signal, kind, window)
              whystop:trials{window="20m"} > ignoring (window) 2 * whystop:trials{window="2h"} offset 3h / 6
        # An incident that was far over the line need not wait for the longest window to forget it,
        # if there are enough calls since, on its model or in its place, to have shown it.
        - record: whystop:share:recovered
          expr: |
            (
              max_over_time(whystop:share:high{window="20m"}[2h]) * ignoring (signal, kind, window) group_left () whystop:trials{window="20m"} >= 30
              or (
                max_over_time(whystop:share:high{window="20m"}[2h]) * ignoring (signal, kind, window) group_left () whystop:trials{window="40m"}
                or max_over_time(whystop:share:high{window="20m"}[2h]) * ignoring (signal, kind, window, gen_ai_request_model) group_left ()
                  sum without (gen_ai_request_model) (whystop:trials{window="40m"})
              ) >= 30 unless ignoring (window) whystop:share:high{window="40m"}
            )
            and ignoring (window) max_over_time(whystop:share:high{window="20m"}[2h]) > ignoring (window) 2 * whystop:line / (1 + whystop:line)
            unless ignoring (window) (whystop:share:high{window=~"5m|20m"} or whystop:share:diluted)
        - record: whystop:rise:since
          expr: |
            min without (window) (
              min_over_time(timestamp(whystop:excess{window="5m"})[10m:1m]) - 60
                and ignoring (window) whystop:share:rising{window="5m"}
              or min_over_time(timestamp(whystop:excess{window="5m"})[25m:1m]) - 60
                and ignoring (window) whystop:share:rising{window="20m"}
              or min_over_time(timestamp(whystop:excess{window="5m"})[45m:1m]) - 60
                and ignoring (window) whystop:share:rising{window="40m"}
              or min_over_time(timestamp(whystop:excess{window="5m"})[125m:1m]) - 60
                and ignoring (window) whystop:share:rising{window="2h"}
            )
            or time() * group without (window) (whystop:share:rising)
        # This reads its own last value. The longest window cannot reopen the incident that it still holds.
        - record: whystop:incident:since
          expr: |
            (
              whystop:incident:since and ignoring (window) (whystop:share:high or whystop:share:diluted)
              or whystop:rise:since unless (
                last_over_time(whystop:incident:since[2h])
                unless ignoring (window) whystop:share:rising{window!="2h"}
              )
            )
            unless ignoring (window) whystop:share:recovered
        # The verdict. Its value is the share in the shortest window that shows the rise.
        - record: whystop:share:risen
          expr: |
            (
              whystop:share:significant{window="5m"}
              or ignoring (window) whystop:share:significant{window="20m"}
              or ignoring (window) whystop:share:significant{window="40m"}
              or ignoring (window) whystop:share:significant{window="2h"}
              or ignoring (window) whystop:share:high{window="2h"}
              or ignoring (window) whystop:share:high{window="40m"}
              or ignoring (window) whystop:share:high{window="20m"}
              or ignoring (window) whystop:share:high{window="5m"}
              or ignoring (window) whystop:share{window="20m"} and ignoring (window) whystop:share:diluted
            ) and ignoring (window) whystop:incident:since
    # What changes slowly.
    - name: whystop.levels
      interval: 1m
      rules:
        - record: whystop:window:minutes
          labels:
            window: 5m
          expr: '5'
        - record: whystop:window:minutes
          labels:
            window: 20m
          expr: '20'
        - record: whystop:window:minutes
          labels:
            window: 40m
          expr: '40'
        - record: whystop:window:minutes
          labels:
            window: 2h
          expr: '120'
        # For dashboards: the truncated share above which a page can come.
        - record: whystop:line:firing
          expr: last_over_time(whystop:recurring:line{signal="truncated"}[20m]) or whystop:line{signal="truncated"}
        # Too high, whatever is usual.
        - record: whystop:share:lasting
          labels:
            signal: truncated
          expr: |
            whystop:share{signal="truncated", window="2h"} >= on (job) group_left () whystop:threshold{name="chronic_share"}
            and whystop:share{signal="truncated", window="2h"} * ignoring (signal, kind) group_left () whystop:trials{of="generations", window="2h"}
              > on (job) group_left () whystop:threshold{name="rise_events"} - 0.5
            unless ignoring (window) whystop:share{signal="truncated", window="40m"} < on (job) group_left () whystop:threshold{name="chronic_share"} / 2
        # Too high, whatever is usual.
        - record: whystop:share:lasting
          labels:
            signal: stop_anomaly
          expr: |
            whystop:share{signal="stop_anomaly", window="2h"} >= on (job) group_left () whystop:threshold{name="chronic_share"}
            and whystop:share{signal="stop_anomaly", window="2h"} * ignoring (signal, kind) group_left () whystop:trials{of="generations", window="2h"}
              > on (job) group_left () whystop:threshold{name="rise_events"} - 0.5
            unless ignoring (window) whystop:share{signal="stop_anomaly", window="40m"} < on (job) group_left () whystop:threshold{name="chronic_share"} / 2
        # Too high, whatever is usual.
        - record: whystop:share:lasting
          labels:
            signal: low_headroom
          expr: |
            whystop:share{signal="low_headroom", window="2h"} >= on (job) group_left () whystop:threshold{name="headroom_share"}
            and whystop:share{signal="low_headroom", window="2h"} * ignoring (signal, kind) group_left () whystop:trials{of="generations", window="2h"}
              > on (job) group_left () whystop:threshold{name="rise_events"} - 0.5
            unless ignoring (window) whystop:share{signal="low_headroom", window="40m"} < on (job) group_left () whystop:threshold{name="headroom_share"} / 2
    # The last quarter of an hour, kept for the baseline.
    - name: whystop.blocks
      interval: 15m
      rules:
        # A short past may be what is wrong, so it keeps an incident out for only twice its own length.
        - record: whystop:incident:held_out
          expr: |
            last_over_time(whystop:incident:since[15m]) > time() - 48 * 3600
            unless (
              time() - last_over_time(whystop:incident:since[15m]) > ignoring (signal, kind, gen_ai_request_model) group_left ()
                2 * 900 * max without (gen_ai_request_model) (last_over_time(whystop:past:blocks[20m]))
              and whystop:usual:share
            )
        - record: whystop:trials:15m
          expr: sum_over_time(whystop:trials:1m[15m]) > 0
        - record: whystop:events:15m
          expr: |
            (sum_over_time(whystop:events:1m[15m]) or 0 * whystop:usual:share)
            and ignoring (signal, kind) whystop:trials:15m
        # Less one standard error, so that chance among few calls is not learned as the workload's habit.
        - record: whystop:share:15m
          expr: |
            (whystop:events:15m{signal!~"tokens"} - sqrt(whystop:events:15m{signal!~"tokens"} * clamp_min(1 - whystop:events:15m{signal!~"tokens"} / ignoring (signal, kind) group_left () whystop:trials:15m, 0)))
            / ignoring (signal, kind) group_left () (whystop:trials:15m + 1)
        # A subject's first half hour is often a smoke test, and is not learned.
        # An incident has symptoms in other signals too, so nothing of its subject is learned meanwhile.
        - record: whystop:calm:trials
          expr: |
            whystop:trials:15m and last_over_time(whystop:trials:15m[8d] offset 30m)
            unless ignoring (of, signal, kind) whystop:incident:held_out
        - record: whystop:calm:events
          expr: whystop:events:15m and ignoring (signal, kind) whystop:calm:trials
        # A batch's share is not the workload's own variation. It takes a day of past to tell them apart.
        - record: whystop:calm:share
          expr: |
            whystop:share:15m and ignoring (signal, kind) whystop:calm:trials
            unless (
              whystop:share:15m > whystop:line unless last_over_time(whystop:incident:since[15m])
              and ignoring (signal, kind) last_over_time(whystop:past:blocks[20m]) >= 96
            )
        - record: whystop:incident:long
          expr: last_over_time(whystop:incident:since[15m]) < time() - 6 * 3600
    # Each subject's own past. docs/alerts.md explains the method.
    - name: whystop.baseline
      interval: 15m
      rules:
        - record: whystop:past:services
          expr: group by (job) (last_over_time(whystop:trials:15m[7d]))
        - record: whystop:past:blocks
          expr: count_over_time(last_over_time(whystop:calm:trials[15m])[7d:15m] offset 1h)
        # A past is an hour and a half of traffic.
        - record: whystop:past:trials
          expr: |
            avg_over_time(whystop:calm:trials[7d] offset 1h) * (whystop:past:blocks >= 6)
            >= on (job) group_left () whystop:threshold{name="past_trials"}
        # The share of the worst ordinary quarter-hours: how far this subject varies by itself.
        - record: whystop:week:often
          expr: quantile_over_time(0.8, whystop:calm:share[7d] offset 1h)
        - record: whystop:week:mean
          expr: |
            sum_over_time(whystop:calm:events[7d] offset 1h)
            / ignoring (signal, kind) group_left () sum_over_time(whystop:calm:trials[7d] offset 1h)
        # At their lowest of the last 12 hours, so that a slow drift cannot pull the line along.
        - record: whystop:past:often
          expr: |
            (
              min_over_time(whystop:week:often[12h]) and ignoring (signal, kind) whystop:past:blocks >= 96
              or whystop:week:often
            )
            and ignoring (signal, kind) whystop:past:trials
        - record: whystop:past:mean
          expr: |
            (
              min_over_time(whystop:week:mean[12h]) and ignoring (signal, kind) whystop:past:blocks >= 96
              or whystop:week:mean
            )
            and ignoring (signal, kind) whystop:past:trials
        # The mean, unless a large batch has pulled it above what most of the week looks like.
        - record: whystop:past:share
          expr: |
            1.25 * whystop:past:often + ignoring (signal, kind) group_left () 3 * whystop:past:blocks / whystop:past:trials
              < whystop:past:mean
            or whystop:past:mean
        # The line is the highest of these.
        - record: whystop:past:lines
          labels:
            reason: odds
          expr: 1 / (1 + (1 / whystop:past:share{signal!~"tokens"} - 1) / on (job) group_left () whystop:threshold{name="rise_odds"})
        - record: whystop:past:lines
          labels:
            reason: points
          expr: whystop:past:share{signal!~"tokens"} + on (job) group_left () whystop:threshold{name="rise_points"}
        - record: whystop:past:lines
          labels:
            reason: variation
          expr: 1 / (1 + (1 / whystop:past:often - 1) / on (job) group_left () ((1 + whystop:threshold{name="rise_odds"}) / 2))
        - record: whystop:past:lines
          labels:
            reason: fall
          expr: 1 - 0.4 * (1 - (whystop:past:often{signal="not_stopped"} > whystop:past:share or whystop:past:share{signal="not_stopped"}))
        - record: whystop:past:lines
          labels:
            reason: collapse_points
          expr: whystop:past:share{signal="short"} + on (job) group_left () whystop:threshold{name="collapse_points"}
        - record: whystop:past:lines
          labels:
            reason: rpc_ratio
          expr: whystop:past:share{signal="rpc_cancelled"} * on (job) group_left () whystop:threshold{name="rpc_ratio"}
        # A new model's first days may be a weekend, so meanwhile the line of the one it replaced holds too.
        - record: whystop:past:line
          expr: |
            (0 * max without (reason) (whystop:past:lines) and ignoring (signal, kind) whystop:past:blocks < 384)
              + ignoring (gen_ai_request_model) group_left () max without (reason, gen_ai_request_model) (
                whystop:past:lines unless ignoring (signal, kind, reason) last_over_time(whystop:trials:15m[1h])
              ) > max without (reason) (whystop:past:lines)
            or max without (reason) (whystop:past:lines)
        # Last, because a signal that is missing from a ready past is taken to have been zero.
        - record: whystop:past:ready
          expr: whystop:past:trials > bool 0
    # What happened at this time yesterday and last week.
    - name: whystop.recurrence
      interval: 15m
      rules:
        # One user's retries are too brief to count. A long incident counts once it has recurred.
        - record: whystop:then:share
          labels:
            ago: 1d
          expr: |
            (
              max_over_time(whystop:share:15m[150m] offset 1350m)
                and max_over_time(whystop:events:15m[150m] offset 1350m) > on (job) group_left () whystop:threshold{name="burst_events"} * 2 / 3
              or quantile_over_time(0.85, whystop:share:15m[150m] offset 1350m)
            )
            unless (
              last_over_time(whystop:incident:long[10h] offset 16h)
              unless max_over_time(whystop:share:15m[150m] offset 2790m) > whystop:line
            )
        - record: whystop:then:share
          labels:
            ago: 7d
          expr: |
            (
              max_over_time(whystop:share:15m[150m] offset 9990m)
                and max_over_time(whystop:events:15m[150m] offset 9990m) > on (job) group_left () whystop:threshold{name="burst_events"} * 2 / 3
              or quantile_over_time(0.85, whystop:share:15m[150m] offset 9990m)
            )
            unless (
              last_over_time(whystop:incident:long[10h] offset 160h)
              unless max_over_time(whystop:share:15m[150m] offset 20070m) > whystop:line
            )
        # A model that was not in use then takes the workload's other models' figure.
        - record: whystop:recurring:share
          expr: |
            max without (ago) (
              whystop:then:share
              or (0 * whystop:line unless ignoring (signal, kind) last_over_time(whystop:trials:15m[1d] offset 1d))
                + ignoring (gen_ai_request_model, ago) group_left (ago) max without (gen_ai_request_model) (whystop:then:share{ago="1d"})
              or (0 * whystop:line unless ignoring (signal, kind) last_over_time(whystop:trials:15m[1d] offset 7d))
                + ignoring (gen_ai_request_model, ago) group_left (ago) max without (gen_ai_request_model) (whystop:then:share{ago="7d"})
            )
        - record: whystop:recurring:line
          expr: |
            1 / (1 + (1 / clamp_max(whystop:recurring:share, 1) - 1) / on (job) group_left () ((1 + whystop:threshold{name="rise_odds"}) / 2))
              + on (job) group_left () whystop:threshold{name="rise_points"} / 3
            > whystop:line
        # Its events a minute, at their peak.
        - record: whystop:recurring:events
          expr: |
            0 * whystop:recurring:line + ignoring (gen_ai_request_model) group_left () max without (gen_ai_request_model) (
              max_over_time(whystop:events:15m[150m] offset 9990m) > max_over_time(whystop:events:15m[150m] offset 1350m)
              or max_over_time(whystop:events:15m[150m] offset 1350m)
              or max_over_time(whystop:events:15m[150m] offset 9990m)
            ) / 15
        - record: whystop:then:trials
          expr: (avg_over_time(whystop:calm:trials[150m] offset 1350m) or avg_over_time(whystop:calm:trials[1d] offset 1h)) / 15
        # A share also rises when good calls go away. So the events a minute must pass the lower of these:
        # what a rise would bring with most of yesterday's traffic, and three times the last hours' count.
        - record: whystop:floors
          labels:
            reason: yesterday
          expr: |
            1 / (1 + (1 / ((avg_over_time(whystop:calm:events{signal!~"tokens"}[150m] offset 1350m) or avg_over_time(whystop:calm:events{signal!~"tokens"}[1d] offset 1h)) / 15 / ignoring (signal, kind) group_left () whystop:then:trials) - 1) / on (job) group_left () whystop:threshold{name="rise_odds"})
            * ignoring (signal, kind) group_left () whystop:then:trials * 0.7
        - record: whystop:floors
          labels:
            reason: lately
          expr: 3 * avg_over_time(whystop:calm:events{signal!~"tokens"}[6h] offset 1h) / 15
        - record: whystop:floor
          expr: min without (reason) (whystop:floors)
    # Pages. They only read verdicts, so they can look often.
    - name: whystop.alerts
      interval: 15s
      rules:
        # The busiest service shows a shared fault first, and would page alone. So half the evidence
        # counts for the others, as long as they are at least half of those that could have the fault.
        - record: whystop:share:leaning
          labels:
            signal: truncated
          expr: |
            max without (window) (
              whystop:share:risen{signal="truncated"}
              or ignoring (window) whystop:share:high{signal="truncated", window=~"5m|20m"}
                and whystop:share:z{signal="truncated"} > on (job) group_left () whystop:threshold{name="rise_z"} / 2
                and on (cluster, environment, gen_ai_request_model) whystop:share:risen{signal="truncated"}
            )
        # It reads its own last value, so as to stand until the last of its services has recovered.
        - record: whystop:model:truncating
          expr: |
            whystop:share:leaning{signal="truncated"} and on (cluster, environment, gen_ai_request_model) (
              count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:share:risen{signal="truncated"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
              or count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:share:leaning{signal="truncated"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
                >= count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:trials{of="generations", window="5m"})) / 2
              or count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:model:truncating))
            )
        - alert: WhystopFleetTruncation
          expr: count by (cluster, environment, gen_ai_request_model, signal) (group by (cluster, environment, gen_ai_request_model, signal, job) (whystop:model:truncating{gen_ai_request_model!~"other|unknown"}))
          keep_firing_for: 20m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.gen_ai_request_model }}: replies are being truncated in {{ $value }} services'
            description: |-
              {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Model {{ $labels.gen_ai_request_model }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}.
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- with printf `topk(1, sum by (whystop_cause) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` (printf `cluster=%q, environment=%q, gen_ai_request_model=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model) "10m" | query -}}
              {{- with or (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
              {{- range $top := printf `sort_desc(topk(10, topk by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (1, (whystop:share:risen{%[1]s} or ignoring (window) whystop:share:high{%[1]s, window="5m"} or ignoring (window) whystop:share:high{%[1]s, window="20m"}) and ignoring (window) whystop:model:truncating)))` $who | query }} Service {{ $top.Labels.job }}, workload {{ $top.Labels.whystop_workload }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were truncated
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}{{ end }}
            settings: |-
              {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $any := false -}}
              {{- range $top := printf `topk(10, group by (job, cluster, namespace, environment, team, whystop_workload) (whystop:model:truncating{%s}))` $who | query -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.whystop_workload -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}{{ if $any }} {{ end }}{{ $any = true }}Changed in {{ $top.Labels.job }}:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ end }}{{ end }}
              {{- if not $any }}No limit, stop, model or version is new in any of them.{{ end }}
            dashboard_url: |-
              {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $job := "" -}}
              {{- with printf `topk(1, whystop:model:truncating{%s})` $who | query }}{{ $job = . | first | label "job" }}{{ end -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "truncated" }}{{ $tags = `"whystop.outcome":"truncated"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopFleetTruncation.md'
        # The busiest service shows a shared fault first, and would page alone. So half the evidence
        # counts for the others, as long as they are at least half of those that could have the fault.
        - record: whystop:share:leaning
          labels:
            signal: server_fault
          expr: |
            max without (window) (
              whystop:share:risen{signal="server_fault"}
              or ignoring (window) whystop:share:high{signal="server_fault", window=~"5m|20m"}
                and whystop:share:z{signal="server_fault"} > on (job) group_left () whystop:threshold{name="rise_z"} / 2
                and on (cluster, environment, server_address) whystop:share:risen{signal="server_fault"}
            )
        # It reads its own last value, so as to stand until the last of its services has recovered.
        - record: whystop:server:failing
          expr: |
            whystop:share:leaning{signal="server_fault"} and on (cluster, environment, server_address) (
              count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:share:risen{signal="server_fault"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
              or count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:share:leaning{signal="server_fault"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
                >= count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:trials{of="server_calls", window="5m"})) / 2
              or count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:server:failing))
            )
        - alert: WhystopProviderFailing
          expr: count by (cluster, environment, server_address, signal) (group by (cluster, environment, server_address, signal, job) (whystop:server:failing{server_address!~"other|unknown"}))
          keep_firing_for: 15m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.server_address }}: calls are failing in {{ $value }} services'
            description: |-
              {{- $who := printf `cluster=%q, environment=%q, server_address=%q, signal=%q` $labels.cluster $labels.environment $labels.server_address $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Server {{ $labels.server_address }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}.
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- with printf `topk(1, sum by (whystop_cancellation_source, whystop_cause) (sum_over_time(whystop:generations:1m{whystop_cause=~"stream_cut|error", %[1]s}[%[2]s]) or sum_over_time(whystop:generations:1m{whystop_cancellation_source=~"client_timeout|deadline|server", %[1]s}[%[2]s])) > 0)` (printf `cluster=%q, environment=%q, server_address=%q` $labels.cluster $labels.environment $labels.server_address) "10m" | query -}}
              {{- with or (. | first | label "whystop_cancellation_source") (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
              {{- range $top := printf `sort_desc(topk(10, topk by (job, cluster, namespace, environment, team, server_address) (1, (whystop:share:risen{%[1]s} or ignoring (window) whystop:share:high{%[1]s, window="5m"} or ignoring (window) whystop:share:high{%[1]s, window="20m"}) and ignoring (window) whystop:server:failing)))` $who | query }} Service {{ $top.Labels.job }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, server_address=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.server_address $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} calls
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No calls{{ end }} failed
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `cluster=%q, environment=%q, server_address=%q, signal=%q` $labels.cluster $labels.environment $labels.server_address $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `cluster=%q, environment=%q, server_address=%q, signal=%q` $labels.cluster $labels.environment $labels.server_address $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $job := "" -}}
              {{- with printf `topk(1, whystop:server:failing{%s})` $who | query }}{{ $job = . | first | label "job" }}{{ end -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "server_fault" }}{{ $tags = `"whystop.suspect":"true"` }}{{ end -}}
              {{- with $labels.server_address }}{{ $tags = printf `%s,"server.address":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopProviderFailing.md'
        # Risen edges that end at a service that generates, or at a model's server.
        # The value is 2 for a caller's side of an edge whose other side has risen too, and pages for both.
        - record: whystop:edge:generating
          expr: |
            max without (window, callee) (
              2 * group without () (label_replace(whystop:share:risen{of="rpcs", span_kind!="SPAN_KIND_SERVER"}, "callee", "$1", "whystop_rpc_peer", "([^.:]*).*")) and on (cluster, environment, callee) label_replace(whystop:share:risen{of="rpcs", span_kind="SPAN_KIND_SERVER"} and on (job, cluster, namespace, environment, team) last_over_time(whystop:trials:15m{of="generations"}[1d]), "callee", "$1", "job", "(?:[^/]*/)?([^.]*).*")
              or group without () (
                whystop:share:risen{of="rpcs", span_kind="SPAN_KIND_SERVER"} and on (job, cluster, namespace, environment, team) last_over_time(whystop:trials:15m{of="generations"}[1d])
                or label_replace(whystop:share:risen{of="rpcs", span_kind!="SPAN_KIND_SERVER"}, "callee", "$1", "whystop_rpc_peer", "([^.:]*).*") and on (cluster, environment, callee) label_replace(last_over_time(whystop:trials:15m{of="generations"}[1d]), "callee", "$1", "job", "(?:[^/]*/)?([^.]*).*")
                or whystop:share:risen{of="rpcs", span_kind!="SPAN_KIND_SERVER"} and on (job, cluster, namespace, environment, team, whystop_rpc_peer)
                  label_replace(last_over_time(whystop:trials:15m{of="server_calls"}[1d]), "whystop_rpc_peer", "$1", "server_address", "(.*)")
              )
            )
        - alert: WhystopTruncationSpike
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="truncated"}
            )
          keep_firing_for: 15m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: replies are being truncated'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were truncated
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- with printf `topk(1, sum by (whystop_cause) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "truncated" }}{{ $tags = `"whystop.outcome":"truncated"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTruncationSpike.md'
        - alert: WhystopStopSequenceAnomaly
          expr: |
            max without (of, window, kind, whystop_origin) (
              label_replace(
              whystop:share:risen{signal="stop_anomaly"},
              "whystop_finding_name", "$1", "kind", "(.*)")
            )
          for: 1m
          keep_firing_for: 15m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: stops are misfiring ({{ $labels.whystop_finding_name }})'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} had the finding {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }}
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "stop_anomaly" }}{{ $tags = printf `"whystop.finding.%s":"true"` $labels.whystop_finding_name }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceAnomaly.md'
        - alert: WhystopStopSequenceShift
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal=~"stopped|not_stopped"}
            )
          for: 2m
          keep_firing_for: 10m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: far more replies end {{ if eq $labels.signal "stopped" }}at{{ else }}without{{ end }} a stop sequence'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} complete replies
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No complete replies{{ end }} {{ if eq $top.Labels.signal "stopped" }}ended at a stop{{ end }}{{ if eq $top.Labels.signal "not_stopped" }}ended without a stop{{ end }}
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause="stop_sequence", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "stopped" }}{{ $tags = `"whystop.cause":"stop_sequence"` }}{{ end -}}
              {{- if eq $labels.signal "not_stopped" }}{{ $tags = `"whystop.outcome":"complete"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'
        - alert: WhystopRepetitionLoops
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="repetition"}
            )
          for: 2m
          keep_firing_for: 10m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: replies are ending in loops'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} ended in a loop
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"repetition_loop", %[1]s}[%[2]s]) or sum_over_time(whystop:generations:1m{whystop_cause="repetition", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "repetition" }}{{ $tags = `"whystop.finding.repetition_loop":"true"` }}{{ end -}}
              {{- if not (printf `sum_over_time(whystop:findings:1m{whystop_finding_name=~"repetition_loop", job=%q}[2h]) > 0` $labels.job | query) }}{{ $tags = `"whystop.cause":"repetition"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRepetitionLoops.md'
        - alert: WhystopStreamsCut
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="stream_cut"}
              unless (whystop:share:risen{signal="stream_cut"}
                and on (job, cluster, namespace, environment, team) last_over_time(whystop:server:failing[15m]))
            )
          for: 3m
          keep_firing_for: 15m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: streams are being cut'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} had their stream cut
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause="stream_cut", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "stream_cut" }}{{ $tags = `"whystop.cause":"stream_cut"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStreamsCut.md'
        - alert: WhystopCancellationSpike
          expr: |
            max without (of, window, kind, whystop_origin) (
              label_replace(
              whystop:share:risen{signal="cancelled"}
              unless (whystop:share:risen{signal="cancelled", kind=~"client_timeout|deadline|server"}
                and on (job, cluster, namespace, environment, team) last_over_time(whystop:server:failing[15m])),
              "whystop_cancellation_source", "$1", "kind", "(.*)")
            )
          for: 1m
          keep_firing_for: 15m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: generations are being cancelled ({{ $labels.whystop_cancellation_source }})'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were cancelled by {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }}
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="cancelled", whystop_cancellation_source!="shutdown", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "cancelled" }}{{ $tags = printf `"whystop.cancellation.source":"%s"` $labels.whystop_cancellation_source }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCancellationSpike.md'
        - alert: WhystopOutputCollapse
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="short"}
              unless (whystop:share:risen{signal="short"}
                and on (job, cluster, namespace, environment, team) last_over_time(whystop:server:failing[15m]))
            )
          for: 3m
          keep_firing_for: 10m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: replies are far shorter than usual'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} replies
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No replies{{ end }} had at most {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }} tokens
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `whystop:share{%s, signal="tokens", window=%q}` $own $in | query }} They average {{ . | first | value | printf "%.0f" }} tokens
              {{- with printf `whystop:usual:share{%s, signal="tokens"}` $own | query }}, usually {{ . | first | value | printf "%.0f" }}{{ end }}.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:replies_up_to:1m{le!="+Inf", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "short" }}{{ $tags = `"whystop.outcome":"complete"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopOutputCollapse.md'
        - alert: WhystopRpcCancellationSpike
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="rpc_cancelled"}
              and ignoring (window) whystop:edge:generating
              unless ignoring (window) whystop:edge:generating == 2
            )
          for: 2m
          keep_firing_for: 10m
          labels:
            severity: page
          annotations:
            summary: '{{ $labels.job }}: RPCs are being cancelled'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, calls {{ if eq $labels.span_kind "SPAN_KIND_SERVER" }}from{{ else }}to{{ end }} {{ $labels.whystop_rpc_peer }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.span_kind $top.Labels.whystop_rpc_peer $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} RPCs
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No RPCs{{ end }} were cancelled
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer -}}
              {{- with printf `topk(1, sum by (whystop_cancellation_source) (sum_over_time(whystop:rpc_cancellations:1m{%[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_cancellation_source") }} Mostly by {{ . }}.{{ end }}{{ end }}{{ else }}.{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "rpc_cancelled" }}{{ $tags = `"whystop.suspect":"true"` }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRpcCancellationSpike.md'
    # What can wait for the morning.
    - name: whystop.alerts.tickets
      interval: 1m
      rules:
        - alert: WhystopRpcCancellationSpike
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="rpc_cancelled"}
              unless ignoring (window) whystop:edge:generating
            )
          for: 2m
          keep_firing_for: 10m
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: RPCs are being cancelled'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, calls {{ if eq $labels.span_kind "SPAN_KIND_SERVER" }}from{{ else }}to{{ end }} {{ $labels.whystop_rpc_peer }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.span_kind $top.Labels.whystop_rpc_peer $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} RPCs
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No RPCs{{ end }} were cancelled
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer -}}
              {{- with printf `topk(1, sum by (whystop_cancellation_source) (sum_over_time(whystop:rpc_cancellations:1m{%[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_cancellation_source") }} Mostly by {{ . }}.{{ end }}{{ end }}{{ else }}.{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "rpc_cancelled" }}{{ $tags = `"whystop.suspect":"true"` }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRpcCancellationSpike.md'
        - alert: WhystopTruncationChronic
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="truncated"}
              or whystop:share:lasting{signal="truncated"}
            )
          for: 3h
          keep_firing_for: 1h
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: replies have been truncated for hours'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were truncated
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- with printf `topk(1, sum by (whystop_cause) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "truncated" }}{{ $tags = `"whystop.outcome":"truncated"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTruncationChronic.md'
        - alert: WhystopStopSequenceChronic
          expr: |
            max without (of, window, kind, whystop_origin) (
              label_replace(
              whystop:share:risen{signal="stop_anomaly"}
              or whystop:share:lasting{signal="stop_anomaly"},
              "whystop_finding_name", "$1", "kind", "(.*)")
            )
          for: 3h
          keep_firing_for: 1h
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: stops have been misfiring for hours ({{ $labels.whystop_finding_name }})'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} had the finding {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }}
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "stop_anomaly" }}{{ $tags = printf `"whystop.finding.%s":"true"` $labels.whystop_finding_name }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceChronic.md'
        - alert: WhystopHeadroomLow
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="low_headroom"}
              or whystop:share:lasting{signal="low_headroom"}
            )
          for: 15m
          keep_firing_for: 1h
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: replies are closing in on the token limit'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} ended near the limit
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"low_headroom", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "low_headroom" }}{{ $tags = `"whystop.finding.low_headroom":"true"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopHeadroomLow.md'
        - alert: WhystopUnknownCauses
          expr: |
            max without (of, window, kind, whystop_origin) (
              whystop:share:risen{signal="unknown"}
            )
          for: 15m
          keep_firing_for: 30m
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: more generations end for an unknown reason'
            description: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
              {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
              {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
              {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
              {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
              {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
              {{- with printf `%s / (%s > 0)` $events $trials | query -}}
              {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
              {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} ended for an unknown reason
              {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
              {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
              {{- else }}, with no past to compare.{{ end }}
              {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
              {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
              {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
              {{- "" }}
              {{- if not $top.Labels.whystop_origin }}
              {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="unknown", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
              {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
              {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
              {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
              {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
              {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $origin := "" -}}
              {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
              {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
              {{- $job := $labels.job -}}
              {{- $tags := "" -}}
              {{- if eq $labels.signal "unknown" }}{{ $tags = `"whystop.outcome":"unknown"` }}{{ end -}}
              {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopUnknownCauses.md'
        - alert: WhystopStopSequenceShift
          expr: |
            count by (job, cluster, namespace, environment, team, whystop_workload) (whystop:setting:new{setting="stops"})
            unless count by (job, cluster, namespace, environment, team, whystop_workload) (last_over_time(whystop:setting:seen:15m{setting="stops"}[1d])) > 10
          for: 10m
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: the stop sequences changed'
            description: |-
              Service {{ $labels.job }}
              {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
              {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
              {{- with $labels.environment }}, environment {{ . }}{{ end }}
              {{- with $labels.team }}, team {{ . }}{{ end }}, workload {{ $labels.whystop_workload }} sends a set of stops that it had not sent in the week before.
            settings: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:setting:new{%s, setting="stops"}` $who) | query | first | value -}}
              {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $in_use := $workload -}}
              {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
              {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
              {{- if $new }}Changed:
              {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
              {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
              {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
              {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
              {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
            dashboard_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:setting:new{%s, setting="stops"}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
              {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
            traces_url: |-
              {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:setting:new{%s, setting="stops"}` $who) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{- $job := $labels.job -}}
              {{- $tags := `"whystop.outcome":"complete"` -}}
              {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
              {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
              {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'
    # Blind spots, where the other alerts cannot see.
    - name: whystop.alerts.pipeline
      interval: 1m
      rules:
        - alert: WhystopTelemetryStopped
          expr: |
            max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110
            unless whystop:processes
          for: 20m
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: telemetry has stopped'
            description: Service {{ $labels.job }} had been reporting steadily, and has sent nothing for 20 minutes. No alert can see it.
            dashboard_url: |-
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTelemetryStopped.md'
        - alert: WhystopInternalErrors
          expr: sum_over_time(whystop:internal_errors:1m[30m]) >= on (job) group_left () whystop:threshold{name="internal_errors"}
          for: 5m
          keep_firing_for: 1h
          labels:
            severity: ticket
          annotations:
            summary: '{{ $labels.job }}: whystop is failing in its own code'
            description: 'Service {{ $labels.job }}: {{ $value }} faults at stage {{ $labels.whystop_stage }} in 30 minutes. The application is unharmed, but endings may be missing or unknown.'
            dashboard_url: |-
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopInternalErrors.md'
        - alert: WhystopCollectorDown
          expr: |
            up{job="whystop"} == 0
            or (max_over_time(whystop:collectors[1d]) unless whystop:collectors)
            or count(max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110) > 1
              unless on () (whystop:processes or max_over_time(whystop:collectors[1d]))
          for: 15m
          labels:
            severity: page
          annotations:
            summary: The Collector{{ with $labels.instance }} at {{ . }}{{ end }} is down
            description: Prometheus has not heard from it for 15 minutes. No alert can see the services that send to it.
            dashboard_url: |-
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            traces_url: '{{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search'
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorDown.md'
        - alert: WhystopCollectorBacklog
          expr: max by (job, cluster, namespace, environment, team, instance) (otelcol_exporter_queue_size{job="whystop-collector"} / otelcol_exporter_queue_capacity{job="whystop-collector"}) > 0.5
          for: 10m
          labels:
            severity: ticket
          annotations:
            summary: The Collector at {{ $labels.instance }} cannot deliver
            description: Its queue is {{ $value | humanizePercentage | reReplaceAll "[.][0-9]*" "" }} full. Once it is full, new spans or logs are refused.
            dashboard_url: |-
              {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
              {{- $to := query `vector(time() + 3600)` | first | value -}}
              {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
              {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
              {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
              {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
              {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorBacklog.md'
