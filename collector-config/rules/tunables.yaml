# Every threshold and address that the rules use. Change them here, and nowhere else.
groups:
  - name: whystop.tunables
    interval: 1m
    rules:
      # A share has risen when all four of these hold, in a window of 5 minutes, 30 minutes or 2 hours.
      - record: whystop:tunable # standard errors above the usual share; high, as retries make events cluster
        labels: {name: rise_z}
        expr: "7"
      - record: whystop:tunable # times the usual odds
        labels: {name: rise_odds}
        expr: "3"
      - record: whystop:tunable # above the usual share: 0.03 is 3 points
        labels: {name: rise_points}
        expr: "0.03"
      - record: whystop:tunable # events in the window
        labels: {name: rise_events}
        expr: "10"

      - record: whystop:tunable # generations (or RPCs) in a day that make a past worth comparing with
        labels: {name: past_trials}
        expr: "200"
      - record: whystop:tunable # truncated share that pages while a workload has no past
        labels: {name: new_workload_share}
        expr: "0.4"
      - record: whystop:tunable # truncated share that is worth a ticket when it lasts
        labels: {name: chronic_share}
        expr: "0.05"
      - record: whystop:tunable # services with one fault that make it a model's or a provider's
        labels: {name: fleet_services}
        expr: "3"
      - record: whystop:tunable # part of its usual length under which the mean reply has collapsed
        labels: {name: collapse_ratio}
        expr: "0.33"
      - record: whystop:tunable # part of all replies that must have become short with it
        labels: {name: collapse_points}
        expr: "0.25"
      - record: whystop:tunable # share of replies near the limit that is worth a ticket
        labels: {name: headroom_share}
        expr: "0.1"
      - record: whystop:tunable # times the usual share of cancelled RPCs: 4 is up 300%
        labels: {name: rpc_ratio}
        expr: "4"
      - record: whystop:tunable # cancelled RPCs in the window
        labels: {name: rpc_events}
        expr: "30"
      - record: whystop:tunable # faults of whystop's own in 30 minutes
        labels: {name: internal_errors}
        expr: "5"

      # Where notifications link to, as an on-call engineer's browser sees it. No slash at the end.
      - record: whystop:link
        labels: {to: grafana, url: "http://localhost:3000"}
        expr: "1"
      - record: whystop:link
        labels: {to: jaeger, url: "http://localhost:16686"}
        expr: "1"
      - record: whystop:link # docs/runbooks/, which the shipped Prometheus serves
        labels: {to: runbooks, url: "http://localhost:9090/user"}
        expr: "1"
