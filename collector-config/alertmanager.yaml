# Choose where tickets go with the first `receiver:` line, and pages with the second: webhook, slack or
# pagerduty. Put that receiver's address or key in its file under secrets/. The files are read at each
# notification. It needs Alertmanager 0.26 or later.
templates: [notifications.tmpl]
route:
  receiver: webhook
  group_by: [alertname, job, cluster, namespace, environment, team]
  group_wait: 5m
  group_interval: 30m
  repeat_interval: 24h
  routes:
  - matchers: [severity = "page"]
    receiver: webhook
    group_wait: 30s
    group_interval: 5m
    repeat_interval: 4h
    routes:
    - matchers: [alertname =~ "Whystop(FleetTruncation|ProviderFailing)"]
      group_by: [server_address, gen_ai_request_model, cluster, environment]
inhibit_rules:
# A fault that several services share is one page for each owner.
- source_matchers: [alertname =~ "Whystop(FleetTruncation|ProviderFailing)"]
  target_matchers: [whystop_follows = "shared"]
  equal: [cluster, namespace, environment, team, severity]
# A fault of a whole workload is not each route's.
- source_matchers: [alertname =~ "Whystop.*", signal != "", whystop_origin = ""]
  target_matchers: [whystop_follows = "workload"]
  equal: [job, cluster, namespace, environment, team, whystop_workload, severity]
# Of the kinds of bad ending that began together, the first pages.
- source_matchers: [alertname =~ "Whystop.*", signal != ""]
  target_matchers: [whystop_follows = "route"]
  equal: [job, cluster, namespace, environment, team, whystop_workload, whystop_origin, severity]
# The page already shows the change of stops.
- source_matchers:
  - alertname =~ "Whystop(TruncationSpike|StopSequenceAnomaly|StopSequenceShift|OutputCollapse)"
  - signal != ""
  target_matchers: [alertname = "WhystopStopSequenceShift", signal = ""]
  equal: [job, cluster, namespace, environment, team, whystop_workload]
# Replies that are cut are also near the limit.
- source_matchers: [alertname = "WhystopTruncationSpike"]
  target_matchers: [alertname = "WhystopHeadroomLow"]
  equal: [job, cluster, namespace, environment, team, whystop_workload, gen_ai_request_model]
# Without a Collector, every service is silent.
- source_matchers: [alertname = "WhystopCollectorDown"]
  target_matchers: [alertname = "WhystopTelemetryStopped"]
  equal: []
receivers:
- name: webhook
  webhook_configs:
  - url_file: secrets/webhook_url
- name: slack
  slack_configs:
  # The text is not markdown, so that a stop such as ``` or * shows as it is.
  - api_url_file: secrets/slack_url
    send_resolved: true
    title: '{{ template "whystop.slack.title" . }}'
    title_link: '{{ (index .Alerts 0).Annotations.dashboard_url }}'
    fallback: '{{ template "whystop.slack.title" . }}'
    text: '{{ template "whystop.slack.text" . }}'
    mrkdwn_in: [fields]
- name: pagerduty
  pagerduty_configs:
  # Alertmanager turns a detail that parses as a YAML list or mapping into one. None does that starts with a
  # line of plain words.
  - routing_key_file: secrets/pagerduty_key
    severity: critical
    description: '{{ template "whystop.title" . }}'
    details:
      firing: |-
        {{ len .Alerts.Firing }} firing

        {{ template "whystop.text" . }}
    links:
    - text: Dashboard
      href: '{{ (index .Alerts 0).Annotations.dashboard_url }}'
    - text: Traces
      href: '{{ (index .Alerts 0).Annotations.traces_url }}'
    - text: Runbook
      href: '{{ (index .Alerts 0).Annotations.runbook_url }}'
