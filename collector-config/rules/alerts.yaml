groups:
  # Pages. They only read verdicts, so they can look often.
  - name: whystop.alerts
    interval: 15s
    rules:
      # The busiest service shows a shared fault first, and would page alone. So half the evidence
      # counts for the others, as long as they are at least half of those that could have the fault.
      - record: whystop:share:leaning
        labels:
          signal: truncated
        expr: |
          max without (window) (
            whystop:share:risen{signal="truncated"}
            or ignoring (window) whystop:share:high{signal="truncated", window=~"5m|20m"}
              and whystop:share:z{signal="truncated"} > on (job) group_left () whystop:threshold{name="rise_z"} / 2
              and on (cluster, environment, gen_ai_request_model) whystop:share:risen{signal="truncated"}
          )
      # It reads its own last value, so as to stand until the last of its services has recovered.
      - record: whystop:model:truncating
        expr: |
          whystop:share:leaning{signal="truncated"} and on (cluster, environment, gen_ai_request_model) (
            count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:share:risen{signal="truncated"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
            or count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:share:leaning{signal="truncated"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
              >= count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:trials{of="generations", window="5m"})) / 2
            or count by (cluster, environment, gen_ai_request_model) (group by (cluster, environment, gen_ai_request_model, job) (whystop:model:truncating))
          )
      - alert: WhystopFleetTruncation
        expr: count by (cluster, environment, gen_ai_request_model, signal) (group by (cluster, environment, gen_ai_request_model, signal, job) (whystop:model:truncating{gen_ai_request_model!~"other|unknown"}))
        keep_firing_for: 20m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.gen_ai_request_model }}: replies are being truncated in {{ $value }} services'
          description: |-
            {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Model {{ $labels.gen_ai_request_model }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}.
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- with printf `topk(1, sum by (whystop_cause) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` (printf `cluster=%q, environment=%q, gen_ai_request_model=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model) "10m" | query -}}
            {{- with or (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
            {{- range $top := printf `sort_desc(topk(10, topk by (job, cluster, namespace, environment, team, gen_ai_request_model, whystop_workload) (1, (whystop:share:risen{%[1]s} or ignoring (window) whystop:share:high{%[1]s, window="5m"} or ignoring (window) whystop:share:high{%[1]s, window="20m"}) and ignoring (window) whystop:model:truncating)))` $who | query }} Service {{ $top.Labels.job }}, workload {{ $top.Labels.whystop_workload }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were truncated
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}{{ end }}
          settings: |-
            {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $any := false -}}
            {{- range $top := printf `topk(10, group by (job, cluster, namespace, environment, team, whystop_workload) (whystop:model:truncating{%s}))` $who | query -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.whystop_workload -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}{{ if $any }} {{ end }}{{ $any = true }}Changed in {{ $top.Labels.job }}:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ end }}{{ end }}
            {{- if not $any }}No limit, stop, model or version is new in any of them.{{ end }}
          dashboard_url: |-
            {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `cluster=%q, environment=%q, gen_ai_request_model=%q, signal=%q` $labels.cluster $labels.environment $labels.gen_ai_request_model $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $job := "" -}}
            {{- with printf `topk(1, whystop:model:truncating{%s})` $who | query }}{{ $job = . | first | label "job" }}{{ end -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "truncated" }}{{ $tags = `"whystop.outcome":"truncated"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopFleetTruncation.md'
      # The busiest service shows a shared fault first, and would page alone. So half the evidence
      # counts for the others, as long as they are at least half of those that could have the fault.
      - record: whystop:share:leaning
        labels:
          signal: server_fault
        expr: |
          max without (window) (
            whystop:share:risen{signal="server_fault"}
            or ignoring (window) whystop:share:high{signal="server_fault", window=~"5m|20m"}
              and whystop:share:z{signal="server_fault"} > on (job) group_left () whystop:threshold{name="rise_z"} / 2
              and on (cluster, environment, server_address) whystop:share:risen{signal="server_fault"}
          )
      # It reads its own last value, so as to stand until the last of its services has recovered.
      - record: whystop:server:failing
        expr: |
          whystop:share:leaning{signal="server_fault"} and on (cluster, environment, server_address) (
            count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:share:risen{signal="server_fault"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
            or count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:share:leaning{signal="server_fault"})) >= scalar(whystop:tunable{name="fleet_services", job=""})
              >= count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:trials{of="server_calls", window="5m"})) / 2
            or count by (cluster, environment, server_address) (group by (cluster, environment, server_address, job) (whystop:server:failing))
          )
      - alert: WhystopProviderFailing
        expr: count by (cluster, environment, server_address, signal) (group by (cluster, environment, server_address, signal, job) (whystop:server:failing{server_address!~"other|unknown"}))
        keep_firing_for: 15m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.server_address }}: calls are failing in {{ $value }} services'
          description: |-
            {{- $who := printf `cluster=%q, environment=%q, server_address=%q, signal=%q` $labels.cluster $labels.environment $labels.server_address $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Server {{ $labels.server_address }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}.
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- with printf `topk(1, sum by (whystop_cancellation_source, whystop_cause) (sum_over_time(whystop:generations:1m{whystop_cause=~"stream_cut|error", %[1]s}[%[2]s]) or sum_over_time(whystop:generations:1m{whystop_cancellation_source=~"client_timeout|deadline|server", %[1]s}[%[2]s])) > 0)` (printf `cluster=%q, environment=%q, server_address=%q` $labels.cluster $labels.environment $labels.server_address) "10m" | query -}}
            {{- with or (. | first | label "whystop_cancellation_source") (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
            {{- range $top := printf `sort_desc(topk(10, topk by (job, cluster, namespace, environment, team, server_address) (1, (whystop:share:risen{%[1]s} or ignoring (window) whystop:share:high{%[1]s, window="5m"} or ignoring (window) whystop:share:high{%[1]s, window="20m"}) and ignoring (window) whystop:server:failing)))` $who | query }} Service {{ $top.Labels.job }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, server_address=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.server_address $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} calls
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No calls{{ end }} failed
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `cluster=%q, environment=%q, server_address=%q, signal=%q` $labels.cluster $labels.environment $labels.server_address $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `cluster=%q, environment=%q, server_address=%q, signal=%q` $labels.cluster $labels.environment $labels.server_address $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $job := "" -}}
            {{- with printf `topk(1, whystop:server:failing{%s})` $who | query }}{{ $job = . | first | label "job" }}{{ end -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "server_fault" }}{{ $tags = `"whystop.suspect":"true"` }}{{ end -}}
            {{- with $labels.server_address }}{{ $tags = printf `%s,"server.address":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopProviderFailing.md'
      # Risen edges that end at a service that generates, or at a model's server.
      # The value is 2 for a caller's side of an edge whose other side has risen too, and pages for both.
      - record: whystop:edge:generating
        expr: |
          max without (window, callee) (
            2 * group without () (label_replace(whystop:share:risen{of="rpcs", span_kind!="SPAN_KIND_SERVER"}, "callee", "$1", "whystop_rpc_peer", "([^.:]*).*")) and on (cluster, environment, callee) label_replace(whystop:share:risen{of="rpcs", span_kind="SPAN_KIND_SERVER"} and on (job, cluster, namespace, environment, team) last_over_time(whystop:trials:15m{of="generations"}[1d]), "callee", "$1", "job", "(?:[^/]*/)?([^.]*).*")
            or group without () (
              whystop:share:risen{of="rpcs", span_kind="SPAN_KIND_SERVER"} and on (job, cluster, namespace, environment, team) last_over_time(whystop:trials:15m{of="generations"}[1d])
              or label_replace(whystop:share:risen{of="rpcs", span_kind!="SPAN_KIND_SERVER"}, "callee", "$1", "whystop_rpc_peer", "([^.:]*).*") and on (cluster, environment, callee) label_replace(last_over_time(whystop:trials:15m{of="generations"}[1d]), "callee", "$1", "job", "(?:[^/]*/)?([^.]*).*")
              or whystop:share:risen{of="rpcs", span_kind!="SPAN_KIND_SERVER"} and on (job, cluster, namespace, environment, team, whystop_rpc_peer)
                label_replace(last_over_time(whystop:trials:15m{of="server_calls"}[1d]), "whystop_rpc_peer", "$1", "server_address", "(.*)")
            )
          )
      - alert: WhystopTruncationSpike
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="truncated"}
          )
        keep_firing_for: 15m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: replies are being truncated'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were truncated
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- with printf `topk(1, sum by (whystop_cause) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "truncated" }}{{ $tags = `"whystop.outcome":"truncated"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTruncationSpike.md'
      - alert: WhystopStopSequenceAnomaly
        expr: |
          max without (of, window, kind, whystop_origin) (
            label_replace(
            whystop:share:risen{signal="stop_anomaly"},
            "whystop_finding_name", "$1", "kind", "(.*)")
          )
        for: 1m
        keep_firing_for: 15m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: stops are misfiring ({{ $labels.whystop_finding_name }})'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} had the finding {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }}
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "stop_anomaly" }}{{ $tags = printf `"whystop.finding.%s":"true"` $labels.whystop_finding_name }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceAnomaly.md'
      - alert: WhystopStopSequenceShift
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal=~"stopped|not_stopped"}
          )
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: far more replies end {{ if eq $labels.signal "stopped" }}at{{ else }}without{{ end }} a stop sequence'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} complete replies
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No complete replies{{ end }} {{ if eq $top.Labels.signal "stopped" }}ended at a stop{{ end }}{{ if eq $top.Labels.signal "not_stopped" }}ended without a stop{{ end }}
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause="stop_sequence", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "stopped" }}{{ $tags = `"whystop.cause":"stop_sequence"` }}{{ end -}}
            {{- if eq $labels.signal "not_stopped" }}{{ $tags = `"whystop.outcome":"complete"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'
      - alert: WhystopRepetitionLoops
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="repetition"}
          )
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: replies are ending in loops'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} ended in a loop
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"repetition_loop", %[1]s}[%[2]s]) or sum_over_time(whystop:generations:1m{whystop_cause="repetition", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "repetition" }}{{ $tags = `"whystop.finding.repetition_loop":"true"` }}{{ end -}}
            {{- if not (printf `sum_over_time(whystop:findings:1m{whystop_finding_name=~"repetition_loop", job=%q}[2h]) > 0` $labels.job | query) }}{{ $tags = `"whystop.cause":"repetition"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRepetitionLoops.md'
      - alert: WhystopStreamsCut
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="stream_cut"}
            unless (whystop:share:risen{signal="stream_cut"}
              and on (job, cluster, namespace, environment, team) last_over_time(whystop:server:failing[15m]))
          )
        for: 3m
        keep_firing_for: 15m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: streams are being cut'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} had their stream cut
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_cause="stream_cut", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "stream_cut" }}{{ $tags = `"whystop.cause":"stream_cut"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStreamsCut.md'
      - alert: WhystopCancellationSpike
        expr: |
          max without (of, window, kind, whystop_origin) (
            label_replace(
            whystop:share:risen{signal="cancelled"}
            unless (whystop:share:risen{signal="cancelled", kind=~"client_timeout|deadline|server"}
              and on (job, cluster, namespace, environment, team) last_over_time(whystop:server:failing[15m])),
            "whystop_cancellation_source", "$1", "kind", "(.*)")
          )
        for: 1m
        keep_firing_for: 15m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: generations are being cancelled ({{ $labels.whystop_cancellation_source }})'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were cancelled by {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }}
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="cancelled", whystop_cancellation_source!="shutdown", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_cancellation_source -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "cancelled" }}{{ $tags = printf `"whystop.cancellation.source":"%s"` $labels.whystop_cancellation_source }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCancellationSpike.md'
      - alert: WhystopOutputCollapse
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="short"}
            unless (whystop:share:risen{signal="short"}
              and on (job, cluster, namespace, environment, team) last_over_time(whystop:server:failing[15m]))
          )
        for: 3m
        keep_firing_for: 10m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: replies are far shorter than usual'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} replies
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No replies{{ end }} had at most {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }} tokens
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `whystop:share{%s, signal="tokens", window=%q}` $own $in | query }} They average {{ . | first | value | printf "%.0f" }} tokens
            {{- with printf `whystop:usual:share{%s, signal="tokens"}` $own | query }}, usually {{ . | first | value | printf "%.0f" }}{{ end }}.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:replies_up_to:1m{le!="+Inf", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "short" }}{{ $tags = `"whystop.outcome":"complete"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopOutputCollapse.md'
      - alert: WhystopRpcCancellationSpike
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="rpc_cancelled"}
            and ignoring (window) whystop:edge:generating
            unless ignoring (window) whystop:edge:generating == 2
          )
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: RPCs are being cancelled'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, calls {{ if eq $labels.span_kind "SPAN_KIND_SERVER" }}from{{ else }}to{{ end }} {{ $labels.whystop_rpc_peer }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.span_kind $top.Labels.whystop_rpc_peer $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} RPCs
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No RPCs{{ end }} were cancelled
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer -}}
            {{- with printf `topk(1, sum by (whystop_cancellation_source) (sum_over_time(whystop:rpc_cancellations:1m{%[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_cancellation_source") }} Mostly by {{ . }}.{{ end }}{{ end }}{{ else }}.{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "rpc_cancelled" }}{{ $tags = `"whystop.suspect":"true"` }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRpcCancellationSpike.md'
  # What can wait for the morning.
  - name: whystop.alerts.tickets
    interval: 1m
    rules:
      - alert: WhystopRpcCancellationSpike
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="rpc_cancelled"}
            unless ignoring (window) whystop:edge:generating
          )
        for: 2m
        keep_firing_for: 10m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: RPCs are being cancelled'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, calls {{ if eq $labels.span_kind "SPAN_KIND_SERVER" }}from{{ else }}to{{ end }} {{ $labels.whystop_rpc_peer }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.span_kind $top.Labels.whystop_rpc_peer $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} RPCs
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No RPCs{{ end }} were cancelled
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer -}}
            {{- with printf `topk(1, sum by (whystop_cancellation_source) (sum_over_time(whystop:rpc_cancellations:1m{%[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_cancellation_source") }} Mostly by {{ . }}.{{ end }}{{ end }}{{ else }}.{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, span_kind=%q, whystop_rpc_peer=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.span_kind $labels.whystop_rpc_peer $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "rpc_cancelled" }}{{ $tags = `"whystop.suspect":"true"` }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopRpcCancellationSpike.md'
      - alert: WhystopTruncationChronic
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="truncated"}
            or whystop:share:lasting{signal="truncated"}
          )
        for: 3h
        keep_firing_for: 1h
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: replies have been truncated for hours'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} were truncated
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- with printf `topk(1, sum by (whystop_cause) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_cause") }} Mostly by {{ . }}.{{ end }}{{ end }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="truncated", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "truncated" }}{{ $tags = `"whystop.outcome":"truncated"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTruncationChronic.md'
      - alert: WhystopStopSequenceChronic
        expr: |
          max without (of, window, kind, whystop_origin) (
            label_replace(
            whystop:share:risen{signal="stop_anomaly"}
            or whystop:share:lasting{signal="stop_anomaly"},
            "whystop_finding_name", "$1", "kind", "(.*)")
          )
        for: 3h
        keep_firing_for: 1h
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: stops have been misfiring for hours ({{ $labels.whystop_finding_name }})'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} had the finding {{ $top.Labels.kind | reReplaceAll "[.]0$" "" }}
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"stop_premature|stop_missed|stop_near_miss|control_token_leak", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $who := printf `%s, kind=%q` $who $labels.whystop_finding_name -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "stop_anomaly" }}{{ $tags = printf `"whystop.finding.%s":"true"` $labels.whystop_finding_name }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceChronic.md'
      - alert: WhystopHeadroomLow
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="low_headroom"}
            or whystop:share:lasting{signal="low_headroom"}
          )
        for: 15m
        keep_firing_for: 1h
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: replies are closing in on the token limit'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} ended near the limit
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:findings:1m{whystop_finding_name=~"low_headroom", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "low_headroom" }}{{ $tags = `"whystop.finding.low_headroom":"true"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopHeadroomLow.md'
      - alert: WhystopUnknownCauses
        expr: |
          max without (of, window, kind, whystop_origin) (
            whystop:share:risen{signal="unknown"}
          )
        for: 15m
        keep_firing_for: 30m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: more generations end for an unknown reason'
          description: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
            {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, model {{ $labels.gen_ai_request_model }}, workload {{ $labels.whystop_workload }}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $top := first . }}{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}: {{ "" }}
            {{- $own := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, whystop_origin=%q` $top.Labels.job $top.Labels.cluster $top.Labels.namespace $top.Labels.environment $top.Labels.team $top.Labels.gen_ai_request_model $top.Labels.whystop_workload $top.Labels.whystop_origin -}}
            {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
            {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
            {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
            {{- with printf `%s / (%s > 0)` $events $trials | query -}}
            {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} generations
            {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No generations{{ end }} ended for an unknown reason
            {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
            {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
            {{- else }}, with no past to compare.{{ end }}
            {{- with printf `min(whystop:incident:since{%s})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
            {{- $from := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload -}}
            {{- with $top.Labels.whystop_origin }}{{ $from = $own }}{{ end -}}
            {{- "" }}
            {{- if not $top.Labels.whystop_origin }}
            {{- with printf `topk(1, sum by (whystop_origin) (sum_over_time(whystop:generations:1m{whystop_outcome="unknown", %[1]s}[%[2]s])) > 0)` $from $in | query -}}
            {{- with or (. | first | label "whystop_origin") }} Mostly from {{ . }}.{{ end }}{{ end }}{{ end }}
            {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
            {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
            {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
            {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}{{ else }}.{{ end }}
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.gen_ai_request_model }}&var-model={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, gen_ai_request_model=%q, whystop_workload=%q, signal=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.gen_ai_request_model $labels.whystop_workload $labels.signal -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:incident:since{%s}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $origin := "" -}}
            {{- with printf `topk(1, whystop:share:risen{%[1]s, whystop_origin!=""} or on () whystop:share:risen{%[1]s} or on () whystop:share:lasting{%[1]s, whystop_origin!=""} or on () whystop:share:lasting{%[1]s})` $who | query }}{{ $origin = . | first | label "whystop_origin" }}{{ end -}}
            {{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}
            {{- $job := $labels.job -}}
            {{- $tags := "" -}}
            {{- if eq $labels.signal "unknown" }}{{ $tags = `"whystop.outcome":"unknown"` }}{{ end -}}
            {{- with $labels.gen_ai_request_model }}{{ $tags = printf `%s,"gen_ai.request.model":%q` $tags . }}{{ end -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- with $origin }}{{ $tags = printf `%s,"whystop.origin":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopUnknownCauses.md'
      - alert: WhystopStopSequenceShift
        expr: |
          count by (job, cluster, namespace, environment, team, whystop_workload) (whystop:setting:new{setting="stops"})
          unless count by (job, cluster, namespace, environment, team, whystop_workload) (last_over_time(whystop:setting:seen:15m{setting="stops"}[1d])) > 10
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: the stop sequences changed'
          description: |-
            Service {{ $labels.job }}
            {{- with $labels.cluster }}, cluster {{ . }}{{ end }}
            {{- with $labels.namespace }}, namespace {{ . }}{{ end }}
            {{- with $labels.environment }}, environment {{ . }}{{ end }}
            {{- with $labels.team }}, team {{ . }}{{ end }}, workload {{ $labels.whystop_workload }} sends a set of stops that it had not sent in the week before.
          settings: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $at := printf `min(%s) + 1200 < time() or vector(time())` (printf `whystop:setting:new{%s, setting="stops"}` $who) | query | first | value -}}
            {{- $workload := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $in_use := $workload -}}
            {{- with $labels.gen_ai_request_model }}{{ $in_use = printf `%s, gen_ai_request_model=%q` $workload . }}{{ end -}}
            {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
            {{- if $new }}Changed:
            {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
            {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
            {{- end }}.{{ else }}No limit, stop, model or version is known to be new.
            {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
            {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}{{ end }}
          dashboard_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:setting:new{%s, setting="stops"}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
            {{- with $labels.whystop_workload }}&var-workload={{ . | urlquery }}{{ end }}
          traces_url: |-
            {{- $who := printf `job=%q, cluster=%q, namespace=%q, environment=%q, team=%q, whystop_workload=%q` $labels.job $labels.cluster $labels.namespace $labels.environment $labels.team $labels.whystop_workload -}}
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (printf `whystop:setting:new{%s, setting="stops"}` $who) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{- $job := $labels.job -}}
            {{- $tags := `"whystop.outcome":"complete"` -}}
            {{- with $labels.whystop_workload }}{{ $tags = printf `%s,"whystop.workload":%q` $tags . }}{{ end -}}
            {{- $service := $job | reReplaceAll "^[^/]*/" "" -}}
            {{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search?service={{ $service | urlquery }}&tags={{ printf "{%s}" $tags | urlquery }}{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopStopSequenceShift.md'
  # Blind spots, where the other alerts cannot see.
  - name: whystop.alerts.pipeline
    interval: 1m
    rules:
      - alert: WhystopTelemetryStopped
        expr: |
          max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110
          unless whystop:processes
        for: 20m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: telemetry has stopped'
          description: Service {{ $labels.job }} had been reporting steadily, and has sent nothing for 20 minutes. No alert can see it.
          dashboard_url: |-
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopTelemetryStopped.md'
      - alert: WhystopInternalErrors
        expr: sum_over_time(whystop:internal_errors:1m[30m]) >= on (job) group_left () whystop:threshold{name="internal_errors"}
        for: 5m
        keep_firing_for: 1h
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: whystop is failing in its own code'
          description: 'Service {{ $labels.job }}: {{ $value }} faults at stage {{ $labels.whystop_stage }} in 30 minutes. The application is unharmed, but endings may be missing or unknown.'
          dashboard_url: |-
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-service?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.job }}&var-job={{ . | urlquery }}{{ end }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopInternalErrors.md'
      - alert: WhystopCollectorDown
        expr: |
          up{job="whystop"} == 0
          or (max_over_time(whystop:collectors[1d]) unless whystop:collectors)
          or count(max_over_time(count_over_time(whystop:processes[2h])[6h:10m]) >= 110) > 1
            unless on () (whystop:processes or max_over_time(whystop:collectors[1d]))
        for: 15m
        labels:
          severity: page
        annotations:
          summary: The Collector{{ with $labels.instance }} at {{ . }}{{ end }} is down
          description: Prometheus has not heard from it for 15 minutes. No alert can see the services that send to it.
          dashboard_url: |-
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
          traces_url: '{{ query `whystop:link{to="jaeger"}` | first | label "url" }}/search'
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorDown.md'
      - alert: WhystopCollectorBacklog
        expr: max by (job, cluster, namespace, environment, team, instance) (otelcol_exporter_queue_size{job="whystop-collector"} / otelcol_exporter_queue_capacity{job="whystop-collector"}) > 0.5
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: The Collector at {{ $labels.instance }} cannot deliver
          description: Its queue is {{ $value | humanizePercentage | reReplaceAll "[.][0-9]*" "" }} full. Once it is full, new spans or logs are refused.
          dashboard_url: |-
            {{- $from := printf `(min(%s) or vector(time() - 3600)) - 1800` (`vector(time() - 1800)`) | query | first | value -}}
            {{- $to := query `vector(time() + 3600)` | first | value -}}
            {{ query `whystop:link{to="grafana"}` | first | label "url" }}/d/whystop-fleet?{{ printf "from=%.0f000&to=%.0f000" $from $to }}
            {{- with $labels.cluster }}&var-cluster={{ . | urlquery }}{{ end }}
            {{- with $labels.namespace }}&var-namespace={{ . | urlquery }}{{ end }}
            {{- with $labels.environment }}&var-environment={{ . | urlquery }}{{ end }}
            {{- with $labels.team }}&var-team={{ . | urlquery }}{{ end }}
          runbook_url: '{{ query `whystop:link{to="runbooks"}` | first | label "url" }}/WhystopCollectorBacklog.md'
