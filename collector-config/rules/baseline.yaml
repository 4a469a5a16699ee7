# Each workload's own past. docs/alerts.md explains the method.
#
# Every figure is kept twice: by model, and without the model label for the workload on all its models.
groups:
  - name: whystop.baseline
    interval: 2m
    rules:
      - record: whystop:trials:1d
        expr: |
          (
            sum_over_time(whystop:trials:1m[1d])
            or sum without (gen_ai_request_model) (sum_over_time(whystop:trials:1m[1d]))
          ) >= scalar(whystop:tunable{name="past_trials"})
      - record: whystop:events:1d
        expr: sum_over_time(whystop:events:1m[1d])
      - record: whystop:share:1d
        expr: |
          (whystop:events:1d or sum without (gen_ai_request_model) (whystop:events:1d))
          / ignoring (signal, kind) group_left () whystop:trials:1d

      # A model has a past of its own once that is four hours old. Until then the workload's stands for it.
      - record: whystop:past:trials
        expr: |
          min_over_time(whystop:trials:1d[4h])
          and (last_over_time(whystop:trials:1d[4h] offset 4h) or whystop:trials:1d{gen_ai_request_model=""})

      # The day's share at its best in the last four hours, so an incident cannot move it for that long.
      # A share that was absent for part of that time was zero, and is left out here.
      - record: whystop:past:share
        expr: |
          (
            min_over_time(whystop:share:1d{signal!="tokens"}[4h])
            or max_over_time(whystop:share:1d{signal="tokens"}[4h])
          )
          and (count_over_time(whystop:share:1d[4h]) >= ignoring (signal, kind) group_left () count_over_time(whystop:trials:1d[4h]))
          and ignoring (signal, kind) whystop:past:trials

      # Limits and stops are usual if they were first seen four hours ago, or when the workload was.
      - record: whystop:settings:first_seen
        expr: min_over_time(whystop:settings:seen[1d])
      - record: whystop:settings:usual
        expr: |
          whystop:settings:first_seen < time() - 4 * 3600
          or whystop:settings:first_seen
            <= on (job, whystop_workload) group_left () min by (job, whystop_workload) (whystop:settings:first_seen) + 120
