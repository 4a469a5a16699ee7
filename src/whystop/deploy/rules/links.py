"""An alert's links, as Go templates. Each carries the incident's time range, and escapes users' names."""

import json
from collections.abc import Mapping, Sequence

from whystop.deploy.rules.promql import MODEL, ORIGIN, WORKLOAD
from whystop.deploy.site import Site

_VARIABLES = {MODEL: "model", WORKLOAD: "workload", ORIGIN: "origin"}
ATTRIBUTES = {
    MODEL: "gen_ai.request.model",
    WORKLOAD: "whystop.workload",
    ORIGIN: "whystop.origin",
    "server_address": "server.address",
}
"""The span attribute that each label comes from."""


def let(name: str, pipeline: str) -> str:
    """A line that sets a template's variable, and writes nothing."""
    return f"{{{{- ${name} := {pipeline} -}}}}\n"


def quoted(text: str) -> str:
    """A string literal of Go's, for text of our own."""
    return f"`{text}`"


def selecting(labels: Sequence[str], source: str = "$labels") -> str:
    """A pipeline that gives PromQL's matchers for the values that `source` has for these labels."""
    values = " ".join(f"{source}.{label}" for label in labels)
    return f"printf {quoted(', '.join(f'{label}=%q' for label in labels))} {values}"


def address(to: str, label: str = "url") -> str:
    return f'query `whystop:link{{to="{to}"}}` | first | label "{label}"'


def time_range(since: str) -> str:
    """Sets `$from` and `$to`, in seconds. `since` is a pipeline that gives a query for the start.

    A notification is sent once and read later, so the range ends an hour from now.
    """
    start = quoted("(min(%s) or vector(time() - 3600)) - 1800")
    return let("from", f"printf {start} ({since}) | query | first | value") + let(
        "to", "query `vector(time() + 3600)` | first | value"
    )


def dashboard(uid: str, labels: Sequence[str]) -> str:
    """Follows `time_range`."""
    variables = "".join(
        f"\n{{{{- with $labels.{label} }}}}"
        f"&var-{_VARIABLES.get(label, label)}={{{{ . | urlquery }}}}{{{{ end }}}}"
        for label in labels
    )
    period = '{{ printf "from=%.0f000&to=%.0f000" $from $to }}'
    return f"{{{{ {address('grafana')} }}}}/d/{uid}?{period}{variables}"


def search_page(site: Site) -> str:
    page = "{{ %s }}/search" if site.traces == "jaeger" else "{{ %s }}/explore"
    return page % address("jaeger" if site.traces == "jaeger" else "grafana")


def condition(site: Site, attribute: str, value: str | bool) -> str:
    """A format for printf, with any `%s` or `%q` that its arguments have."""
    if isinstance(value, bool):
        literal = '"true"' if site.traces == "jaeger" else "true"
    else:
        literal = value if value == "%q" else json.dumps(value)
    return f'"{attribute}":{literal}' if site.traces == "jaeger" else f"span.{attribute}={literal}"


def traces(site: Site, optional: Mapping[str, str]) -> str:
    """Follows `time_range`, and lines that set `$job` and `$tags`. `optional` maps attributes to values."""
    separator = "," if site.traces == "jaeger" else " && "
    lines = ""
    for attribute, value in optional.items():
        longer = quoted("%s" + separator + condition(site, attribute, "%q"))
        lines += f"{{{{- with {value} }}}}{{{{ $tags = printf {longer} $tags . }}}}{{{{ end -}}}}\n"
    # Traces know a service by its name, without the namespace that `job` may start with.
    lines += let("service", '$job | reReplaceAll "^[^/]*/" ""')
    if site.traces == "jaeger":
        return (
            f"{lines}{search_page(site)}?service={{{{ $service | urlquery }}}}"
            '&tags={{ printf "{%s}" $tags | urlquery }}'
            '{{ printf "&lookback=custom&start=%.0f000000&end=%.0f000000" $from $to }}'
        )
    pane = (
        '{"a":{"datasource":%q,"queries":[{"refId":"A","datasource":{"type":"tempo","uid":%q},'
        '"queryType":"traceql","query":%q}],"range":{"from":"%.0f000","to":"%.0f000"}}}'
    )
    return (
        lines
        + let("uid", address("tempo", "uid"))
        + let("search", "printf `{resource.service.name=%q && %s}` $service $tags")
        + f"{search_page(site)}?schemaVersion=1&panes="
        + f"{{{{ printf {quoted(pane)} $uid $uid $search $from $to | urlquery }}}}"
    )


def runbook(alert: str) -> str:
    return f"{{{{ {address('runbooks')} }}}}/{alert}.md"
