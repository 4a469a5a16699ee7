groups:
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
  # When each incident is due to page. It opens in a bad minute, unless one kind or one route explains it. The
  # shortest window with enough calls holds it open.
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
