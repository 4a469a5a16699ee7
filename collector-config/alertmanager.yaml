# Choose where pages and tickets go with the two `receiver:` lines marked below, and put that receiver's
# address or key in its file under secrets/. The files are read at each notification.

templates:
  - notifications.tmpl

route:
  receiver: webhook # tickets: webhook or slack
  group_by: [alertname, job]
  group_wait: 5m
  group_interval: 30m
  repeat_interval: 24h
  routes:
    - matchers: [severity = page]
      receiver: webhook # pages: webhook, slack or pagerduty
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 4h
      routes:
        - matchers: [alertname = WhystopFleetTruncation]
          group_by: [alertname, gen_ai_request_model]
        - matchers: [alertname = WhystopProviderFailing]
          group_by: [alertname, server_address]

# One fault has several symptoms. The alert that says most about it pages, and it is also the first to fire.
inhibit_rules:
  - source_matchers: [alertname = WhystopFleetTruncation]
    target_matchers: [alertname = WhystopTruncationSpike]
    equal: [gen_ai_request_model]

  - source_matchers: [alertname = WhystopTruncationSpike]
    target_matchers: ['alertname =~ "Whystop(StopSequenceAnomaly|StopSequenceShift|RepetitionLoops|OutputCollapse|HeadroomLow)"']
    equal: &workload [job, gen_ai_request_model, whystop_workload]

  - source_matchers: [alertname = WhystopStopSequenceAnomaly]
    target_matchers: ['alertname =~ "Whystop(StopSequenceShift|OutputCollapse)"']
    equal: *workload

  - source_matchers: ['alertname =~ "Whystop(StopSequenceShift|StreamsCut|CancellationSpike)"', severity = page]
    target_matchers: [alertname = WhystopOutputCollapse]
    equal: *workload

  # The page already shows the change of stops.
  - source_matchers: ['alertname =~ "Whystop(TruncationSpike|StopSequenceAnomaly|StopSequenceShift|OutputCollapse)"', severity = page]
    target_matchers: [alertname = WhystopStopSequenceShift, severity = ticket]
    equal: [job, whystop_workload]

  - source_matchers: [alertname = WhystopCollectorDown]
    target_matchers: [alertname = WhystopTelemetryStopped]

receivers:
  - name: webhook
    webhook_configs:
      - url_file: secrets/webhook_url

  - name: slack
    slack_configs:
      - api_url_file: secrets/slack_url
        send_resolved: true
        title: '{{ template "whystop.slack.title" . }}'
        title_link: '{{ (index .Alerts 0).Annotations.dashboard_url }}'
        fallback: '{{ template "whystop.slack.title" . }}'
        text: '{{ template "whystop.slack.text" . }}'
        mrkdwn_in: [fields] # not the text, where a stop such as ``` or * must show as it is

  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: secrets/pagerduty_key
        severity: critical
        description: '{{ template "whystop.title" . }}'
        details:
          firing: '{{ template "whystop.text" . }}'
        links:
          - {text: Dashboard, href: '{{ (index .Alerts 0).Annotations.dashboard_url }}'}
          - {text: Traces, href: '{{ (index .Alerts 0).Annotations.traces_url }}'}
          - {text: Runbook, href: '{{ (index .Alerts 0).Annotations.runbook_url }}'}
