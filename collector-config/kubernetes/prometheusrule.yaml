# Made from ../rules/ by `make generate`. The thresholds and links are in the last group.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: whystop
  labels:
    app.kubernetes.io/name: whystop
spec:
  groups:
  - name: whystop.alerts
    interval: 15s
    rules:
    - alert: WhystopTruncationSpike
      expr: whystop:truncation:spiking
      keep_firing_for: 15m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: replies are being truncated'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTruncationSpike.md'
    - alert: WhystopTruncationChronic
      expr: |
        max without (of, window) (
          whystop:share{signal="truncated", window="2h"} >= scalar(whystop:tunable{name="chronic_share"})
          and whystop:share{signal="truncated"} * ignoring (signal) group_left () whystop:trials{of="generations"}
            >= scalar(whystop:tunable{name="rise_events"})
          unless ignoring (window) whystop:share{signal="truncated", window="30m"} < scalar(whystop:tunable{name="chronic_share"}) / 2
        )
        or whystop:truncation:spiking
      for: 3h
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: replies have been truncated for hours'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTruncationChronic.md'
    - alert: WhystopFleetTruncation
      expr: |
        count by (gen_ai_request_model, signal) (
          group by (job, gen_ai_request_model, signal) (whystop:model:truncating{gen_ai_request_model!~"other|unknown"})
        )
      keep_firing_for: 20m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.gen_ai_request_model }}: replies are being truncated in {{ $value }} services'
        description: 'Model {{ $labels.gen_ai_request_model }}. {{- range printf "sort_desc(topk(10, whystop:model:truncating{gen_ai_request_model=%q}))"
          $labels.gen_ai_request_model | query }} Service {{ .Labels.job }}, workload {{ .Labels.whystop_workload
          }}: {{ .Value | humanizePercentage }} now, {{ with printf "whystop:usual:share{signal=''truncated'', job=%q,
          gen_ai_request_model=%q, whystop_workload=%q}" .Labels.job .Labels.gen_ai_request_model .Labels.whystop_workload
          | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with no past to compare{{ end
          }}.{{ end }}'
        settings: '{{- $new := printf "topk(10, whystop:settings:seen{gen_ai_request_model=%q} unless whystop:settings:usual
          and on (job, gen_ai_request_model, whystop_workload) whystop:model:truncating)" $labels.gen_ai_request_model
          | query -}} {{- range $i, $one := $new }}{{ if $i }} {{ end }}New in {{ .Labels.job }}: limit {{ .Labels.whystop_token_limit
          }}, stops {{ .Labels.whystop_request_stops }}. {{- else }}None of them reports a new limit or new stops.{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-fleet'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopFleetTruncation.md'
    - alert: WhystopProviderFailing
      expr: |
        count by (server_address, signal) (
          whystop:share:risen{signal="server_fault"} and on (job, server_address) whystop:server:failing
        )
      keep_firing_for: 15m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.server_address }}: calls are failing in {{ $value }} services'
        description: 'Server {{ $labels.server_address }} {{- with printf "topk(1, sum by (whystop_cause, whystop_cancellation_source)
          (sum_over_time(whystop:generations:1m{server_address=%q, whystop_cause=~''stream_cut|error|cancelled'',
          whystop_cancellation_source=~''|client_timeout|deadline|server''}[10m])))" $labels.server_address | query
          -}} , mostly {{ or (. | first | label "whystop_cancellation_source") (. | first | label "whystop_cause")
          }}{{ end }}. {{- range printf "sort_desc(topk(10, whystop:server:failing{server_address=%q}))" $labels.server_address
          | query }} Service {{ .Labels.job }}: {{ .Value | humanizePercentage }} now {{- with printf "whystop:usual:share{signal=''server_fault'',
          job=%q, server_address=%q}" .Labels.job .Labels.server_address | query -}} , usually {{ . | first | value
          | humanizePercentage }}{{ end }}.{{ end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-fleet'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopProviderFailing.md'
    - alert: WhystopStopSequenceAnomaly
      expr: |
        max without (of, window, kind) (
          label_replace(whystop:share:risen{signal="stop_anomaly"}, "whystop_finding_name", "$1", "kind", "(.*)")
        )
      for: 1m
      keep_firing_for: 15m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: stops are misfiring ({{ $labels.whystop_finding_name }})'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceAnomaly.md'
    - alert: WhystopStopSequenceShift
      expr: |
        max without (of, window) (
          whystop:share:risen{signal="stopped"}
          or whystop:share:risen{signal="not_stopped"}
            and 1 - whystop:share:risen < ignoring (window) group_left () (1 - whystop:usual:share{signal="not_stopped"}) / 2
        )
      for: 2m
      keep_firing_for: 10m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: far more replies end {{ if eq $labels.signal "stopped" }}at{{ else }}without{{
          end }} a stop sequence'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'
    - alert: WhystopStopSequenceShift
      expr: |
        count by (job, whystop_workload) (
          min by (job, whystop_workload, whystop_request_stops) (whystop:settings:first_seen{whystop_request_stops!="other"})
            > time() - 4 * 3600
            > on (job, whystop_workload) group_left () min by (job, whystop_workload) (whystop:settings:first_seen) + 3600
        )
        and count by (job, whystop_workload) (group by (job, whystop_workload, whystop_request_stops) (whystop:settings:first_seen)) <= 10
      for: 10m
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: the stop sequences changed'
        description: Service {{ $labels.job }}, workload {{ $labels.whystop_workload }} sends a set of stops that
          it had not sent in the day before.
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'
    - alert: WhystopRepetitionLoops
      expr: max without (of, window) (whystop:share:risen{signal="repetition"})
      for: 2m
      keep_firing_for: 10m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: replies are ending in loops'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRepetitionLoops.md'
    - alert: WhystopStreamsCut
      expr: |
        max without (of, window) (whystop:share:risen{signal="stream_cut"})
        unless on (job) last_over_time(whystop:server:failing[15m])
      for: 3m
      keep_firing_for: 15m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: streams are being cut'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStreamsCut.md'
    - alert: WhystopCancellationSpike
      expr: |
        max without (of, window, kind) (label_replace(
          whystop:share:risen{signal="cancelled"} unless (
            whystop:share:risen{kind=~"client_timeout|deadline|server"} and on (job) last_over_time(whystop:server:failing[15m])
          ),
          "whystop_cancellation_source", "$1", "kind", "(.*)"
        ))
      for: 3m
      keep_firing_for: 15m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: generations are being cancelled ({{ $labels.whystop_cancellation_source }})'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCancellationSpike.md'
    - alert: WhystopOutputCollapse
      expr: |
        min without (of, window) (
          whystop:share{signal="tokens"}
            < ignoring (window) group_left () whystop:usual:share{signal="tokens"} * scalar(whystop:tunable{name="collapse_ratio"})
          and ignoring (signal, kind) whystop:share:significant{signal="short"}
            >= ignoring (window) group_left () whystop:usual:share{signal="short"} + scalar(whystop:tunable{name="collapse_points"})
          and ignoring (signal, kind, window) whystop:share:risen{signal="short"}
        )
        unless on (job) last_over_time(whystop:server:failing[15m])
      for: 3m
      keep_firing_for: 10m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: replies are far shorter than usual'
        description: 'Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | printf "%.0f" }} tokens a reply now {{- with printf "whystop:usual:share{signal=''tokens'',
          job=%q, gen_ai_request_model=%q, whystop_workload=%q}" $labels.job $labels.gen_ai_request_model $labels.whystop_workload
          | query -}} , usually {{ . | first | value | printf "%.0f" }}{{ end }}.'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopOutputCollapse.md'
    - alert: WhystopHeadroomLow
      expr: |
        max without (of, window) (
          whystop:share:risen{signal="low_headroom"}
          or whystop:share{signal="low_headroom", window!="5m"} >= scalar(whystop:tunable{name="headroom_share"})
            and whystop:share{signal="low_headroom"} * ignoring (signal) group_left () whystop:trials{of="generations"}
              >= scalar(whystop:tunable{name="rise_events"})
        )
      for: 15m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: replies are closing in on the token limit'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopHeadroomLow.md'
    - alert: WhystopRpcCancellationSpike
      expr: |
        max without (of, window) (
          whystop:share:risen{signal="rpc_cancelled"}
            >= ignoring (window) group_left () whystop:usual:share{signal="rpc_cancelled"} * scalar(whystop:tunable{name="rpc_ratio"})
          and whystop:share:risen * ignoring (signal) group_left () whystop:trials{of="rpcs"} >= scalar(whystop:tunable{name="rpc_events"})
        )
      for: 7m
      keep_firing_for: 10m
      labels:
        severity: page
      annotations:
        summary: '{{ $labels.job }}: RPCs are being cancelled'
        description: '{{- $edge := printf "job=%q, span_kind=%q, whystop_rpc_peer=%q" $labels.job $labels.span_kind
          $labels.whystop_rpc_peer -}} Service {{ $labels.job }}, calls {{ if eq $labels.span_kind "SPAN_KIND_SERVER"
          }}from{{ else }}to{{ end }} {{ $labels.whystop_rpc_peer }}: {{ $value | humanizePercentage }} now {{-
          with printf "whystop:usual:share{%s}" $edge | query }}, usually {{ . | first | value | humanizePercentage
          }}{{ end }}. {{- with printf "topk(1, sum_over_time(whystop:rpc_cancellations:1m{%s}[10m]))" $edge | query
          }} Mostly by {{ . | first | label "whystop_cancellation_source" }}.{{ end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-fleet'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRpcCancellationSpike.md'
    - alert: WhystopUnknownCauses
      expr: max without (of, window) (whystop:share:risen{signal="unknown"})
      for: 15m
      keep_firing_for: 30m
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: more generations end for an unknown reason'
        description: '{{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model
          $labels.whystop_workload -}} {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name
          -}} Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload
          }}: {{ $value | humanizePercentage }} now, {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}"
          $who $labels.signal $kind | query -}} usually {{ . | first | value | humanizePercentage }}{{ else }}with
          no past to compare{{ end }}. {{- if eq $labels.signal "truncated" }} {{- with printf "topk(1, sum by (whystop_cause)
          (sum_over_time(whystop:generations:1m{%s, whystop_outcome=''truncated''}[30m])))" $who | query }} Mostly
          by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }} {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m])
          > 0))" $who | query }} Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name
          }}{{ end }}.{{ end }}'
        settings: '{{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
          {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q"
          $workload . }}{{ end -}} {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }} limit {{ $one.Labels.whystop_token_limit
          }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{
          end -}} {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})"
          $who $who | query -}} Now:{{ template "list" . }} {{- with printf "topk(3, whystop:settings:usual{%s}
          or on () whystop:settings:usual{%s})" $who $workload | query }} Before:{{ template "list" . }}{{ end }}{{
          end }}'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        traces_url: '{{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}} {{- if match "^(truncated|unknown)$"
          $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}} {{- if eq $labels.signal
          "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}} {{- if eq $labels.signal "stopped"
          }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}} {{- if eq $labels.signal "low_headroom"
          }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}} {{- if eq $labels.signal "repetition"
          }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}} {{- if printf "sum_over_time(whystop:findings:1m{job=%q,
          whystop_finding_name=''repetition_loop''}[30m]) > 0" $job | query -}} {{- $tags = "\"whystop.finding.repetition_loop\":\"true\""
          }}{{ end }}{{ end -}} {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\""
          }}{{ end -}} {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q"
          . }}{{ end -}} {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\""
          . }}{{ end -}} {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q"
          $tags . }}{{ end -}} {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q"
          $tags . }}{{ end -}} {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags
          . }}{{ end -}} {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q}
          or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query
          -}} {{- $job = . | first | label "job" }}{{ end }}{{ end -}} {{ query "whystop:link{to=''jaeger''}" |
          first | label "url" -}} /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf
          "{%s}" $tags | urlquery }}&lookback=2h'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopUnknownCauses.md'
    - alert: WhystopTelemetryStopped
      expr: |
        max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110
        unless whystop:processes
      for: 20m
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: telemetry has stopped'
        description: Service {{ $labels.job }} had been reporting steadily, and has sent nothing for 20 minutes.
          No alert can see it.
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTelemetryStopped.md'
    - alert: WhystopInternalErrors
      expr: sum_over_time(whystop:internal_errors:1m[30m]) >= scalar(whystop:tunable{name="internal_errors"})
      for: 5m
      keep_firing_for: 1h
      labels:
        severity: ticket
      annotations:
        summary: '{{ $labels.job }}: whystop is failing in its own code'
        description: 'Service {{ $labels.job }}: {{ $value }} faults at stage {{ $labels.whystop_stage }} in 30
          minutes. The application is unharmed, but endings may be missing or unknown.'
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-service?var-job={{
          $labels.job | urlquery }} {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end
          }} {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopInternalErrors.md'
    - alert: WhystopCollectorDown
      expr: up{job="whystop"} == 0
      for: 15m
      labels:
        severity: page
      annotations:
        summary: The Collector at {{ $labels.instance }} is down
        description: Prometheus has not reached it for 15 minutes. No alert can see the services that send to it.
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-fleet'
        traces_url: '{{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorDown.md'
    - alert: WhystopCollectorBacklog
      expr: |
        max by (job, instance) (
          otelcol_exporter_queue_size{job="whystop-collector"} / otelcol_exporter_queue_capacity{job="whystop-collector"}
        ) > 0.5
      for: 10m
      labels:
        severity: ticket
      annotations:
        summary: The Collector at {{ $labels.instance }} cannot deliver
        description: Its queue is {{ $value | humanizePercentage }} full. Once it is full, new spans or logs are
          refused.
        dashboard_url: '{{ query "whystop:link{to=''grafana''}" | first | label "url" }}/d/whystop-fleet'
        runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorBacklog.md'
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
    - record: whystop:past:trials
      expr: |
        min_over_time(whystop:trials:1d[4h])
        and (last_over_time(whystop:trials:1d[4h] offset 4h) or whystop:trials:1d{gen_ai_request_model=""})
    - record: whystop:past:share
      expr: |
        (
          min_over_time(whystop:share:1d{signal!="tokens"}[4h])
          or max_over_time(whystop:share:1d{signal="tokens"}[4h])
        )
        and (count_over_time(whystop:share:1d[4h]) >= ignoring (signal, kind) group_left () count_over_time(whystop:trials:1d[4h]))
        and ignoring (signal, kind) whystop:past:trials
    - record: whystop:settings:first_seen
      expr: min_over_time(whystop:settings:seen[1d])
    - record: whystop:settings:usual
      expr: |
        whystop:settings:first_seen < time() - 4 * 3600
        or whystop:settings:first_seen
          <= on (job, whystop_workload) group_left () min by (job, whystop_workload) (whystop:settings:first_seen) + 120
  - name: whystop.detection
    interval: 1m
    rules:
    - record: whystop:process:returned
      expr: |
        last_over_time(whystop_active[1m] offset 10s)
        and last_over_time(whystop_active[1d] offset 15m)
        unless last_over_time(whystop_active[15m] offset 70s)
    - record: whystop:generations:1m
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload, service_version, server_address,
                whystop_outcome, whystop_cause, whystop_cancellation_source, whystop_stop_sequence) (
          last_over_time(whystop_generations_total[1m] offset 10s)
            - last_over_time(whystop_generations_total[15m] offset 70s) >= 0
          or last_over_time(whystop_generations_total[1m] offset 10s)
            unless on (job, instance) whystop:process:returned
        )
    - record: whystop:findings:1m
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload, whystop_finding_name) (
          last_over_time(whystop_findings_total[1m] offset 10s)
            - last_over_time(whystop_findings_total[15m] offset 70s) >= 0
          or last_over_time(whystop_findings_total[1m] offset 10s)
            unless on (job, instance) whystop:process:returned
        )
    - record: whystop:tokens:1m
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (
          last_over_time(whystop_token_generated_sum[1m] offset 10s)
            - last_over_time(whystop_token_generated_sum[15m] offset 70s) >= 0
          or last_over_time(whystop_token_generated_sum[1m] offset 10s)
            unless on (job, instance) whystop:process:returned
        )
    - record: whystop:replies_up_to:1m
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload, le) (
          last_over_time(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[1m] offset 10s)
            - last_over_time(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[15m] offset 70s) >= 0
          or last_over_time(whystop_token_generated_bucket{le=~"(4|16|64|256|1024)(.0)?|.Inf"}[1m] offset 10s)
            unless on (job, instance) whystop:process:returned
        )
    - record: whystop:internal_errors:1m
      expr: |
        sum by (job, whystop_stage) (
          last_over_time(whystop_internal_errors_total[1m] offset 10s)
            - last_over_time(whystop_internal_errors_total[15m] offset 70s) >= 0
          or last_over_time(whystop_internal_errors_total[1m] offset 10s)
            unless on (job, instance) whystop:process:returned
        )
    - record: whystop:generations:1m
      labels:
        derived: 'true'
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload, service_version, server_address,
                whystop_outcome, whystop_cause, whystop_cancellation_source) (
          last_over_time(whystop_derived_generations_total[1m] offset 10s)
            - last_over_time(whystop_derived_generations_total[15m] offset 70s) >= 0
          or last_over_time(whystop_derived_generations_total[1m] offset 10s)
            - min_over_time(whystop_derived_generations_total[1m] offset 10s)
        )
        unless on (job) last_over_time(whystop_active[15m])
    - record: whystop:rpcs:1m
      expr: |
        sum by (job, span_kind, whystop_rpc_peer) (
          last_over_time(whystop_rpc_calls_total[1m] offset 10s)
            - last_over_time(whystop_rpc_calls_total[15m] offset 70s) >= 0
          or last_over_time(whystop_rpc_calls_total[1m] offset 10s)
            - min_over_time(whystop_rpc_calls_total[1m] offset 10s)
        )
    - record: whystop:rpc_cancellations:1m
      expr: |
        sum by (job, span_kind, whystop_rpc_peer, whystop_cancellation_source) (
          last_over_time(whystop_rpc_cancellations_total[1m] offset 10s)
            - last_over_time(whystop_rpc_cancellations_total[15m] offset 70s) >= 0
          or last_over_time(whystop_rpc_cancellations_total[1m] offset 10s)
            - min_over_time(whystop_rpc_cancellations_total[1m] offset 10s)
        )
    - record: whystop:settings:seen
      expr: |
        time() * group by (job, gen_ai_request_model, whystop_workload, whystop_token_limit, whystop_request_stops) (
          whystop_request_settings
        )
    - record: whystop:processes
      expr: count by (job) (whystop_active)
    - record: whystop:trials:1m
      labels:
        of: generations
      expr: sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m)
    - record: whystop:events:1m
      labels:
        of: generations
        signal: truncated
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="truncated"})
    - record: whystop:events:1m
      labels:
        of: generations
        signal: stream_cut
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_cause="stream_cut"})
    - record: whystop:events:1m
      labels:
        of: generations
        signal: unknown
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="unknown"})
    - record: whystop:events:1m
      labels:
        of: generations
        signal: cancelled
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload, kind) (
          label_replace(whystop:generations:1m{whystop_outcome="cancelled", whystop_cancellation_source!="shutdown"},
            "kind", "$1", "whystop_cancellation_source", "(.*)")
        )
    - record: whystop:events:1m
      labels:
        of: generations
        signal: stop_anomaly
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload, kind) (
          label_replace(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak"},
            "kind", "$1", "whystop_finding_name", "(.*)")
        )
    - record: whystop:events:1m
      labels:
        of: generations
        signal: low_headroom
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (whystop:findings:1m{whystop_finding_name="low_headroom"})
    - record: whystop:events:1m
      labels:
        of: generations
        signal: repetition
      expr: |
        max by (job, gen_ai_request_model, whystop_workload) (
          whystop:findings:1m{whystop_finding_name="repetition_loop"}
          or sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_cause="repetition"})
        )
    - record: whystop:trials:1m
      labels:
        of: completions
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="complete", whystop_cause!="end_or_stop"})
    - record: whystop:events:1m
      labels:
        of: completions
        signal: stopped
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_cause="stop_sequence"})
    - record: whystop:events:1m
      labels:
        of: completions
        signal: not_stopped
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload) (whystop:generations:1m{whystop_outcome="complete", whystop_cause!~"end_or_stop|stop_sequence"})
    - record: whystop:trials:1m
      labels:
        of: replies
      expr: sum by (job, gen_ai_request_model, whystop_workload) (whystop:replies_up_to:1m{le="+Inf"})
    - record: whystop:events:1m
      labels:
        of: replies
        signal: short
      expr: |
        sum by (job, gen_ai_request_model, whystop_workload, kind) (
          label_replace(whystop:replies_up_to:1m{le!="+Inf"},
            "kind", "$1", "le", "(.*)")
        )
    - record: whystop:events:1m
      labels:
        of: replies
        signal: tokens
      expr: whystop:tokens:1m
    - record: whystop:trials:1m
      labels:
        of: server_calls
      expr: sum by (job, server_address) (whystop:generations:1m{server_address!~"|other"})
    - record: whystop:events:1m
      labels:
        of: server_calls
        signal: server_fault
      expr: |
        sum by (job, server_address) (
          whystop:generations:1m{whystop_cause=~"stream_cut|error"}
          or whystop:generations:1m{whystop_cancellation_source=~"client_timeout|deadline|server"}
        )
    - record: whystop:trials:1m
      labels:
        of: rpcs
      expr: whystop:rpcs:1m
    - record: whystop:events:1m
      labels:
        of: rpcs
        signal: rpc_cancelled
      expr: sum by (job, span_kind, whystop_rpc_peer) (whystop:rpc_cancellations:1m)
    - record: whystop:trials
      labels:
        window: 2h
      expr: sum_over_time(whystop:trials:1m[2h]) > 0
    - record: whystop:trials
      labels:
        window: 30m
      expr: sum_over_time(whystop:trials:1m[30m]) > 0
    - record: whystop:trials
      labels:
        window: 5m
      expr: sum_over_time(whystop:trials:1m[5m]) > 0
    - record: whystop:share
      labels:
        window: 2h
      expr: |
        sum_over_time(whystop:events:1m[2h])
        / ignoring (signal, kind, window) group_left () whystop:trials{window="2h"}
    - record: whystop:share
      labels:
        window: 30m
      expr: |
        (sum_over_time(whystop:events:1m[30m]) or ignoring (window) 0 * whystop:share{window="2h"})
        / ignoring (signal, kind, window) group_left () whystop:trials{window="30m"}
    - record: whystop:share
      labels:
        window: 5m
      expr: |
        (sum_over_time(whystop:events:1m[5m]) or ignoring (window) 0 * whystop:share{window="2h"})
        / ignoring (signal, kind, window) group_left () whystop:trials{window="5m"}
    - record: whystop:usual:trials
      expr: |
        sum without (window) (
          0 * whystop:trials{window="2h"} + ignoring (window) whystop:past:trials
          or ignoring (window) 0 * whystop:trials{window="2h"}
            + ignoring (window, gen_ai_request_model) group_left () whystop:past:trials{gen_ai_request_model=""}
        )
    - record: whystop:usual:share
      expr: |
        sum without (window) (
          0 * whystop:share{window="2h"} + ignoring (window) whystop:past:share
          or ignoring (window) (0 * whystop:share{window="2h"} unless ignoring (window, signal, kind) whystop:past:trials)
            + ignoring (window, gen_ai_request_model) group_left () whystop:past:share{gen_ai_request_model=""}
          or ignoring (window) 0 * whystop:share{window="2h"} and ignoring (window, signal, kind) whystop:usual:trials
        )
    - record: whystop:line
      expr: |
        1 / (1 + (1 / whystop:usual:share{signal!="tokens"} - 1) / scalar(whystop:tunable{name="rise_odds"}))
          > whystop:usual:share + scalar(whystop:tunable{name="rise_points"})
        or whystop:usual:share{signal!="tokens"} + scalar(whystop:tunable{name="rise_points"})
    - record: whystop:share:z
      expr: |
        2 * (
          asin(sqrt(clamp_max(whystop:share >= ignoring (window) group_left () whystop:line, 1)))
            - ignoring (window) group_left () asin(sqrt(whystop:usual:share))
        ) / ignoring (signal, kind) group_left ()
          sqrt(1 / whystop:trials + ignoring (window) group_left () 1 / whystop:usual:trials)
    - record: whystop:share:significant
      expr: |
        whystop:share
        and whystop:share:z > scalar(whystop:tunable{name="rise_z"})
        and whystop:share * ignoring (signal, kind) group_left () whystop:trials
          > scalar(whystop:tunable{name="rise_events"}) - 0.5
    - record: whystop:share:recovered
      expr: |
        2 * (
          asin(sqrt(whystop:share{window!="2h"} < ignoring (window) group_left () whystop:line))
            - ignoring (window) group_left () asin(sqrt(clamp_max(max without (window) (whystop:share:significant), 1)))
        ) * ignoring (signal, kind) group_left () sqrt(whystop:trials) < -3
    - record: whystop:share:risen
      expr: |
        whystop:share:significant{window="5m"}
        or ignoring (window) whystop:share:significant{window="30m"}
          unless ignoring (window) whystop:share:recovered{window="5m"}
        or ignoring (window) whystop:share:significant{window="2h"}
          unless ignoring (window) whystop:share:recovered
    - record: whystop:truncation:spiking
      expr: |
        max without (of, window) (
          whystop:share:risen{signal="truncated"}
          or ignoring (window) whystop:share{signal="truncated", window!="2h"} >= scalar(whystop:tunable{name="new_workload_share"})
            and whystop:share{signal="truncated"} * ignoring (signal) group_left () whystop:trials{of="generations"}
              > scalar(whystop:tunable{name="rise_events"}) - 0.5
            unless on (job, whystop_workload)
              last_over_time(whystop:trials:1d{of="generations", gen_ai_request_model=""}[4h] offset 4h)
        )
    - record: whystop:truncation:leaning
      expr: |
        whystop:truncation:spiking
        or max without (of, window) (
          whystop:share{signal="truncated", window="5m"} and whystop:share:z > scalar(whystop:tunable{name="rise_z"}) / 2
        ) and on (gen_ai_request_model) whystop:truncation:spiking
    - record: whystop:model:truncating
      expr: |
        whystop:truncation:spiking
          and on (gen_ai_request_model)
            count by (gen_ai_request_model) (group by (job, gen_ai_request_model) (whystop:truncation:spiking))
              >= scalar(whystop:tunable{name="fleet_services"})
        or whystop:truncation:leaning
          and on (gen_ai_request_model)
            count by (gen_ai_request_model) (group by (job, gen_ai_request_model) (whystop:truncation:leaning))
              >= scalar(whystop:tunable{name="fleet_services"})
              >= count by (gen_ai_request_model) (group by (job, gen_ai_request_model) (whystop:trials{of="generations", window="5m"})) / 2
    - record: whystop:server:failing
      expr: |
        max by (job, server_address) (whystop:share:risen{signal="server_fault"})
        and on (server_address) count by (server_address) (whystop:share:risen{signal="server_fault"})
          >= scalar(whystop:tunable{name="fleet_services"})
  - name: whystop.tunables
    interval: 1m
    rules:
    - record: whystop:tunable
      labels:
        name: rise_z
      expr: '7'
    - record: whystop:tunable
      labels:
        name: rise_odds
      expr: '3'
    - record: whystop:tunable
      labels:
        name: rise_points
      expr: '0.03'
    - record: whystop:tunable
      labels:
        name: rise_events
      expr: '10'
    - record: whystop:tunable
      labels:
        name: past_trials
      expr: '200'
    - record: whystop:tunable
      labels:
        name: new_workload_share
      expr: '0.4'
    - record: whystop:tunable
      labels:
        name: chronic_share
      expr: '0.05'
    - record: whystop:tunable
      labels:
        name: fleet_services
      expr: '3'
    - record: whystop:tunable
      labels:
        name: collapse_ratio
      expr: '0.33'
    - record: whystop:tunable
      labels:
        name: collapse_points
      expr: '0.25'
    - record: whystop:tunable
      labels:
        name: headroom_share
      expr: '0.1'
    - record: whystop:tunable
      labels:
        name: rpc_ratio
      expr: '4'
    - record: whystop:tunable
      labels:
        name: rpc_events
      expr: '30'
    - record: whystop:tunable
      labels:
        name: internal_errors
      expr: '5'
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
