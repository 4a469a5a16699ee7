"""The files that a site's target needs, by their paths, which are the same in this project's own checkout."""

import json
from fnmatch import fnmatch
from pathlib import Path

from whystop.deploy import alertmanager, collector, kubernetes, rules
from whystop.deploy.dashboards import fleet, service
from whystop.deploy.site import Site
from whystop.deploy.yaml_text import dump

_ALWAYS = ("dashboards/*.json", "docs/runbooks/*.md", "collector-config/rule-tests.yaml")
_PROMETHEUS = ("prometheus.yaml", "rules/*.yaml", "targets/*.yaml")
_NOTIFYING = (*_PROMETHEUS, "alertmanager.yaml", "notifications.tmpl", "secrets/.gitignore")
_COLLECTOR = ("collector.yaml", "overlays/*.yaml")
_CONFIGURATION = {
    "compose": (*_NOTIFYING, *_COLLECTOR, "compose.yaml", "grafana/*/*.yaml", "jaeger*"),
    "kubernetes": (*_COLLECTOR, "kubernetes/*.yaml", "kustomization.yaml"),
    "own": (*_NOTIFYING, "fragments/*.yaml", "overlays/push.yaml", "jaeger-ui.json"),
}


def by_target(site: Site) -> dict[str, dict[str, str]]:
    made, found = generated(site), {}
    for target, its in _CONFIGURATION.items():
        patterns = [*_ALWAYS, *(f"collector-config/{pattern}" for pattern in its)]
        patterns += ["dashboards/kustomization.yaml"] if target == "kubernetes" else []
        own = {name: text for name, text in made.items() if any(fnmatch(name, one) for one in patterns)}
        found[target] = dict(sorted((_copied(*patterns) | own).items()))
    return found


def generated(site: Site) -> dict[str, str]:
    rule_files = rules.files(site)
    boards = {"whystop-fleet": fleet.dashboard(site), "whystop-service": service.dashboard(site)}
    overlays = sorted(name.partition("/")[2] for name in _copied("collector-config/overlays/*.yaml"))
    configuration = {
        "alertmanager.yaml": alertmanager.configuration(site),
        "collector.yaml": collector.configuration(site),
        "fragments/collector.yaml": collector.fragment(site),
        "fragments/prometheus-otlp.yaml": collector.prometheus_otlp(site),
        "grafana/datasources/prometheus.yaml": _grafana_datasource(site),
        "kubernetes/alertmanagerconfig.yaml": kubernetes.alertmanager_config(site),
        "kubernetes/prometheusrule.yaml": kubernetes.prometheus_rule(
            group for groups in rule_files.values() for group in groups
        ),
        "kustomization.yaml": kubernetes.kustomization(overlays),
        **{
            f"rules/{name}": dump({"groups": groups}, share_texts=True) for name, groups in rule_files.items()
        },
    }
    return {
        **{f"collector-config/{name}": text for name, text in configuration.items()},
        **{f"dashboards/{name}.json": json.dumps(model, indent=2) + "\n" for name, model in boards.items()},
        "dashboards/kustomization.yaml": kubernetes.dashboards_kustomization(boards),
    }


def _copied(*patterns: str) -> dict[str, str]:
    """The files that are the same for every site. pyproject.toml puts them into the wheel."""
    here = Path(__file__).parent
    root = here / "copied" if (here / "copied").is_dir() else here.parents[2]
    return {
        path.relative_to(root).as_posix(): path.read_text(encoding="utf-8")
        for pattern in patterns
        for path in root.glob(pattern)
    }


def _grafana_datasource(site: Site) -> str:
    # Grafana reads `$$` in this file as one `$`.
    in_jaeger = {"url": f"{site.jaeger_url}/trace/$${{__value.raw}}", "urlDisplayLabel": "Open in Jaeger"}
    trace = in_jaeger if site.traces == "jaeger" else {"datasourceUid": site.tempo_datasource}
    source = {
        "name": "Prometheus",
        "uid": site.prometheus_datasource,
        "type": "prometheus",
        "access": "proxy",
        "url": "http://prometheus:9090",
        "isDefault": True,
        "jsonData": {"timeInterval": "15s", "exemplarTraceIdDestinations": [{"name": "trace_id", **trace}]},
    }
    return dump({"apiVersion": 1, "datasources": [source]})
