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
