"""What an alert says, and how loudly, as Go templates that Prometheus expands.

A page gives the share beside the usual one, the commonest cause, and any new setting. Deeper diagnosis is
left to `whystop report`, whose command it carries. In every template, `$l` holds the labels of what it is about.
"""

# A template's action cannot be broken over lines.
# ruff: noqa: E501

from string import Template

from whystop.deploy.rules import links
from whystop.deploy.rules.labels import EDGE, MODEL, ORIGIN, SERVER, VERSION, WORKLOAD
from whystop.deploy.rules.links import let, selecting
from whystop.deploy.rules.promql import tidy
from whystop.deploy.rules.signals import ANY_KIND
from whystop.deploy.site import Site


class _Text(Template):
    delimiter = "§"  # Go's templates and PromQL have a use for $, @, % and braces


_WORDS = {
    "truncated": "replies are being truncated",
    "stop_anomaly": "stops are misfiring",
    "repetition": "replies are ending in loops",
    "unusable": "replies cannot be used",
    "rejected": "calls are being rejected",
    "failed": "calls are failing",
    "stream_cut": "streams are being cut",
    "timed_out": "generations are timing out",
    "cancelled": "generations are being cancelled",
    "harmed": "calls end badly in several ways",
    "stopped": "far more replies end at a stop",
    "not_stopped": "far more replies end without a stop",
    "short": "replies are far shorter after a change",
}
_OWN = let("l", "$labels")
_SERVICE = "{{ $labels.job }}{{ with $labels.environment }} ({{ . }}){{ end }}"
_PERCENT = '| value | printf "%.2f" | humanizePercentage'
# `$s` selects the alert's series. A window that has enough bad endings says more than one that has not.
_WORST = 'printf `topk(1, whystop:bad:share{%s,per="origin"} and whystop:bad:count >= 24 or on () whystop:bad:share{%[1]s})` $s | query'
_SHARE = """
    {{- $s := printf `%s,signal=%q` $f $l.signal }}
    {{- with $l.whystop_rpc_peer }}Peer {{ . }}{{ else }}Model {{ $l.gen_ai_request_model }}, workload {{ $l.whystop_workload }}{{ end }}
    {{- with $l.whystop_origin }}, origin {{ . }}{{ end }}
    {{- with §worst }}{{ $w := (first .).Labels }}
    {{- with $w.service_version }}, version {{ . }}{{ end }}: {{ first . §percent }} of calls in the last {{ $w.window }}
    {{- $f = printf `%s,per=%q,service_version=%q` $f $w.per $w.service_version }}
    {{- with printf `whystop:usual:share{%s,signal=%q}` $f $l.signal | query }}, usually {{ if ge (first . | value) 0.01 }}{{ first . §percent }}{{ else }}under 1%{{ end }}{{ else }}, with no baseline{{ end }}
    {{- range $i, $_ := printf `whystop:bad:share{%s,window=%q,signal!=%q,§kinds} >= 0.05` $f $w.window $l.signal | query | sortByLabel "signal" }}
    {{- if $i }},{{ else }}. With it:{{ end }} {{ . §percent }} {{ .Labels.signal }}{{ end }}{{ end }}.
    """
# An error's type says more than its cause only where the cause is no more than `error`.
_SUMMARY = """
    {{ if $labels.job }}§service{{ else }}{{ or $labels.server_address $labels.gen_ai_request_model }}{{ end }}:
    §words{{ end }}
    {{- with printf `topk(1, sum by (whystop_finding_name, whystop_cancellation_source, whystop_cause, error_type) (sum_over_time(whystop:endings:1m{%s}[30m])))` $s | query }}{{ $e := (first .).Labels }}
    {{- if eq $l.signal "failed" }}{{ with $e.error_type }} ({{ . }}){{ end }}
    {{- else if ne $l.signal "stream_cut" }} ({{ or $e.whystop_finding_name $e.whystop_cancellation_source $e.whystop_cause }}){{ end }}{{ end }}
    {{- if $labels.job }}{{ $s = printf `%s,whystop_origin=%q` $s $l.whystop_origin }}{{ with §worst }}: {{ first . §percent }}{{ end }}{{ with $l.gen_ai_request_model }} on {{ . }}{{ end }}
    {{- else }} in several services{{ end }}
    """
_MEMBERS = """
    {{- range $i, $_ := printf `topk by (job) (1, §shares whystop:shared{%s} or on (job) 0 * whystop:shared{%[1]s})` $m | query | sortByLabel "job" }}
    {{- if $i }}; {{ end }}{{ .Labels.job }}: {{ if .Value }}{{ . §percent }} {{ end }}{{ .Labels.signal }} on {{ .Labels.gen_ai_request_model }}{{ end }}
    """
_SHARING = """
    {{- $m := §selecting }}{{ with $l.gen_ai_request_model }}{{ $m = printf `%s,gen_ai_request_model=%q` $m . }}{{ end }}
    """
_SUBJECT = """
    {{- $l := $labels }}{{ if not $l.job }}§sharing
    {{- $l = (printf `topk(1, §shares whystop:shared{%s} or on () whystop:shared{%[1]s})` $m | query | first).Labels }}{{ end }}
    """
_SHARES = f"whystop:bad:share and ignoring (per, window, {ORIGIN}, {VERSION}, {SERVER})"
_LEVEL = """
    Workload {{ $l.whystop_workload }}{{ with $l.whystop_origin }}, origin {{ . }}{{ end }}
    {{- with printf `whystop:level{%s,of="§of"}` $s | query }}: {{ first . §format }} §words
    {{- with printf `last_over_time(whystop:past:level{%s,of="§of"}[1h])` $s | query }}, usually {{ first . §format }}{{ end }}{{ end }}.
    """
# Each setting's last two values before the incident opened: the very last may have come after the onset.
# A previous value is shown only if there was exactly one.
_CHANGES = """
    {{- range $i, $_ := printf `sort(topk by (setting) (2, last_over_time(whystop:setting:new{%s}[2h] @ %.0f)))` $s $value | query | sortByLabel "setting" }}{{ $c := .Labels }}
    {{- if $i }}; {{ else }}Changed: {{ end }}{{ $c.setting }} {{ $c.value }} at {{ (toTime .Value).Format "15:04Z" }}
    {{- with printf `last_over_time(whystop:setting:seen{%s,whystop_workload=%q,setting=%q,value!=""}[6h] @ %.0f offset 30s)` $s $c.whystop_workload $c.setting .Value | query }}
    {{- if eq (len .) 1 }} (was {{ first . | label "value" }}){{ end }}{{ end }}{{ end }}
    """
# A series `whystop:paging` applies to the alerts that have all of its labels. A 0 wins over a 1.
_PAGING = """
    {{- $pages := §pages }}{{ $quiet := §quiet }}
    {{- range query `min by (§labels) (whystop:paging)` }}{{ $applies := true }}
    {{- range $k, $v := .Labels }}{{ if ne $v (index $labels $k) }}{{ $applies = false }}{{ end }}{{ end }}
    {{- if $applies }}{{ if .Value }}{{ $pages = true }}{{ else }}{{ $quiet = true }}{{ end }}{{ end }}{{ end }}
    {{- if and $pages (not $quiet) }}§page{{ else }}§ticket{{ end }}
    """


def _flow(text: str, **values: str) -> str:
    return _Text(tidy(text).rstrip("\n")).substitute(values, percent=_PERCENT, worst=_WORST, shares=_SHARES)


def severity(site: Site) -> dict[str, str]:
    """The labels of an alert that pages, unless its environment or its team has made it a ticket."""
    names = "|".join(name.replace(".", "[.]") for name in site.ticket_environments)
    quiet = f"match `(?i)^({names})([^a-z]|$)` $labels.environment" if names else "false"
    given = {"pages": str(not site.shadow).lower(), "quiet": quiet, "labels": ", ".join(site.paging_labels)}
    labels = {"severity": _flow(_PAGING, **given, page=site.page_severity, ticket=site.ticket_severity)}
    return labels | ({"shadow": _flow(_PAGING, **given, page="", ticket="page")} if site.shadow else {})


def of_page(site: Site) -> dict[str, str]:
    """Give a page's text. It is the same for every signal, so that a rule file holds it once."""
    words = "{{- if " + "\n{{- else if ".join(
        f'eq $l.signal "{name}" }}}} {its}' for name, its in _WORDS.items()
    )
    kind = let("s", selecting(("job", *site.labels, MODEL, WORKLOAD, "signal")))
    summary = _subject(site.fleet_labels) + kind + _flow(_SUMMARY, service=_SERVICE, words=words)
    return of_ticket("", site) | {"summary": summary, **_ways_in(site)}


def of_shared(site: Site) -> dict[str, str]:
    """Word a page that several teams share. Each one's links lead to the worst of its own services."""
    says = {name: text for name, text in of_page(site).items() if name != "settings"}
    members = _OWN + f"{_sharing(site.fleet_labels)}\n{_flow(_MEMBERS)}"
    return says | {"description": members, "dashboard_url": links.dashboard_of_alert(site, "fleet")}


def of_ticket(words: str, site: Site, dashboard: str = "service") -> dict[str, str]:
    """Give a ticket's annotations. Its only link is to the dashboard, which leads to the traces."""
    feature = _OWN + let("f", selecting(("job", *site.labels, MODEL, WORKLOAD, ORIGIN, *EDGE)))
    return {
        "summary": f"{_SERVICE}: {words}",
        "description": feature + _flow(_SHARE, kinds=ANY_KIND),
        "dashboard_url": links.dashboard_of_alert(site, dashboard),
    }


def of_level(level: str, site: Site) -> dict[str, str]:
    """Describe an alert on the share that ends at a stop, or on the length of replies."""
    unit, form = {
        "stops": ("of replies end at a stop", _PERCENT),
        "tokens": ("tokens in the mean reply", '| value | printf "%.0f"'),
    }[level]
    route = _OWN + let("s", selecting(("job", *site.labels, WORKLOAD, ORIGIN)))
    return {"description": route + _flow(_LEVEL, of=level, words=unit, format=form)}


def of_new_stops(site: Site) -> dict[str, str]:
    return of_ticket("the stop sequences changed", site) | {
        "description": "Workload {{ $labels.whystop_workload }} sends stops that it had not sent in the week before.",
        "settings": _ways_in(site)["settings"],
    }


def _sharing(labels: tuple[str, ...]) -> str:
    """Sets `$m` to select those who share the alert's fault, and have its values of these labels."""
    return _flow(_SHARING, selecting=selecting((*labels, SERVER)))


def _subject(labels: tuple[str, ...]) -> str:
    """Sets `$l` to the alert's labels, or for a shared fault, to those of the worst of `_sharing`."""
    return _flow(_SUBJECT, sharing=_sharing(labels)) + "\n"


def _ways_in(site: Site) -> dict[str, str]:
    """Give a page's links, its command and its new settings.

    `settings` is empty where no new setting was seen, which does not show that nothing changed.
    """
    return {
        "settings": _OWN + let("s", selecting(("job", *site.labels))) + _flow(_CHANGES),
        "traces_url": _subject(site.labels) + links.traces(site),
        "command": _subject(site.labels) + links.command(site),
    }
