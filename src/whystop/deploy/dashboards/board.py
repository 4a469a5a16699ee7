"""What surrounds the panels: their places, the variables, the annotations and the links."""

from collections.abc import Iterator, Sequence

from whystop.deploy.dashboards.panels import FULL_WIDTH, SOURCE, Json, Panel
from whystop.deploy.site import Site

GENERATIONS = "whystop:generations:1m"
_ON_TIME_RANGE_CHANGE = 2
_HIDDEN = 2


def board(
    uid: str,
    title: str,
    description: str,
    site: Site,
    *,
    variables: Sequence[Json],
    annotations: Sequence[Json],
    panels: Sequence[Panel],
    links: Sequence[Json] = (),
) -> Json:
    source = {
        "type": "datasource",
        "name": "datasource",
        "label": "Prometheus",
        "query": "prometheus",
        "current": {"text": site.prometheus_datasource, "value": site.prometheus_datasource},
    }
    others = _link("whystop") | {
        "type": "dashboards",
        "tags": ["whystop"],
        "keepTime": True,
        "includeVars": True,
    }
    return {
        "uid": uid,
        "title": title,
        "description": description,
        "tags": ["whystop"],
        "schemaVersion": 42,
        "editable": True,
        "time": {"from": "now-6h", "to": "now"},
        "refresh": "1m",
        "graphTooltip": 1,
        "links": [others, *links],
        "templating": {"list": [source, *variables]},
        "annotations": {"list": list(annotations)},
        "panels": list(_placed(panels)),
    }


def one_of(name: str, title: str, series: str, label: str) -> Json:
    return {
        "type": "query",
        "name": name,
        "label": title,
        "datasource": SOURCE,
        "query": f"label_values({series}, {label})",
        "refresh": _ON_TIME_RANGE_CHANGE,
        "sort": 1,
    }


def any_of(name: str, series: str, label: str) -> Json:
    """Match a label against a dashboard variable, whose `All` also takes the series that lack it."""
    return one_of(name, name.capitalize(), series, label) | {
        "multi": True,
        "includeAll": True,
        "allValue": ".*",
        "current": {"text": "All", "value": "$__all"},
    }


def hidden(variable: Json, pattern: str) -> Json:
    return variable | {"regex": pattern, "hide": _HIDDEN}


def chosen(labels: Sequence[str]) -> list[str]:
    """Matchers for the kept labels, each of which has a variable of its own name."""
    return [f'{label}=~"${{{label}}}"' for label in labels]


def select(metric: str, *matchers: str) -> str:
    return f"{metric}{{{', '.join(matchers)}}}"


def link(title: str, url: str) -> Json:
    return _link(title) | {"url": url, "targetBlank": True}


def deploys(labels: Sequence[str], *matchers: str) -> Json:
    """A version that is new in a step, in a service that had generated in the six hours before it.

    The step grows with the time range, so the query looks at the whole of it.
    """
    service = ", ".join(("job", *labels))
    versions = select("whystop:calls:1m", 'service_version!=""', *matchers)
    before = f"last_over_time({versions}[6h] offset $__interval)"
    query = (
        f"group by ({service}, service_version) (last_over_time({versions}[$__interval]))"
        f" unless on ({service}, service_version) {before} and on ({service}) {before}"
    )
    return _annotation("Deploys", "blue", query, "{{job}} {{service_version}}", labels)


def alerts(labels: Sequence[str], *matchers: str) -> Json:
    firing = select("ALERTS", 'alertname=~"Whystop.*"', 'alertstate="firing"', *matchers)
    return _annotation(
        "Alerts",
        "red",
        f"last_over_time({firing}[$__interval])",
        "{{alertname}} {{job}}",
        ("severity", *labels),
    )


def _annotation(name: str, colour: str, query: str, title: str, tags: Sequence[str]) -> Json:
    return {
        "name": name,
        "datasource": SOURCE,
        "enable": True,
        "iconColor": colour,
        "expr": query,
        "step": "60s",
        "titleFormat": title,
        "tagKeys": ",".join(tags),
    }


def _link(title: str) -> Json:
    return {
        "type": "link",
        "title": title,
        "tooltip": "",
        "icon": "",
        "tags": [],
        "asDropdown": False,
        "includeVars": False,
        "keepTime": False,
        "targetBlank": False,
    }


def _placed(panels: Sequence[Panel]) -> Iterator[Json]:
    left = top = bottom = 0
    for number, panel in enumerate(panels, 1):
        if left + panel.width > FULL_WIDTH:
            left, top = 0, bottom
        yield {
            "id": number,
            "gridPos": {"x": left, "y": top, "w": panel.width, "h": panel.height},
            **panel.model,
        }
        left, bottom = left + panel.width, max(bottom, top + panel.height)
