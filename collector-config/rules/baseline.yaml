groups:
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
