"""What an alert says, as Go templates that Prometheus expands.

A page gives how many of how many, in what window, since when, from which origin, and what changed. The
templates here are written over several lines, which `_flow` joins without adding a space.
"""

# A template's action cannot be broken over lines.
# ruff: noqa: E501

from collections.abc import Sequence
from string import Template

from whystop.deploy.rules import links
from whystop.deploy.rules.changes import workload_labels
from whystop.deploy.rules.declarations import Alert, SharedAlert, Signal
from whystop.deploy.rules.links import let, quoted, selecting
from whystop.deploy.rules.promql import MODEL, ORIGIN, WORKLOAD, tidy
from whystop.deploy.site import Site


class _Text(Template):
    delimiter = "§"  # Go's templates and PromQL have a use for $, @, % and braces


_ORIGIN = "{{ with $top.Labels.whystop_origin }}, origin {{ . }}{{ end }}"
_HELPERS = """
    {{- define "percent" }}{{ $p := printf "vector(100 * %g)" . | query | first | value }}
    {{- if and (gt $p 0.0) (lt $p 0.5) }}under 1%{{ else }}{{ printf "%.0f" $p }}%{{ end }}{{ end -}}
    """
# Needs `$top`, a verdict's sample, and `$own`, the matchers of its subject. Sets `$in`, the window.
_FIGURES = """
    {{- $in := $top.Labels.window }}{{ $which := printf `%s, signal=%q, kind=%q` $own $top.Labels.signal $top.Labels.kind -}}
    {{- $events := printf `sum(sum_over_time(whystop:events:1m{%s}[%s]))` $which $in -}}
    {{- $trials := printf `sum(sum_over_time(whystop:trials:1m{%s, of=%q}[%s]))` $own $top.Labels.of $in -}}
    {{- with printf `%s / (%s > 0)` $events $trials | query -}}
    {{ query $events | first | value | printf "%.0f" }} of {{ query $trials | first | value | printf "%.0f" }} §{among}
    {{- print " " }}({{ template "percent" (. | first | value) }}){{ else }}No §{among}{{ end }} §{words}
    {{- print " " }}in the last {{ $in | reReplaceAll "m$" " minutes" | reReplaceAll "h$" " hours" }}
    {{- with printf `whystop:usual:share{%s}` $which | query }}, usually {{ template "percent" (. | first | value) }}.
    {{- else }}, with no past to compare.{{ end }}
    """
_MEAN = """
    {{- with printf `whystop:share{%s, signal="§{mean}", window=%q}` $own $in | query }} They average {{ . | first | value | printf "%.0f" }} tokens
    {{- with printf `whystop:usual:share{%s, signal="§{mean}"}` $own | query }}, usually {{ . | first | value | printf "%.0f" }}{{ end }}.{{ end }}
    """
_SINCE = """
    {{- with printf `min(§{since})` $who | query }} Since about {{ (. | first | value | toTime).Format "Jan 2 15:04" }} UTC.{{ end }}
    """
_MOSTLY = """
    {{- with printf `topk(1, sum by (§{labels}) (§{counted}) > 0)` §{arguments} | query -}}
    {{- with §{value} }} Mostly §{how} {{ . }}.{{ end }}{{ end }}
    """
_OTHER_ORIGINS = """
    {{- with printf `topk(3, group by (whystop_origin) (whystop:share:risen{%s, whystop_origin!="", whystop_origin!=%q}))` $who $top.Labels.whystop_origin | query }} Also from
    {{- range $i, $other := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_origin }}{{ end }}.{{ end }}
    """
_FINDINGS = """
    {{- with printf `sort_desc(topk(3, sum by (whystop_finding_name) (sum_over_time(whystop:findings:1m{%s}[%s])) > 0))` $from $in | query }} Findings:
    {{- range $i, $found := . }}{{ if $i }},{{ end }} {{ .Labels.whystop_finding_name }}{{ end }}.{{ end }}
    """
# Needs `$workload`, its matchers, and `$at`, when to look. Sets `$new`.
_NEW = """
    {{- $new := printf `sort(last_over_time(whystop:setting:new{%s}[30m] @ %.0f) > %.0f - 2 * 3600)` $workload $at $at | query -}}
    """
_CHANGES = """
    {{- range $i, $one := $new }}{{ if $i }};{{ end }} {{ .Labels.setting }} {{ .Labels.value }}
    {{- with printf `topk(1, last_over_time(whystop:setting:seen{%s, setting=%q, value!=%q}[1d] @ %.0f))` $workload .Labels.setting .Labels.value .Value | query }} (was {{ . | first | label "value" }}){{ end }}
    {{- end }}.
    """
_IN_USE = """
    {{- with printf `topk(3, group by (whystop_token_limit, whystop_request_stops) (whystop:settings:seen{%s}))` $in_use | query }} In use:
    {{- range $i, $one := . }}{{ if $i }};{{ end }} limit {{ .Labels.whystop_token_limit }}, stops {{ .Labels.whystop_request_stops }}{{ end }}.{{ end }}
    """


def _flow(text: str, **values: str) -> str:
    return _Text(tidy(text).rstrip("\n")).substitute(values)


def kind_label(signal: Signal) -> str:
    """The label under which an alert shows the signal's kind. A bucket's bound is only part of the method."""
    return "" if signal.with_mean else signal.kind


def of_alert(alert: Alert, site: Site) -> dict[str, str]:
    signal = alert.signals[0]
    subject = signal.among.subject
    identity = ("job", *site.labels, *subject.labels)
    who = let("who", selecting((*identity, "signal")))
    if kind := kind_label(signal):
        who += let("who", f"printf `%s, kind=%q` $who $labels.{kind}")
    # An origin says more than the whole of its workload.
    verdicts = " or on () ".join(
        f"whystop:share:{verdict}{{%[1]s{origin}}}"
        for verdict in ("risen", "lasting")
        for origin in (f', {ORIGIN}!=""', "")
    )
    top = f"printf `topk(1, {verdicts})` $who | query"
    since = "whystop:incident:since{%s}"
    period = who + links.time_range(f"printf {quoted(since)} $who")

    description = (
        f"{who}{_flow(_HELPERS)}\nService {{{{ $labels.job }}}}{_place(site.labels)}, {subject.words}"
        f"\n{{{{- with {top} }}}}{{{{ $top := first . }}}}"
        + (_ORIGIN if subject.by_origin else "")
        + ': {{ "" }}\n'
        + let("own", selecting((*identity, ORIGIN), "$top.Labels"))
        + _figures(alert.signals)
        + (f"\n{_flow(_MEAN, mean=signal.with_mean.name)}" if signal.with_mean else "")
        + f"\n{_flow(_SINCE, since=since)}\n"
        + _details(signal, identity)
        + "{{ else }}.{{ end }}"
    )
    says = {"summary": f"{{{{ $labels.job }}}}: {alert.summary}", "description": description}
    if subject.by_origin:
        says["settings"] = who + _settings(site, f"printf {quoted(since)} $who")
        says["dashboard_url"] = period + links.dashboard("whystop-service", identity)
    else:
        says["dashboard_url"] = period + links.dashboard("whystop-fleet", site.labels)
    optional = {
        links.ATTRIBUTES[label]: f"$labels.{label}" for label in identity if label in links.ATTRIBUTES
    }
    origin = ""
    if subject.by_origin:
        origin = (
            let("origin", '""') + f'{{{{- with {top} }}}}{{{{ $origin = . | first | label "{ORIGIN}" }}}}'
        )
        origin += '{{ end -}}\n{{- if eq $origin "other" }}{{ $origin = "" }}{{ end -}}\n'
        optional[links.ATTRIBUTES[ORIGIN]] = "$origin"
    tags = _tags(alert.signals, site)
    says["traces_url"] = period + origin + let("job", "$labels.job") + tags + links.traces(site, optional)
    return says


def of_shared_alert(alert: SharedAlert, fleet: Sequence[str], site: Site) -> dict[str, str]:
    signal, name = alert.signal, f"{{{{ $labels.{alert.shared} }}}}"
    subject = signal.among.subject
    identity = ("job", *site.labels, *subject.labels)
    who = let("who", selecting((*fleet, alert.shared, "signal")))
    since = "whystop:incident:since{%s}"
    period = who + links.time_range(f"printf {quoted(since)} $who")
    # A service that only leans has no incident yet, and is told of by its shortest high window.
    shares = (
        "whystop:share:risen{%[1]s}",
        *(f'whystop:share:high{{%[1]s, window="{w}"}}' for w in ("5m", "20m")),
    )
    members = f"({' or ignoring (window) '.join(shares)}) and ignoring (window) {alert.verdict}"
    members = f"topk by ({', '.join(identity)}) (1, {members})"
    each = f"printf {quoted(f'sort_desc(topk(10, {members}))')} $who | query"
    workload = f", workload {{{{ $top.Labels.{WORKLOAD} }}}}{_ORIGIN}" if subject.by_origin else ""
    description = (
        f"{who}{_flow(_HELPERS)}\n{alert.words} {name}{_place(fleet)}.\n{_flow(_SINCE, since=since)}\n"
        + _mostly(signal, signal.mostly, "by", f"({selecting((*fleet, alert.shared))})", '"10m"')
        + f'\n{{{{- range $top := {each} }}}} Service {{{{ $top.Labels.job }}}}{workload}: {{{{ "" }}}}\n'
        + let("own", selecting((*identity, ORIGIN), "$top.Labels"))
        + _figures([signal])
        + "{{ end }}"
    )
    says = {"summary": f"{name}: {alert.summary} in {{{{ $value }}}} services", "description": description}
    if subject.by_origin:
        says["settings"] = who + _settings_of_each(alert, site, f"printf {quoted(since)} $who")
    says["dashboard_url"] = period + links.dashboard("whystop-fleet", fleet)
    worst = f'{{{{- with printf `topk(1, {alert.verdict}{{%s}})` $who | query }}}}{{{{ $job = . | first | label "job" }}}}'
    says["traces_url"] = (
        period
        + let("job", '""')
        + worst
        + "{{ end -}}\n"
        + _tags([signal], site)
        + links.traces(site, {links.ATTRIBUTES[alert.shared]: f"$labels.{alert.shared}"})
    )
    return says


def of_new_stops(site: Site) -> dict[str, str]:
    identity = workload_labels(site)
    who = let("who", selecting(identity))
    since = 'printf `whystop:setting:new{%s, setting="stops"}` $who'
    period = who + links.time_range(since)
    tags = let("tags", quoted(links.condition(site, "whystop.outcome", "complete")))
    workload = {links.ATTRIBUTES[WORKLOAD]: f"$labels.{WORKLOAD}"}
    return {
        "summary": "{{ $labels.job }}: the stop sequences changed",
        "description": f"Service {{{{ $labels.job }}}}{_place(site.labels)}, "
        "workload {{ $labels.whystop_workload }} sends a set of stops that it had not sent in the week before.",
        "settings": who + _settings(site, since),
        "dashboard_url": period + links.dashboard("whystop-service", identity),
        "traces_url": period + let("job", "$labels.job") + tags + links.traces(site, workload),
    }


def recent_dashboard(uid: str, labels: Sequence[str]) -> str:
    return links.time_range("`vector(time() - 1800)`") + links.dashboard(uid, labels)


def _place(labels: Sequence[str]) -> str:
    return "".join(f"\n{{{{- with $labels.{label} }}}}, {label} {{{{ . }}}}{{{{ end }}}}" for label in labels)


def _figures(signals: Sequence[Signal]) -> str:
    kind = '{{ $top.Labels.kind | reReplaceAll "[.]0$" "" }}'
    words = "".join(
        f'{{{{ if eq $top.Labels.signal "{signal.name}" }}}}{signal.words.format(kind=kind)}{{{{ end }}}}'
        if len(signals) > 1
        else signal.words.format(kind=kind)
        for signal in signals
    )
    return _flow(_FIGURES, among=signals[0].among.words, words=words)


def _details(signal: Signal, identity: Sequence[str]) -> str:
    """`$from` selects the counts behind the verdict: in a named workload, those of every origin."""
    text = let("from", selecting(identity))
    if not signal.among.subject.by_origin:
        return text + _mostly(signal, signal.mostly, "by", "$from", "$in")
    text += f"{{{{- with $top.Labels.{ORIGIN} }}}}{{{{ $from = $own }}}}{{{{ end -}}}}\n"
    return "\n".join(
        (
            text + _mostly(signal, signal.mostly, "by", "$from", "$in"),
            f"{{{{- if not $top.Labels.{ORIGIN} }}}}",
            _mostly(signal, (ORIGIN,), "from", "$from", "$in") + "{{ end }}",
            _flow(_OTHER_ORIGINS),
            _flow(_FINDINGS),
        )
    )


def _mostly(signal: Signal, labels: Sequence[str], how: str, matchers: str, window: str) -> str:
    if not labels:
        return '{{- "" }}'
    counts = signal.counted if signal.bad == "rise" else (signal.among.counted,)
    counted = " or ".join(f"sum_over_time({count.selector('%[1]s')}[%[2]s])" for count in counts)
    value = "or " + " ".join(f'(. | first | label "{label}")' for label in labels)
    arguments = f"{matchers} {window}"
    return _flow(
        _MOSTLY, labels=", ".join(labels), counted=counted, arguments=arguments, value=value, how=how
    )


def _when(since: str) -> str:
    """Sets `$at`, a little after the start, so that the text stays the same while the alert stands."""
    query = quoted("min(%s) + 1200 < time() or vector(time())")
    return let("at", f"printf {query} ({since}) | query | first | value")


def _settings(site: Site, since: str) -> str:
    return (
        _when(since)
        + let("workload", selecting(workload_labels(site)))
        + let("in_use", "$workload")
        + f"{{{{- with $labels.{MODEL} }}}}{{{{ $in_use = printf `%s, {MODEL}=%q` $workload . }}}}{{{{ end -}}}}\n"
        + _flow(_NEW)
        + f"\n{{{{- if $new }}}}Changed:\n{_flow(_CHANGES)}"
        + "{{ else }}No limit, stop, model or version is known to be new.\n"
        + f"{_flow(_IN_USE)}{{{{ end }}}}"
    )


def _settings_of_each(alert: SharedAlert, site: Site, since: str) -> str:
    workloads = f"topk(10, group by ({', '.join(workload_labels(site))}) ({alert.verdict}{{%s}}))"
    return (
        _when(since)
        + let("any", "false")
        + f"{{{{- range $top := printf {quoted(workloads)} $who | query -}}}}\n"
        + let("workload", selecting(workload_labels(site), "$top.Labels"))
        + _flow(_NEW)
        + "\n{{- if $new }}{{ if $any }} {{ end }}{{ $any = true }}Changed in {{ $top.Labels.job }}:\n"
        + _flow(_CHANGES)
        + "{{ end }}{{ end }}\n{{- if not $any }}No limit, stop, model or version is new in any of them.{{ end }}"
    )


def _tags(signals: Sequence[Signal], site: Site) -> str:
    """Sets `$tags`, the search for a signal's own spans."""
    text = let("tags", '""')
    for signal in signals:
        ((attribute, value),) = signal.traces.items()
        search = quoted(links.condition(site, attribute, value).replace("{kind}", "%s"))
        if "%s" in search:
            search = f"printf {search} $labels.{signal.kind}"
        text += f'{{{{- if eq $labels.signal "{signal.name}" }}}}{{{{ $tags = {search} }}}}{{{{ end -}}}}\n'
        if signal.overlapping:
            # A loop that the server broke has the cause, and may have no finding.
            found = f"sum_over_time({signal.counted[0].selector('job=%q')}[2h]) > 0"
            cause = quoted(links.condition(site, "whystop.cause", signal.name))
            text += f"{{{{- if not (printf {quoted(found)} $labels.job | query) }}}}{{{{ $tags = {cause} }}}}"
            text += "{{ end -}}\n"
    return text
