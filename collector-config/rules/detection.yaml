groups:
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
