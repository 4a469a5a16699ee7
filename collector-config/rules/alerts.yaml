groups:
# Pages. They only read incidents, so they can look often.
- name: whystop.alerts
  interval: 15s
  rules:
  - alert: WhystopFleetTruncation
    expr: min by (cluster, namespace, environment, team, gen_ai_request_model, signal) (whystop:shared{signal="truncated"})
    keep_firing_for: 20m
    labels:
      severity: &severity1 |-
        {{- $pages := true }}{{ $quiet := match `(?i)^(dev|development|local|test|testing|qa|uat|stage|staging|preprod|preview|sandbox)([^a-z]|$)` $labels.environment }}
        {{- range query `min by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload, whystop_origin, signal) (whystop:paging)` }}{{ $applies := true }}
        {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
        {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
        {{- if and $pages (not $quiet) }}page{{ else }}ticket{{ end }}
    annotations:
      summary: &summary2 |-
        {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
        {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
        {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,signal=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.signal -}}
        {{ if $labels.job }}{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
        {{- if eq $l.signal "truncated" }} replies are being truncated
        {{- else if eq $l.signal "stop_anomaly" }} stops are misfiring
        {{- else if eq $l.signal "repetition" }} replies are ending in loops
        {{- else if eq $l.signal "unusable" }} replies cannot be used
        {{- else if eq $l.signal "rejected" }} calls are being rejected
        {{- else if eq $l.signal "failed" }} calls are failing
        {{- else if eq $l.signal "stream_cut" }} streams are being cut
        {{- else if eq $l.signal "timed_out" }} generations are timing out
        {{- else if eq $l.signal "cancelled" }} generations are being cancelled
        {{- else if eq $l.signal "harmed" }} calls end badly in several ways
        {{- else if eq $l.signal "stopped" }} far more replies end at a stop
        {{- else if eq $l.signal "not_stopped" }} far more replies end without a stop
        {{- else if eq $l.signal "short" }} replies are far shorter after a change{{ end }}
        {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
        {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
        {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
        {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
        {{- else }} in several services{{ end }}
      description: &description3 |-
        {{- $l := $labels -}}
        {{- $m := printf `cluster=%q,environment=%q,server_address=%q` $l.cluster $l.environment $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
        {{- range $i, $_ := printf `topk by (job) (1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on (job) 0 * whystop:shared{%[1]s})` $m | query | sortByLabel "job" }}
        {{- if $i }}; {{ end }}{{ .Labels.job }}: {{ if .Value }}{{ . | value | printf "%.2f" | humanizePercentage }} {{ end }}{{ .Labels.signal }} on {{ .Labels.gen_ai_request_model }}{{ end }}
      dashboard_url: &dashboard4 http://localhost:3000/d/whystop-fleet?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|environment|gen_ai_request_model|server_address|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
      traces_url: &traces5 |-
        {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
        {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
        {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
        {{- $t := `"whystop.suspect":"true"` -}}
        {{- if eq $l.signal "truncated" }}{{ $t = `"whystop.outcome":"truncated"` }}{{ end -}}
        {{- if eq $l.signal "failed" "stream_cut" }}{{ $t = `"whystop.outcome":"failed"` }}{{ end -}}
        {{- if eq $l.signal "timed_out" "cancelled" }}{{ $t = `"whystop.outcome":"cancelled"` }}{{ end -}}
        {{- if eq $l.signal "stopped" "not_stopped" "short" }}{{ $t = `"whystop.outcome":"complete"` }}{{ end -}}
        {{- with $l.environment }}{{ $t = printf `%s,"deployment.environment.name":%q` $t . }}{{ end -}}
        {{- with $l.gen_ai_request_model }}{{ $t = printf `%s,"gen_ai.request.model":%q` $t . }}{{ end -}}
        {{- with $l.whystop_workload }}{{ $t = printf `%s,"whystop.workload":%q` $t . }}{{ end -}}
        {{- with $l.whystop_origin }}{{ $t = printf `%s,"whystop.origin":%q` $t . }}{{ end -}}
        {{- if ne $r $l.job }}{{ $t = printf `%s,"whystop.relayed_for":%q` $t $l.job }}{{ end -}}
        http://localhost:16686/search?service={{ $r | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom&start={{ ((toTime $value).Add -36e11).Unix }}000000&end={{ printf "%.0f" (query `vector(time()+3600)` | first | value) }}000000
      command: &command6 |-
        {{- $l := $labels }}{{ if not $l.job }}{{- $m := printf `cluster=%q,namespace=%q,environment=%q,team=%q,server_address=%q` $l.cluster $l.namespace $l.environment $l.team $l.server_address }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
        {{- $l = (printf `topk(1, whystop:bad:share and ignoring (per, window, whystop_origin, service_version, server_address) whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
        {{- $r := $l.job }}{{ with printf `topk(1, sum by (whystop_reporter) (sum_over_time(whystop:generations:1m{job=%q,environment=%q}[2h])))` $l.job $l.environment | query }}{{ $r = or (first . | label "whystop_reporter") $r }}{{ end -}}
        whystop report --jaeger http://localhost:16686 --service='{{ $r | reReplaceAll "^[^/]*/" "" | reReplaceAll "'" `'"'"'` }}' --since {{ ((toTime $value).Add -36e11).Format "2006-01-02T15:04Z" }}
      runbook_url: http://localhost:9090/user/WhystopFleetTruncation.md
  - alert: WhystopProviderFailing
    expr: |
      min by (cluster, namespace, environment, team, server_address) (whystop:shared{server_address!=""})
      or min by (cluster, namespace, environment, team, gen_ai_request_model) (whystop:shared{server_address="", signal!="truncated"})
    keep_firing_for: 20m
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description3
      dashboard_url: *dashboard4
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopProviderFailing.md
  - alert: WhystopTruncationSpike
    expr: whystop:page:since{signal="truncated"}
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: &description7 |-
        {{- $l := $labels -}}
        {{- $f := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,gen_ai_request_model=%q,whystop_workload=%q,whystop_origin=%q,span_kind=%q,whystop_rpc_peer=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.gen_ai_request_model $l.whystop_workload $l.whystop_origin $l.span_kind $l.whystop_rpc_peer -}}
        {{- $s := printf `%s,signal=%q` $f $l.signal }}
        {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
        {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
        {{- with printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query }}{{ $w := (first .).Labels }}
        {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of calls in the last {{ $w.window }}
        {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
        {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . | value | printf "%.2f" | humanizePercentage }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
        {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
        {{- if $i }},{{ else }}. With it:{{ end }} {{ . | value | printf "%.2f" | humanizePercentage }} {{ .Labels.signal }}{{ end }}{{ end }}.
      dashboard_url: &dashboard8 http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={{ ((toTime $value).Add -36e11).Unix }}000&to=now{{ range $k, $v := $labels }}{{ if match `^(cluster|namespace|environment|team|job|gen_ai_request_model|whystop_workload|whystop_origin)=[^*]` (print $k `=` $v) }}&var-{{ $k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" "" }}={{ urlquery $v }}{{ end }}{{ end }}
      settings: &settings9 |-
        {{- $l := $labels -}}
        {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q` $l.job $l.cluster $l.namespace $l.environment $l.team -}}
        {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
        {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
        {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
        {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopTruncationSpike.md
  - alert: WhystopStopSequenceAnomaly
    expr: whystop:page:since{signal="stop_anomaly"}
    for: 1m
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopStopSequenceAnomaly.md
  - alert: WhystopRepetitionLoops
    expr: whystop:page:since{signal="repetition"}
    for: 2m
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopRepetitionLoops.md
  - alert: WhystopOutputUnusable
    expr: whystop:page:since{signal="unusable"}
    for: 2m
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopOutputUnusable.md
  - alert: WhystopCallsRejected
    expr: whystop:page:since{signal="rejected"}
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopCallsRejected.md
  - alert: WhystopCallsFailing
    expr: whystop:page:since{signal="failed"}
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopCallsFailing.md
  - alert: WhystopStreamsCut
    expr: whystop:page:since{signal="stream_cut"}
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopStreamsCut.md
  - alert: WhystopCancellationSpike
    expr: whystop:page:since{signal=~"timed_out|cancelled"}
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopCancellationSpike.md
  - alert: WhystopBadEndingsRising
    expr: whystop:page:since{signal="harmed"}
    for: 2m
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: *description7
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopBadEndingsRising.md
  - alert: WhystopStopSequenceShift
    expr: whystop:page:since{signal=~"stopped|not_stopped"}
    for: 4m
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: |-
        {{- $l := $labels -}}
        {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,whystop_workload=%q,whystop_origin=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.whystop_workload $l.whystop_origin -}}
        Workload {{ $l.whystop_workload }}{{ with $l.whystop_origin }}, origin {{ . }}{{ end }}
        {{- with printf `whystop:level{%s,of="stops"}` $s | query }}: {{ first . | value | printf "%.2f" | humanizePercentage }} of replies end at a stop
        {{- with printf `last_over_time(whystop:past:level{%s,of="stops"}[1h])` $s | query }}, usually {{ first . | value | printf "%.2f" | humanizePercentage }}{{ end }}{{ end }}.
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopStopSequenceShift.md
  - alert: WhystopOutputCollapse
    expr: whystop:page:since{signal="short"}
    for: 5m
    labels:
      severity: *severity1
    annotations:
      summary: *summary2
      description: &description10 |-
        {{- $l := $labels -}}
        {{- $s := printf `job=%q,cluster=%q,namespace=%q,environment=%q,team=%q,whystop_workload=%q,whystop_origin=%q` $l.job $l.cluster $l.namespace $l.environment $l.team $l.whystop_workload $l.whystop_origin -}}
        Workload {{ $l.whystop_workload }}{{ with $l.whystop_origin }}, origin {{ . }}{{ end }}
        {{- with printf `whystop:level{%s,of="tokens"}` $s | query }}: {{ first . | value | printf "%.0f" }} tokens in the mean reply
        {{- with printf `last_over_time(whystop:past:level{%s,of="tokens"}[1h])` $s | query }}, usually {{ first . | value | printf "%.0f" }}{{ end }}{{ end }}.
      dashboard_url: *dashboard8
      settings: *settings9
      traces_url: *traces5
      command: *command6
      runbook_url: http://localhost:9090/user/WhystopOutputCollapse.md
# What can wait for the morning.
- name: whystop.alerts.tickets
  interval: 5m
  rules:
  - alert: WhystopCancellationSpike
    expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal="closed"})
    for: 15m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: the application closes more streams'
      description: *description7
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopCancellationSpike.md
  - alert: WhystopUnknownCauses
    expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal="unknown"})
    for: 15m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: more generations end for an unknown reason'
      description: *description7
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopUnknownCauses.md
  - alert: WhystopRpcCancellationSpike
    expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal="rpc_cancelled"})
    for: 15m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: RPCs are being cancelled'
      description: *description7
      dashboard_url: *dashboard4
      runbook_url: http://localhost:9090/user/WhystopRpcCancellationSpike.md
  - alert: WhystopBadEndingsRising
    expr: (time() - 5400) * group without (per, window, of) (whystop:rising{signal!~"harmed|closed|unknown|low_headroom|rpc_cancelled"})
    for: 15m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: more calls end badly ({{ $labels.signal }})'
      description: *description7
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopBadEndingsRising.md
  - alert: WhystopTruncationChronic
    expr: |
      (time() - 5400) * group without (per, window, of) (
        whystop:bad:share{signal="truncated", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="chronic_share"}
        and ignoring (window) sum_over_time(whystop:bad:1m{signal="truncated", per="origin"}[6h]) >= 10
      )
    for: 3h
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: replies have been truncated for hours'
      description: *description7
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopTruncationChronic.md
  - alert: WhystopStopSequenceChronic
    expr: |
      (time() - 5400) * group without (per, window, of) (
        whystop:bad:share{signal="stop_anomaly", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="chronic_share"}
        and ignoring (window) sum_over_time(whystop:bad:1m{signal="stop_anomaly", per="origin"}[6h]) >= 10
      )
    for: 3h
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: stops have been misfiring for hours'
      description: *description7
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopStopSequenceChronic.md
  - alert: WhystopBadEndingsChronic
    expr: |
      (time() - 5400) * group without (per, window, of) (
        whystop:bad:share{signal=~"failed|rejected|stream_cut|timed_out|cancelled|repetition|unusable", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="chronic_share"}
        and ignoring (window) sum_over_time(whystop:bad:1m{signal=~"failed|rejected|stream_cut|timed_out|cancelled|repetition|unusable", per="origin"}[6h]) >= 10
      )
    for: 3h
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: calls have ended badly for hours ({{ $labels.signal }})'
      description: *description7
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopBadEndingsChronic.md
  - alert: WhystopHeadroomLow
    expr: |
      (time() - 5400) * group without (per, window, of) (
        whystop:bad:share{signal="low_headroom", per="origin", window="90m"} >= on (job) group_left () whystop:tuned{name="headroom_share"}
        and ignoring (window) sum_over_time(whystop:bad:1m{signal="low_headroom", per="origin"}[6h]) >= 10
      )
    for: 15m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: replies are closing in on the token limit'
      description: *description7
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopHeadroomLow.md
  - alert: WhystopOutputCollapse
    expr: |
      (time() - 5400) * group without (per, window, of) (
        whystop:level{of="tokens"} / last_over_time(whystop:past:level{of="tokens"}[1h]) < on (job) group_left () whystop:tuned{name="collapse_ratio"}
        unless on (job, cluster, namespace, environment, team, whystop_workload) whystop:incident:since
      )
    for: 30m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: replies are far shorter than usual'
      description: *description10
      dashboard_url: *dashboard8
      runbook_url: http://localhost:9090/user/WhystopOutputCollapse.md
  - alert: WhystopStopSequenceShift
    expr: |
      max without (setting, value) (last_over_time(whystop:setting:new{setting="stops"}[50m]) unless last_over_time(whystop:setting:seen{setting="stops"}[8d] offset 1h))
      and count without (setting, value) (last_over_time(whystop:setting:seen{setting="stops"}[8d] offset 1h)) <= 10
    for: 10m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}: the stop sequences changed'
      description: Workload {{ $labels.whystop_workload }} sends stops that it had not sent in the week before.
      dashboard_url: *dashboard8
      settings: *settings9
      runbook_url: http://localhost:9090/user/WhystopStopSequenceShift.md
# Blind spots, where the other alerts cannot see.
- name: whystop.alerts.pipeline
  interval: 1m
  rules:
  - alert: WhystopTelemetryStopped
    expr: |
      max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110
      unless whystop:processes
      unless (last_over_time(whystop:processes[7d] offset 1d) unless count_over_time(whystop:processes[2h] offset 23h) >= 110)
    for: 20m
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}: telemetry has stopped'
      description: It had been reporting steadily, and has sent nothing for 20 minutes. No alert can see it.
      dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:9090/user/WhystopTelemetryStopped.md
  - alert: WhystopInternalErrors
    expr: sum_over_time(whystop:internal_errors:1m[30m]) >= on (job) group_left () whystop:tuned{name="internal_errors"}
    for: 5m
    keep_firing_for: 1h
    labels:
      severity: ticket
    annotations:
      summary: '{{ $labels.job }}: whystop is failing in its own code'
      description: '{{ $value }} faults at stage {{ $labels.whystop_stage }} in 30 minutes. The application is unharmed, but endings may be missing or unknown.'
      dashboard_url: http://localhost:3000/d/whystop-service?var-datasource=prometheus&var-job={{ urlquery $labels.job }}
      runbook_url: http://localhost:9090/user/WhystopInternalErrors.md
  - alert: WhystopRulesFailing
    expr: |
      max by (rule_group) (increase(prometheus_rule_evaluation_failures_total{rule_group=~".*;whystop[.].*"}[20m])) > 0
      or count(group by (job) (changes(whystop_generations_total{whystop_relayed_for=""}[10m]) > 0 or changes(whystop_generations{whystop_relayed_for=""}[10m]) > 0) unless on (job) last_over_time(whystop:threshold[15m]) > 0)
    for: 25m
    labels:
      severity: *severity1
    annotations:
      summary: whystop's rules are not working
      description: '{{ with $labels.rule_group }}A rule of {{ . }} fails to evaluate.{{ else }}Services that generate but have no threshold: {{ $value }}.{{ end }} Pages may be missed.'
      dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus
      runbook_url: http://localhost:9090/user/WhystopRulesFailing.md
  - alert: WhystopCollectorDown
    expr: |
      up{job="whystop"} == 0
      or (max_over_time(whystop:collectors[1d]) unless whystop:collectors)
      or count(max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110) > 1
        unless on () (whystop:processes or max_over_time(whystop:collectors[1d]))
    for: 15m
    labels:
      severity: *severity1
    annotations:
      summary: The Collector{{ with $labels.instance }} at {{ . }}{{ end }} is down
      description: Prometheus has not heard from it for 15 minutes. No alert can see the services that send to it.
      dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus
      runbook_url: http://localhost:9090/user/WhystopCollectorDown.md
  - alert: WhystopCollectorBacklog
    expr: max by (job, cluster, namespace, environment, team, instance) (otelcol_exporter_queue_size{job="whystop-collector"} / otelcol_exporter_queue_capacity{job="whystop-collector"}) > 0.5
    for: 10m
    labels:
      severity: ticket
    annotations:
      summary: The Collector at {{ $labels.instance }} cannot deliver
      description: Its queue is {{ $value | printf "%.2f" | humanizePercentage }} full. Once it is full, new spans or logs are refused.
      dashboard_url: http://localhost:3000/d/whystop-fleet?var-datasource=prometheus
      runbook_url: http://localhost:9090/user/WhystopCollectorBacklog.md
