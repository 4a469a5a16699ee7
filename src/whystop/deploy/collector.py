"""The Collector's configuration: collector.yaml beside this file, with each `# insert:` filled in."""

import json
import re
import textwrap
from collections.abc import Sequence
from importlib.resources import files

import yaml

from whystop.deploy import endings
from whystop.deploy.site import Site, attributes_of
from whystop.deploy.yaml_text import dump

_INSERT = re.compile(r"^( *)# insert: (.*)\n", re.MULTILINE)
_TOKEN_BUCKETS = [0.0, *(2.0**power for power in range(17))]
_COUNTING_PIPELINES = (
    "traces",
    "traces/derived",
    "traces/rpc",
    "traces/rpc_cancellations",
    "metrics",
    "metrics/sums",
    "metrics/processes",
    "metrics/spans",
    "metrics/export",
)
_FRAGMENT_HEADING = """whystop's part, for a Collector of your own: --config yours.yaml --config this.yaml

It reads from your receiver `otlp`, and serves the counts on port 8889. All else that it names has `whystop` \
in its name, so nothing of yours is replaced. docs/stack.md says what to add to your own pipelines."""


def configuration(site: Site) -> str:
    attributes = [attribute for label in site.labels for attribute in attributes_of(label)]
    resource = json.dumps(["service.name", "service.namespace", "service.version", *attributes])
    inserts: dict[str, Sequence[object]] = {
        "finish reasons": list(endings.finish_reasons()),
        "cancelling errors": list(endings.cancelling_errors()),
        "failing errors": list(endings.failing_errors()),
        "suspect findings": list(endings.suspect_findings()),
        "resource of a count": [f"keep_keys(resource.attributes, {resource})"],
        "buckets": [f'convert_exponential_histogram_to_histogram("midpoint", {_TOKEN_BUCKETS})'],
        "kept labels": [_kept_labels(site)] if site.labels else [],
    }

    def fill(marker: re.Match[str]) -> str:
        items = (f"- {item}\n" if isinstance(item, str) else dump([item]) for item in inserts[marker[2]])
        return textwrap.indent("".join(items), marker[1])

    return _INSERT.sub(fill, files(__package__).joinpath("collector.yaml").read_text(encoding="utf-8"))


def fragment(site: Site) -> str:
    """The pipelines that count, and the components that they use, under names of their own."""
    whole = yaml.safe_load(configuration(site))
    pipelines = {name: whole["service"]["pipelines"][name] for name in _COUNTING_PIPELINES}
    used = {name for pipeline in pipelines.values() for part in pipeline.values() for name in part}
    parts = {
        kind: {_own(name): settings for name, settings in whole[kind].items() if name in used}
        for kind in ("processors", "connectors", "exporters")
    }
    # A second limiter would set a second limit on the whole process.
    del parts["processors"][_own("memory_limiter")]
    # Each metric takes one way: whystop's this one, and all others the site's own pipeline.
    for name, compared in (("left_out", "=="), ("only", "!=")):
        dropped = [f'scope.name {compared} "whystop"']
        parts["processors"][f"filter/whystop_{name}"] = {"error_mode": "ignore", "metric_conditions": dropped}
    renamed = {
        _own(name): {
            kind: [one if one == "otlp" else _own(one) for one in part if one != "memory_limiter"]
            for kind, part in pipeline.items()
        }
        for name, pipeline in pipelines.items()
    }
    renamed[_own("metrics")]["processors"].insert(0, "filter/whystop_only")
    return dump({**parts, "service": {"pipelines": renamed}}, _FRAGMENT_HEADING)


def prometheus_otlp(site: Site) -> str:
    heading = (
        "For services that send OTLP straight to Prometheus 3. Add this to its configuration, and start it "
        "with --web.enable-otlp-receiver."
    )
    settings = {
        "otlp": {"promote_resource_attributes": ["service.version", *site.labels]},
        "storage": {"tsdb": {"out_of_order_time_window": "30m"}},
    }
    return dump(settings, heading)


def _kept_labels(site: Site) -> dict[str, object]:
    return {
        "#": "The labels that the rules keep.",
        "conditions": ['scope.name == "whystop" or IsMatch(metric.name, "^whystop[.]")'],
        "statements": [
            f'set(datapoint.attributes["{label}"], resource.attributes["{attribute}"]) '
            f'where resource.attributes["{attribute}"] != nil and datapoint.attributes["{label}"] == nil'
            for label in site.labels
            for attribute in attributes_of(label)
        ],
    }


def _own(component: str) -> str:
    kind, _, name = component.partition("/")
    return f"{kind}/whystop_{name}".rstrip("_")
