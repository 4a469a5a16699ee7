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
