# The alerts. Thresholds are in tunables.yaml, and each alert has a runbook in docs/runbooks/.
#
# Where one fault raises several, the one that says most has the shortest `for`, so that it is already
# firing when Alertmanager comes to inhibit the others.
groups:
  - name: whystop.alerts
    interval: 15s # these only read verdicts, so they can look often
    rules:
      - alert: WhystopTruncationSpike
        expr: whystop:truncation:spiking
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }}: replies are being truncated"
          description: &share >-
            {{- $who := printf "job=%q, gen_ai_request_model=%q, whystop_workload=%q" $labels.job $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- $kind := print $labels.whystop_cancellation_source $labels.whystop_finding_name -}}
            Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}:
            {{ $value | humanizePercentage }} now,
            {{ with printf "whystop:usual:share{%s, signal=%q, kind=%q}" $who $labels.signal $kind | query -}}
            usually {{ . | first | value | humanizePercentage }}{{ else }}with no past to compare{{ end }}.
            {{- if eq $labels.signal "truncated" }}
            {{- with printf "topk(1, sum by (whystop_cause) (sum_over_time(whystop:generations:1m{%s, whystop_outcome='truncated'}[30m])))" $who | query }}
            Mostly by {{ . | first | label "whystop_cause" }}.{{ end }}{{ end }}
            {{- with printf "sort_desc(topk(3, sum_over_time(whystop:findings:1m{%s}[5m]) > 0))" $who | query }}
            Findings:{{ range $i, $found := . }}{{ if $i }},{{ end }} {{ $found.Labels.whystop_finding_name }}{{ end }}.{{ end }}
          settings: &settings >-
            {{- $workload := printf "job=%q, whystop_workload=%q" $labels.job $labels.whystop_workload -}}
            {{- $who := $workload }}{{ with $labels.gen_ai_request_model }}{{ $who = printf "%s, gen_ai_request_model=%q" $workload . }}{{ end -}}
            {{- define "list" }}{{ range $i, $one := . }}{{ if $i }};{{ end }}
            limit {{ $one.Labels.whystop_token_limit }}, stops {{ $one.Labels.whystop_request_stops }} on {{ $one.Labels.gen_ai_request_model }}{{ end }}.{{ end -}}
            {{- with printf "topk(3, (whystop:settings:seen{%s} unless whystop:settings:usual) or on () whystop:settings:seen{%s})" $who $who | query -}}
            Now:{{ template "list" . }}
            {{- with printf "topk(3, whystop:settings:usual{%s} or on () whystop:settings:usual{%s})" $who $workload | query }}
            Before:{{ template "list" . }}{{ end }}{{ end }}
          dashboard_url: &service_dashboard >-
            {{ query "whystop:link{to='grafana'}" | first | label "url" }}/d/whystop-service?var-job={{ $labels.job | urlquery }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          # Jaeger knows a service by its name, without the namespace that `job` may start with.
          traces_url: &traces >-
            {{- $tags := "\"whystop.outcome\":\"complete\"" }}{{ $job := $labels.job -}}
            {{- if match "^(truncated|unknown)$" $labels.signal }}{{ $tags = printf "\"whystop.outcome\":%q" $labels.signal }}{{ end -}}
            {{- if eq $labels.signal "stream_cut" }}{{ $tags = "\"whystop.cause\":\"stream_cut\"" }}{{ end -}}
            {{- if eq $labels.signal "stopped" }}{{ $tags = "\"whystop.cause\":\"stop_sequence\"" }}{{ end -}}
            {{- if eq $labels.signal "low_headroom" }}{{ $tags = "\"whystop.finding.low_headroom\":\"true\"" }}{{ end -}}
            {{- if eq $labels.signal "repetition" }}{{ $tags = "\"whystop.cause\":\"repetition\"" -}}
            {{- if printf "sum_over_time(whystop:findings:1m{job=%q, whystop_finding_name='repetition_loop'}[30m]) > 0" $job | query -}}
            {{- $tags = "\"whystop.finding.repetition_loop\":\"true\"" }}{{ end }}{{ end -}}
            {{- if match "^(rpc_cancelled|server_fault)$" $labels.signal }}{{ $tags = "\"whystop.suspect\":\"true\"" }}{{ end -}}
            {{- with $labels.whystop_cancellation_source }}{{ $tags = printf "\"whystop.cancellation.source\":%q" . }}{{ end -}}
            {{- with $labels.whystop_finding_name }}{{ $tags = printf "\"whystop.finding.%s\":\"true\"" . }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf "%s,\"gen_ai.request.model\":%q" $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf "%s,\"whystop.workload\":%q" $tags . }}{{ end -}}
            {{- with $labels.server_address }}{{ $tags = printf "%s,\"server.address\":%q" $tags . }}{{ end -}}
            {{- if not $job }}{{ with printf "topk(1, whystop:model:truncating{gen_ai_request_model=%q} or whystop:server:failing{server_address=%q})" $labels.gen_ai_request_model $labels.server_address | query -}}
            {{- $job = . | first | label "job" }}{{ end }}{{ end -}}
            {{ query "whystop:link{to='jaeger'}" | first | label "url" -}}
            /search?service={{ $job | reReplaceAll "^[^/]*/" "" | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}&lookback=2h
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
        for: 3h # a spike starts to enter the baseline after four
        keep_firing_for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.job }}: replies have been truncated for hours"
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTruncationChronic.md'

      - alert: WhystopFleetTruncation
        expr: |
          count by (gen_ai_request_model, signal) (
            group by (job, gen_ai_request_model, signal) (whystop:model:truncating{gen_ai_request_model!~"other|unknown"})
          )
        keep_firing_for: 20m # outlasts the alerts that it inhibits
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.gen_ai_request_model }}: replies are being truncated in {{ $value }} services"
          description: >-
            Model {{ $labels.gen_ai_request_model }}.
            {{- range printf "sort_desc(topk(10, whystop:model:truncating{gen_ai_request_model=%q}))" $labels.gen_ai_request_model | query }}
            Service {{ .Labels.job }}, workload {{ .Labels.whystop_workload }}: {{ .Value | humanizePercentage }} now,
            {{ with printf "whystop:usual:share{signal='truncated', job=%q, gen_ai_request_model=%q, whystop_workload=%q}" .Labels.job .Labels.gen_ai_request_model .Labels.whystop_workload | query -}}
            usually {{ . | first | value | humanizePercentage }}{{ else }}with no past to compare{{ end }}.{{ end }}
          settings: >-
            {{- $new := printf "topk(10, whystop:settings:seen{gen_ai_request_model=%q} unless whystop:settings:usual and on (job, gen_ai_request_model, whystop_workload) whystop:model:truncating)" $labels.gen_ai_request_model | query -}}
            {{- range $i, $one := $new }}{{ if $i }} {{ end }}New in {{ .Labels.job }}: limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}.
            {{- else }}None of them reports a new limit or new stops.{{ end }}
          dashboard_url: &fleet_dashboard >-
            {{ query "whystop:link{to='grafana'}" | first | label "url" }}/d/whystop-fleet
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopFleetTruncation.md'

      - alert: WhystopProviderFailing
        expr: |
          count by (server_address, signal) (
            whystop:share:risen{signal="server_fault"} and on (job, server_address) whystop:server:failing
          )
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.server_address }}: calls are failing in {{ $value }} services"
          description: >-
            Server {{ $labels.server_address }}
            {{- with printf "topk(1, sum by (whystop_cause, whystop_cancellation_source) (sum_over_time(whystop:generations:1m{server_address=%q, whystop_cause=~'stream_cut|error|cancelled', whystop_cancellation_source=~'|client_timeout|deadline|server'}[10m])))" $labels.server_address | query -}}
            , mostly {{ or (. | first | label "whystop_cancellation_source") (. | first | label "whystop_cause") }}{{ end }}.
            {{- range printf "sort_desc(topk(10, whystop:server:failing{server_address=%q}))" $labels.server_address | query }}
            Service {{ .Labels.job }}: {{ .Value | humanizePercentage }} now
            {{- with printf "whystop:usual:share{signal='server_fault', job=%q, server_address=%q}" .Labels.job .Labels.server_address | query -}}
            , usually {{ . | first | value | humanizePercentage }}{{ end }}.{{ end }}
          dashboard_url: *fleet_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopProviderFailing.md'

      - alert: WhystopStopSequenceAnomaly
        expr: |
          max without (of, window, kind) (
            label_replace(whystop:share:risen{signal="stop_anomaly"}, "whystop_finding_name", "$1", "kind", "(.*)")
          )
        for: 1m
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }}: stops are misfiring ({{ $labels.whystop_finding_name }})"
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceAnomaly.md'

      # Tool calls also end without a stop, so a collapse needs the stops' own share to have halved.
      - alert: WhystopStopSequenceShift
        expr: |
          max without (of, window) (
            whystop:share:risen{signal="stopped"}
            or whystop:share:risen{signal="not_stopped"}
              and 1 - whystop:share:risen < ignoring (window) group_left () (1 - whystop:usual:share{signal="not_stopped"}) / 2
          )
        for: 2m
        keep_firing_for: 10m
        labels: {severity: page}
        annotations:
          summary: >-
            {{ $labels.job }}: far more replies end {{ if eq $labels.signal "stopped" }}at{{ else }}without{{ end }} a stop sequence
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'

      # A set of stops that is new in the last four hours, in a workload that has a past and few sets.
      - alert: WhystopStopSequenceShift
        expr: |
          count by (job, whystop_workload) (
            min by (job, whystop_workload, whystop_request_stops) (whystop:settings:first_seen{whystop_request_stops!="other"})
              > time() - 4 * 3600
              > on (job, whystop_workload) group_left () min by (job, whystop_workload) (whystop:settings:first_seen) + 3600
          )
          and count by (job, whystop_workload) (group by (job, whystop_workload, whystop_request_stops) (whystop:settings:first_seen)) <= 10
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.job }}: the stop sequences changed"
          description: >-
            Service {{ $labels.job }}, workload {{ $labels.whystop_workload }} sends a set of stops that it had not sent in the day before.
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'

      - alert: WhystopRepetitionLoops
        expr: max without (of, window) (whystop:share:risen{signal="repetition"})
        for: 2m
        keep_firing_for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }}: replies are ending in loops"
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRepetitionLoops.md'

      # WhystopProviderFailing speaks for the services that it names. That is decided here, because
      # these alerts have no server address for Alertmanager to match.
      - alert: WhystopStreamsCut
        expr: |
          max without (of, window) (whystop:share:risen{signal="stream_cut"})
          unless on (job) last_over_time(whystop:server:failing[15m])
        for: 3m
        keep_firing_for: 15m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }}: streams are being cut"
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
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
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }}: generations are being cancelled ({{ $labels.whystop_cancellation_source }})"
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCancellationSpike.md'

      # A few long replies sway a mean, so many of the replies must have become short too.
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
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }}: replies are far shorter than usual"
          description: >-
            Service {{ $labels.job }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}:
            {{ $value | printf "%.0f" }} tokens a reply now
            {{- with printf "whystop:usual:share{signal='tokens', job=%q, gen_ai_request_model=%q, whystop_workload=%q}" $labels.job $labels.gen_ai_request_model $labels.whystop_workload | query -}}
            , usually {{ . | first | value | printf "%.0f" }}{{ end }}.
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopOutputCollapse.md'

      # Replies can grow too slowly to count as a rise, so a fixed share fires it too.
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
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.job }}: replies are closing in on the token limit"
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopHeadroomLow.md'

      - alert: WhystopRpcCancellationSpike
        expr: |
          max without (of, window) (
            whystop:share:risen{signal="rpc_cancelled"}
              >= ignoring (window) group_left () whystop:usual:share{signal="rpc_cancelled"} * scalar(whystop:tunable{name="rpc_ratio"})
            and whystop:share:risen * ignoring (signal) group_left () whystop:trials{of="rpcs"} >= scalar(whystop:tunable{name="rpc_events"})
          )
        for: 7m # longer than one deploy's burst stays in the short window
        keep_firing_for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.job }}: RPCs are being cancelled"
          description: >-
            {{- $edge := printf "job=%q, span_kind=%q, whystop_rpc_peer=%q" $labels.job $labels.span_kind $labels.whystop_rpc_peer -}}
            Service {{ $labels.job }}, calls {{ if eq $labels.span_kind "SPAN_KIND_SERVER" }}from{{ else }}to{{ end }} {{ $labels.whystop_rpc_peer }}:
            {{ $value | humanizePercentage }} now
            {{- with printf "whystop:usual:share{%s}" $edge | query }}, usually {{ . | first | value | humanizePercentage }}{{ end }}.
            {{- with printf "topk(1, sum_over_time(whystop:rpc_cancellations:1m{%s}[10m]))" $edge | query }}
            Mostly by {{ . | first | label "whystop_cancellation_source" }}.{{ end }}
          dashboard_url: *fleet_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRpcCancellationSpike.md'

      # Blind spots: the alerts above cannot see.
      - alert: WhystopUnknownCauses
        expr: max without (of, window) (whystop:share:risen{signal="unknown"})
        for: 15m
        keep_firing_for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.job }}: more generations end for an unknown reason"
          description: *share
          settings: *settings
          dashboard_url: *service_dashboard
          traces_url: *traces
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopUnknownCauses.md'

      # Only for a service that had been running without a break: batch jobs come and go.
      - alert: WhystopTelemetryStopped
        expr: |
          max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110
          unless whystop:processes
        for: 20m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.job }}: telemetry has stopped"
          description: >-
            Service {{ $labels.job }} had been reporting steadily, and has sent nothing for 20 minutes. No alert can see it.
          dashboard_url: *service_dashboard
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTelemetryStopped.md'

      - alert: WhystopInternalErrors
        expr: sum_over_time(whystop:internal_errors:1m[30m]) >= scalar(whystop:tunable{name="internal_errors"})
        for: 5m
        keep_firing_for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.job }}: whystop is failing in its own code"
          description: >-
            Service {{ $labels.job }}: {{ $value }} faults at stage {{ $labels.whystop_stage }} in 30 minutes.
            The application is unharmed, but endings may be missing or unknown.
          dashboard_url: *service_dashboard
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopInternalErrors.md'

      - alert: WhystopCollectorDown
        expr: up{job="whystop"} == 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: "The Collector at {{ $labels.instance }} is down"
          description: Prometheus has not reached it for 15 minutes. No alert can see the services that send to it.
          dashboard_url: *fleet_dashboard
          traces_url: '{{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search'
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorDown.md'

      - alert: WhystopCollectorBacklog
        expr: |
          max by (job, instance) (
            otelcol_exporter_queue_size{job="whystop-collector"} / otelcol_exporter_queue_capacity{job="whystop-collector"}
          ) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The Collector at {{ $labels.instance }} cannot deliver"
          description: Its queue is {{ $value | humanizePercentage }} full. Once it is full, new spans or logs are refused.
          dashboard_url: *fleet_dashboard
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorBacklog.md'
