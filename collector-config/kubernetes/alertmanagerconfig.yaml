# The operator confines this to alerts of its own namespace, unless the Alertmanager has
# `alertmanagerConfigMatcherStrategy: {type: None}`. Set that, or nothing is inhibited.
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  name: whystop
  labels:
    app.kubernetes.io/name: whystop
spec:
  route:
    matchers:
    - name: alertname
      matchType: =~
      value: Whystop.*
    receiver: tickets
    groupBy: [alertname, job, cluster, namespace, environment, team]
    groupWait: 5m
    groupInterval: 30m
    repeatInterval: 24h
    routes:
    - matchers:
      - name: severity
        matchType: '='
        value: page
      receiver: pages
      groupWait: 30s
      groupInterval: 5m
      repeatInterval: 4h
      routes:
      - matchers:
        - name: alertname
          matchType: =~
          value: Whystop(FleetTruncation|ProviderFailing)
        groupBy: [server_address, gen_ai_request_model, cluster, environment]
  receivers:
  # These send nothing until you give them, say, slackConfigs. Your own routes still get every alert.
  - name: pages
  - name: tickets
  inhibitRules:
  # A fault that several services share is one page for each owner.
  - sourceMatch:
    - name: alertname
      matchType: =~
      value: Whystop(FleetTruncation|ProviderFailing)
    targetMatch:
    - name: whystop_follows
      matchType: '='
      value: shared
    equal: [cluster, namespace, environment, team, severity]
  # A fault of a whole workload is not each route's.
  - sourceMatch:
    - name: alertname
      matchType: =~
      value: Whystop.*
    - name: signal
      matchType: '!='
      value: ''
    - name: whystop_origin
      matchType: '='
      value: ''
    targetMatch:
    - name: whystop_follows
      matchType: '='
      value: workload
    equal: [job, cluster, namespace, environment, team, whystop_workload, severity]
  # Of the kinds of bad ending that began together, the first pages.
  - sourceMatch:
    - name: alertname
      matchType: =~
      value: Whystop.*
    - name: signal
      matchType: '!='
      value: ''
    targetMatch:
    - name: whystop_follows
      matchType: '='
      value: route
    equal: [job, cluster, namespace, environment, team, whystop_workload, whystop_origin, severity]
  # The page already shows the change of stops.
  - sourceMatch:
    - name: alertname
      matchType: =~
      value: Whystop(TruncationSpike|StopSequenceAnomaly|StopSequenceShift|OutputCollapse)
    - name: signal
      matchType: '!='
      value: ''
    targetMatch:
    - name: alertname
      matchType: '='
      value: WhystopStopSequenceShift
    - name: signal
      matchType: '='
      value: ''
    equal: [job, cluster, namespace, environment, team, whystop_workload]
  # Replies that are cut are also near the limit.
  - sourceMatch:
    - name: alertname
      matchType: '='
      value: WhystopTruncationSpike
    targetMatch:
    - name: alertname
      matchType: '='
      value: WhystopHeadroomLow
    equal: [job, cluster, namespace, environment, team, whystop_workload, gen_ai_request_model]
  # Without a Collector, every service is silent.
  - sourceMatch:
    - name: alertname
      matchType: '='
      value: WhystopCollectorDown
    targetMatch:
    - name: alertname
      matchType: '='
      value: WhystopTelemetryStopped
    equal: []
