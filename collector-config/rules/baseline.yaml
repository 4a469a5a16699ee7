groups:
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
