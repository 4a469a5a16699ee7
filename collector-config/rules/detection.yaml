# From counters to verdicts, once a minute. docs/alerts.md explains the method.
#
# It is one group, so that each step sees the one before at once. Its interval must stay at one minute.
groups:
  - name: whystop.detection
    interval: 1m
    rules:
      # 1. What each counter gained in the last minute.
      #
      # increase() misses what a series had counted before its first scrape, which for a short-lived worker
      # is everything. So each series is set against its last sample in the 15 minutes before, and one that
      # is new or was reset counts in full. A process that is back after a longer silence is not new.
      - record: whystop:process:returned
        expr: |
          last_over_time(whystop_active[1m] offset 10s)
          and last_over_time(whystop_active[1d] offset 15m)
          unless last_over_time(whystop_active[15m] offset 70s)
      - record: whystop:generations:1m
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload, service_version, server_address,
                  whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence) (
            last_over_time(whystop_generations_total[1m] offset 10s)
              - last_over_time(whystop_generations_total[15m] offset 70s) >= 0
            or last_over_time(whystop_generations_total[1m] offset 10s)
              unless on (job, instance) whystop:process:returned
          )
      - record: whystop:findings:1m
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload, whystop_finding_name) (
            last_over_time(whystop_findings_total[1m] offset 10s)
              - last_over_time(whystop_findings_total[15m] offset 70s) >= 0
            or last_over_time(whystop_findings_total[1m] offset 10s)
              unless on (job, instance) whystop:process:returned
          )
      - record: whystop:tokens:1m
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (
            last_over_time(whystop_token_generated_sum[1m] offset 10s)
              - last_over_time(whystop_token_generated_sum[15m] offset 70s) >= 0
            or last_over_time(whystop_token_generated_sum[1m] offset 10s)
              unless on (job, instance) whystop:process:returned
          )
      - record: whystop:replies_up_to:1m
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload, le) (
            last_over_time(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[1m] offset 10s)
              - last_over_time(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[15m] offset 70s) >= 0
            or last_over_time(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[1m] offset 10s)
              unless on (job, instance) whystop:process:returned
          )
      - record: whystop:internal_errors:1m
        expr: |
          sum by (job, whystop_stage) (
            last_over_time(whystop_internal_errors_total[1m] offset 10s)
              - last_over_time(whystop_internal_errors_total[15m] offset 70s) >= 0
            or last_over_time(whystop_internal_errors_total[1m] offset 10s)
              unless on (job, instance) whystop:process:returned
          )

      # The Collector's own counters start at zero. Its count of generations serves where whystop does not run.
      - record: whystop:generations:1m
        labels: {derived: "true"}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload, service_version, server_address,
                  whystop_outcome, whystop_cause, whystop_cancellation_source) (
            last_over_time(whystop_derived_generations_total[1m] offset 10s)
              - last_over_time(whystop_derived_generations_total[15m] offset 70s) >= 0
            or last_over_time(whystop_derived_generations_total[1m] offset 10s)
              - min_over_time(whystop_derived_generations_total[1m] offset 10s)
          )
          unless on (job) last_over_time(whystop_active[15m])
      - record: whystop:rpcs:1m
        expr: |
          sum by (job, span_kind, whystop_rpc_peer) (
            last_over_time(whystop_rpc_calls_total[1m] offset 10s)
              - last_over_time(whystop_rpc_calls_total[15m] offset 70s) >= 0
            or last_over_time(whystop_rpc_calls_total[1m] offset 10s)
              - min_over_time(whystop_rpc_calls_total[1m] offset 10s)
          )
      - record: whystop:rpc_cancellations:1m
        expr: |
          sum by (job, span_kind, whystop_rpc_peer, whystop_cancellation_source) (
            last_over_time(whystop_rpc_cancellations_total[1m] offset 10s)
              - last_over_time(whystop_rpc_cancellations_total[15m] offset 70s) >= 0
            or last_over_time(whystop_rpc_cancellations_total[1m] offset 10s)
              - min_over_time(whystop_rpc_cancellations_total[1m] offset 10s)
          )

      - record: whystop:settings:seen
        expr: |
          time() * group by (job, gen_ai_request_model, whystop_workload, whystop_token_limit, whystop_request_stops) (
            whystop_request_settings
          )
      - record: whystop:processes
        expr: count by (job) (whystop_active)

      # 2. Every alert watches a share: the events of one `signal`, among the trials that `of` names.
      - record: whystop:trials:1m
        labels: {of: generations}
        expr: sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m)
      - record: whystop:events:1m
        labels: {of: generations, signal: truncated}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="truncated"})
      - record: whystop:events:1m
        labels: {of: generations, signal: stream_cut}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_cause="stream_cut"})
      - record: whystop:events:1m
        labels: {of: generations, signal: unknown}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="unknown"})
      # Deploys cancel what is under way, so `shutdown` is left out.
      - record: whystop:events:1m
        labels: {of: generations, signal: cancelled}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload, kind) (
            label_replace(whystop:generations:1m{whystop_outcome="cancelled", whystop_cancellation_source!="shutdown"},
              "kind", "$1", "whystop_cancellation_source", "(.*)")
          )
      - record: whystop:events:1m
        labels: {of: generations, signal: stop_anomaly}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload, kind) (
            label_replace(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak"},
              "kind", "$1", "whystop_finding_name", "(.*)")
          )
      - record: whystop:events:1m
        labels: {of: generations, signal: low_headroom}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (whystop:findings:1m{whystop_finding_name="low_headroom"})
      # A loop that was broken may have both the finding and the cause: take the larger count.
      - record: whystop:events:1m
        labels: {of: generations, signal: repetition}
        expr: |
          max by (job, gen_ai_request_model, whystop_workload) (
            whystop:findings:1m{whystop_finding_name="repetition_loop"}
            or sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_cause="repetition"})
          )

      # Complete replies for which it is known whether a stop fired.
      - record: whystop:trials:1m
        labels: {of: completions}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="complete", whystop_cause!="end_or_stop"})
      - record: whystop:events:1m
        labels: {of: completions, signal: stopped}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_cause="stop_sequence"})
      - record: whystop:events:1m
        labels: {of: completions, signal: not_stopped}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="complete", whystop_cause!~"end_or_stop|stop_sequence"})

      # Replies whose tokens were counted. The share of `tokens` is their mean length.
      - record: whystop:trials:1m
        labels: {of: replies}
        expr: sum by (job, gen_ai_request_model, whystop_workload) (whystop:replies_up_to:1m{le="+Inf"})
      - record: whystop:events:1m
        labels: {of: replies, signal: short}
        expr: |
          sum by (job, gen_ai_request_model, whystop_workload, kind) (
            label_replace(whystop:replies_up_to:1m{le!="+Inf"},
              "kind", "$1", "le", "(.*)")
          )
      - record: whystop:events:1m
        labels: {of: replies, signal: tokens}
        expr: whystop:tokens:1m

      - record: whystop:trials:1m
        labels: {of: server_calls}
        expr: sum by (job, server_address) (whystop:generations:1m{server_address!~"|other"})
      - record: whystop:events:1m
        labels: {of: server_calls, signal: server_fault}
        expr: |
          sum by (job, server_address) (
            whystop:generations:1m{whystop_cause=~"stream_cut|error"}
            or whystop:generations:1m{whystop_cancellation_source=~"client_timeout|deadline|server"}
          )

      - record: whystop:trials:1m
        labels: {of: rpcs}
        expr: whystop:rpcs:1m
      - record: whystop:events:1m
        labels: {of: rpcs, signal: rpc_cancelled}
        expr: sum by (job, span_kind, whystop_rpc_peer) (whystop:rpc_cancellations:1m)

      # 3. The shares now. Busy workloads show a change in the short window, quiet ones in the long.
      - record: whystop:trials
        labels: {window: 2h}
        expr: sum_over_time(whystop:trials:1m[2h]) > 0
      - record: whystop:trials
        labels: {window: 30m}
        expr: sum_over_time(whystop:trials:1m[30m]) > 0
      - record: whystop:trials
        labels: {window: 5m}
        expr: sum_over_time(whystop:trials:1m[5m]) > 0
      - record: whystop:share
        labels: {window: 2h}
        expr: |
          sum_over_time(whystop:events:1m[2h])
          / ignoring (signal, kind, window) group_left () whystop:trials{window="2h"}
      - record: whystop:share
        labels: {window: 30m}
        expr: |
          (sum_over_time(whystop:events:1m[30m]) or ignoring (window) 0 * whystop:share{window="2h"})
          / ignoring (signal, kind, window) group_left () whystop:trials{window="30m"}
      - record: whystop:share
        labels: {window: 5m}
        expr: |
          (sum_over_time(whystop:events:1m[5m]) or ignoring (window) 0 * whystop:share{window="2h"})
          / ignoring (signal, kind, window) group_left () whystop:trials{window="5m"}

      # 4. What is usual: the model's own past, else the workload's on all its models. No events there is zero.
      - record: whystop:usual:trials
        expr: |
          sum without (window) (
            0 * whystop:trials{window="2h"} + ignoring (window) whystop:past:trials
            or ignoring (window) 0 * whystop:trials{window="2h"}
              + ignoring (window, gen_ai_request_model) group_left () whystop:past:trials{gen_ai_request_model=""}
          )
      - record: whystop:usual:share
        expr: |
          sum without (window) (
            0 * whystop:share{window="2h"} + ignoring (window) whystop:past:share
            or ignoring (window) (0 * whystop:share{window="2h"} unless ignoring (window, signal, kind) whystop:past:trials)
              + ignoring (window, gen_ai_request_model) group_left () whystop:past:share{gen_ai_request_model=""}
            or ignoring (window) 0 * whystop:share{window="2h"} and ignoring (window, signal, kind) whystop:usual:trials
          )

      # 5. The test. First the line that a share must pass to matter: the usual odds multiplied, and points added.
      - record: whystop:line
        expr: |
          1 / (1 + (1 / whystop:usual:share{signal!="tokens"} - 1) / scalar(whystop:tunable{name="rise_odds"}))
            > whystop:usual:share + scalar(whystop:tunable{name="rise_points"})
          or whystop:usual:share{signal!="tokens"} + scalar(whystop:tunable{name="rise_points"})
      # Then whether chance can explain it: a two-proportion test on the arcsine scale, which holds at zero.
      - record: whystop:share:z
        expr: |
          2 * (
            asin(sqrt(clamp_max(whystop:share >= ignoring (window) group_left () whystop:line, 1)))
              - ignoring (window) group_left () asin(sqrt(whystop:usual:share))
          ) / ignoring (signal, kind) group_left ()
            sqrt(1 / whystop:trials + ignoring (window) group_left () 1 / whystop:usual:trials)
      - record: whystop:share:significant
        expr: |
          whystop:share
          and whystop:share:z > scalar(whystop:tunable{name="rise_z"})
          and whystop:share * ignoring (signal, kind) group_left () whystop:trials
            > scalar(whystop:tunable{name="rise_events"}) - 0.5
      # A long window remembers an incident that is over. A shorter one ends it, once that is back under
      # the line and three standard errors under the incident's share.
      - record: whystop:share:recovered
        expr: |
          2 * (
            asin(sqrt(whystop:share{window!="2h"} < ignoring (window) group_left () whystop:line))
              - ignoring (window) group_left () asin(sqrt(clamp_max(max without (window) (whystop:share:significant), 1)))
          ) * ignoring (signal, kind) group_left () sqrt(whystop:trials) < -3
      # The verdict. Its value is the share in the shortest window that shows the rise.
      - record: whystop:share:risen
        expr: |
          whystop:share:significant{window="5m"}
          or ignoring (window) whystop:share:significant{window="30m"}
            unless ignoring (window) whystop:share:recovered{window="5m"}
          or ignoring (window) whystop:share:significant{window="2h"}
            unless ignoring (window) whystop:share:recovered

      # 6. Verdicts that several alerts use. A workload with no settled past is held to a fixed share.
      - record: whystop:truncation:spiking
        expr: |
          max without (of, window) (
            whystop:share:risen{signal="truncated"}
            or ignoring (window) whystop:share{signal="truncated", window!="2h"} >= scalar(whystop:tunable{name="new_workload_share"})
              and whystop:share{signal="truncated"} * ignoring (signal) group_left () whystop:trials{of="generations"}
                > scalar(whystop:tunable{name="rise_events"}) - 0.5
              unless on (job, whystop_workload)
                last_over_time(whystop:trials:1d{of="generations", gen_ai_request_model=""}[4h] offset 4h)
          )
      # The busiest service on a model spikes first. It would page alone, so half the evidence counts
      # for the others, as long as they are at least half of that model's services.
      - record: whystop:truncation:leaning
        expr: |
          whystop:truncation:spiking
          or max without (of, window) (
            whystop:share{signal="truncated", window="5m"} and whystop:share:z > scalar(whystop:tunable{name="rise_z"}) / 2
          ) and on (gen_ai_request_model) whystop:truncation:spiking
      - record: whystop:model:truncating
        expr: |
          whystop:truncation:spiking
            and on (gen_ai_request_model)
              count by (gen_ai_request_model) (group by (job, gen_ai_request_model) (whystop:truncation:spiking))
                >= scalar(whystop:tunable{name="fleet_services"})
          or whystop:truncation:leaning
            and on (gen_ai_request_model)
              count by (gen_ai_request_model) (group by (job, gen_ai_request_model) (whystop:truncation:leaning))
                >= scalar(whystop:tunable{name="fleet_services"})
                >= count by (gen_ai_request_model) (group by (job, gen_ai_request_model) (whystop:trials{of="generations", window="5m"})) / 2
      - record: whystop:server:failing
        expr: |
          max by (job, server_address) (whystop:share:risen{signal="server_fault"})
          and on (server_address) count by (server_address) (whystop:share:risen{signal="server_fault"})
            >= scalar(whystop:tunable{name="fleet_services"})
