"""An alert's links and its command, as Go templates. Each escapes users' names.

An alert's `$value` is when it began. A link starts an hour earlier. A notification is sent once and read
later, so a link ends an hour from now.
"""

import json
from collections.abc import Sequence

from whystop.deploy.rules.labels import MODEL, ORIGIN, REPORTER, SERVER, WORKLOAD
from whystop.deploy.site import Site, attributes_of

_ATTRIBUTES = {
    "environment": attributes_of("environment")[0],
    MODEL: "gen_ai.request.model",
    WORKLOAD: "whystop.workload",
    ORIGIN: "whystop.origin",
}
"""The attribute that each label comes from."""
VARIABLES = {
    "service": {"job": "job", "model": MODEL, "workload": WORKLOAD, "origin": ORIGIN},
    "fleet": {"model": MODEL, "server": SERVER, "origin": ORIGIN},
}
"""Each dashboard's variables beside the kept labels, and the label that each selects by."""
# The signals whose spans have each outcome. Jaeger's search has no `or`, so the rest take all suspect spans.
_OUTCOMES = {
    "truncated": ("truncated",),
    "failed": ("failed", "stream_cut"),
    "cancelled": ("timed_out", "cancelled"),
    "complete": ("stopped", "not_stopped", "short"),
}
_START = "((toTime $value).Add -36e11)"
_END = 'printf "%.0f" (query `vector(time()+3600)` | first | value)'
# Traces know a service by its name, without the namespace that `job` may start with.
_NAME = '$r | reReplaceAll "^[^/]*/" ""'
_TRACEQL = f"printf `{{resource.service.name=%q && %s}}` ({_NAME}) $t"
_TEMPO_TRACES = 500


def let(name: str, pipeline: str) -> str:
    """A line that sets a template's variable, and writes nothing."""
    return f"{{{{- ${name} := {pipeline} -}}}}\n"


def selecting(labels: Sequence[str]) -> str:
    """A pipeline that gives PromQL's matchers for the values that `$l` has for these labels."""
    values = " ".join(f"$l.{label}" for label in labels)
    return f"printf `{','.join(f'{label}=%q' for label in labels)}` {values}"


def dashboard(site: Site, name: str) -> str:
    return f"{site.grafana_url}/d/whystop-{name}?var-datasource={site.prometheus_datasource}"


def dashboard_of_alert(site: Site, name: str) -> str:
    labels = "|".join((*(site.labels if name == "service" else site.fleet_labels), *VARIABLES[name].values()))
    named = '$k | reReplaceAll "^(whystop|gen_ai_request)_|_address$" ""'
    # A domain's wildcard is no value of a variable, so it is left out.
    return (
        f"{dashboard(site, name)}&from={{{{ {_START}.Unix }}}}000&to=now"
        f"{{{{ range $k, $v := $labels }}}}{{{{ if match `^({labels})=[^*]` (print $k `=` $v) }}}}"
        f"&var-{{{{ {named} }}}}={{{{ urlquery $v }}}}{{{{ end }}}}{{{{ end }}}}"
    )


def _reporter() -> str:
    """Sets `$r` to the service that has the spans of `$l`, which is its gateway where one counts for it."""
    calls = "whystop:generations:1m{job=%q,environment=%q}[2h]"
    found = f"printf `topk(1, sum by ({REPORTER}) (sum_over_time({calls})))` $l.job $l.environment | query"
    sender = f'or (first . | label "{REPORTER}") $r'
    return f"{{{{- $r := $l.job }}}}{{{{ with {found} }}}}{{{{ $r = {sender} }}}}{{{{ end -}}}}\n"


def _search(site: Site, bad_only: bool) -> str:
    """Sets `$t` to the conditions on the spans of `$l`, in the words of the site's back end."""

    def condition(attribute: str, literal: str) -> str:
        if site.traces == "jaeger":
            return f'"{attribute}":{json.dumps(literal) if literal == "true" else literal}'
        return f"{'resource' if attribute == _ATTRIBUTES['environment'] else 'span'}.{attribute}={literal}"

    def add(action: str, attribute: str, value: str) -> str:
        longer = f"%s{',' if site.traces == 'jaeger' else ' && '}{condition(attribute, '%q')}"
        return f"{{{{- {action} }}}}{{{{ $t = printf `{longer}` $t {value} }}}}{{{{ end -}}}}\n"

    first = condition("whystop.suspect", "true") if bad_only else 'span.whystop.outcome!=""'
    text = _reporter() + let("t", f"`{first}`")
    for outcome, signals in _OUTCOMES.items() if bad_only else ():
        is_one = "eq $l.signal " + " ".join(f'"{signal}"' for signal in signals)
        tag = condition("whystop.outcome", json.dumps(outcome))
        text += f"{{{{- if {is_one} }}}}{{{{ $t = `{tag}` }}}}{{{{ end -}}}}\n"
    text += "".join(add(f"with $l.{label}", attribute, ".") for label, attribute in _ATTRIBUTES.items())
    text += add("if ne $r $l.job", "whystop.relayed_for", "$l.job")
    return text


def traces(site: Site) -> str:
    text = _search(site, bad_only=True)
    if site.traces == "jaeger":
        return (
            f"{text}{site.jaeger_url}/search?service={{{{ {_NAME} | urlquery }}}}"
            "&tags={{ printf `{%s}` $t | urlquery }}&lookback=custom"
            f"&start={{{{ {_START}.Unix }}}}000000&end={{{{ {_END} }}}}000000"
        )
    pane = (
        '{"a":{"datasource":%q,"queries":[{"refId":"A","datasource":{"type":"tempo","uid":%[1]q},'
        '"queryType":"traceql","query":%q}],"range":{"from":"%d000","to":"now"}}}'
    )
    filled = f"printf `{pane}` `{site.tempo_datasource}` ({_TRACEQL}) {_START}.Unix"
    return f"{text}{site.grafana_url}/explore?schemaVersion=1&panes={{{{ {filled} | urlquery }}}}"


def command(site: Site) -> str:
    """Give the template of a page's command."""
    # Users' names are in single quotes, or escaped in an address, so that a shell reads them as text.
    if site.traces == "jaeger":
        name = f"""'{{{{ {_NAME} | reReplaceAll "'" `'"'"'` }}}}'"""
        since = f'{{{{ {_START}.Format "2006-01-02T15:04Z" }}}}'
        return f"{_reporter()}whystop report --jaeger {site.jaeger_url} --service={name} --since {since}"
    # Tempo is reached through Grafana, whose address the engineer has.
    get = "curl -fsS -w '\\n' -H \"Authorization: Bearer $GRAFANA_TOKEN\""
    api = f"{site.grafana_url}/api/datasources/proxy/uid/{site.tempo_datasource}/api"
    period = f"start={{{{ {_START}.Unix }}}}&end={{{{ {_END} }}}}&limit={_TEMPO_TRACES}"
    return (
        f"{_search(site, bad_only=False)}{get} '{api}/search?q={{{{ {_TRACEQL} | urlquery }}}}&{period}'"
        f" | jq -r '.traces[].traceID' | xargs -I ^ {get} '{api}/v2/traces/^' | whystop report -"
    )
