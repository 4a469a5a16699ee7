"""Routes and inhibitions, once, for Alertmanager's own file and for the operator's AlertmanagerConfig."""

import re
from typing import Any

from whystop.deploy.rules.labels import FOLLOWS, MODEL, ORIGIN, SERVER, WORKLOAD
from whystop.deploy.site import Site
from whystop.deploy.yaml_text import COMMENT, dump

_HEADING = (
    "Choose where tickets go with the first `receiver:` line, and pages with the second: webhook, slack or "
    "pagerduty. Put that receiver's address or key in its file under secrets/. The files are read at each "
    "notification. It needs Alertmanager 0.26 or later."
)
_TICKET_TIMES = {"group_wait": "5m", "group_interval": "30m", "repeat_interval": "24h"}
_PAGE_TIMES = {"group_wait": "30s", "group_interval": "5m", "repeat_interval": "4h"}
_OURS, _SHARED = 'alertname =~ "Whystop.*"', 'alertname =~ "Whystop(FleetTruncation|ProviderFailing)"'
# Some names are both a page and a ticket. A page has a signal, which tells them apart in shadow mode too.
_WITH_SIGNAL = 'signal != ""'


def configuration(site: Site) -> str:
    whole = {"templates": ["notifications.tmpl"], "route": _route(site, "webhook", "webhook")}
    return dump(whole | {"inhibit_rules": _inhibitions(site), "receivers": _receivers()}, _HEADING)


def operator_spec(site: Site) -> Any:
    why = "These send nothing until you give them, say, slackConfigs. Your own routes still get every alert."
    route = {"matchers": [_OURS], **_route(site, "tickets", "pages")}
    receivers = [{COMMENT: why, "name": "pages"}, {"name": "tickets"}]
    return _for_operator({"route": route, "receivers": receivers, "inhibit_rules": _inhibitions(site)})


def _for_operator(part: object, key: str = "") -> object:
    """The operator has the same settings, with its keys in camel case and its matchers taken apart."""

    def renamed(name: str) -> str:
        return re.sub(r"_(.)", lambda letter: letter[1].upper(), name.replace("_matchers", "_match"))

    if isinstance(part, dict):
        return {renamed(name): _for_operator(value, name) for name, value in part.items()}
    if isinstance(part, list):
        return [_for_operator(item, key) for item in part]
    if key.endswith("matchers"):
        name, operator, quoted = str(part).split(" ", 2)
        return {"name": name, "matchType": operator, "value": quoted[1:-1]}
    return part


def _route(site: Site, for_tickets: str, for_pages: str) -> dict[str, object]:
    shared = {"matchers": [_SHARED], "group_by": [SERVER, MODEL, *site.fleet_labels]}
    pages = {"matchers": [f'severity = "{site.page_severity}"'], "receiver": for_pages, **_PAGE_TIMES}
    tickets = {"receiver": for_tickets, "group_by": ["alertname", "job", *site.labels], **_TICKET_TIMES}
    return tickets | {"routes": [pages | {"routes": [shared]}]}


def _inhibitions(site: Site) -> list[dict[str, object]]:
    """The rules mark which alerts follow another. Where that one is only a ticket, it hides no page."""
    workload = ["job", *site.labels, WORKLOAD]
    stops = 'alertname =~ "Whystop(TruncationSpike|StopSequenceAnomaly|StopSequenceShift|OutputCollapse)"'
    rules = {
        "A fault that several services share is one page for each owner.": (
            [_SHARED],
            [f'{FOLLOWS} = "shared"'],
            [*site.labels, "severity"],
        ),
        "A fault of a whole workload is not each route's.": (
            [_OURS, _WITH_SIGNAL, f'{ORIGIN} = ""'],
            [f'{FOLLOWS} = "workload"'],
            [*workload, "severity"],
        ),
        "Of the kinds of bad ending that began together, the first pages.": (
            [_OURS, _WITH_SIGNAL],
            [f'{FOLLOWS} = "route"'],
            [*workload, ORIGIN, "severity"],
        ),
        "The page already shows the change of stops.": (
            [stops, _WITH_SIGNAL],
            ['alertname = "WhystopStopSequenceShift"', 'signal = ""'],
            workload,
        ),
        "Replies that are cut are also near the limit.": (
            ['alertname = "WhystopTruncationSpike"'],
            ['alertname = "WhystopHeadroomLow"'],
            [*workload, MODEL],
        ),
        "Without a Collector, every service is silent.": (
            ['alertname = "WhystopCollectorDown"'],
            ['alertname = "WhystopTelemetryStopped"'],
            [],
        ),
    }
    return [
        {COMMENT: why, "source_matchers": source, "target_matchers": target, "equal": equal}
        for why, (source, target, equal) in rules.items()
    ]


def _receivers() -> list[dict[str, object]]:
    def first(annotation: str) -> str:
        return f"{{{{ (index .Alerts 0).Annotations.{annotation} }}}}"

    slack = {
        COMMENT: "The text is not markdown, so that a stop such as ``` or * shows as it is.",
        "api_url_file": "secrets/slack_url",
        "send_resolved": True,
        "title": '{{ template "whystop.slack.title" . }}',
        "title_link": first("dashboard_url"),
        "fallback": '{{ template "whystop.slack.title" . }}',
        "text": '{{ template "whystop.slack.text" . }}',
        "mrkdwn_in": ["fields"],
    }
    pagerduty = {
        COMMENT: "Alertmanager turns a detail that parses as a YAML list or mapping into one. "
        "None does that starts with a line of plain words.",
        "routing_key_file": "secrets/pagerduty_key",
        "severity": "critical",
        "description": '{{ template "whystop.title" . }}',
        "details": {"firing": '{{ len .Alerts.Firing }} firing\n\n{{ template "whystop.text" . }}'},
        "links": [
            {"text": text, "href": first(f"{text.lower()}_url")}
            for text in ("Dashboard", "Traces", "Runbook")
        ],
    }
    return [
        {"name": "webhook", "webhook_configs": [{"url_file": "secrets/webhook_url"}]},
        {"name": "slack", "slack_configs": [slack]},
        {"name": "pagerduty", "pagerduty_configs": [pagerduty]},
    ]
