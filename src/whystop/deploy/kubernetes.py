"""The parts of the kustomize base that depend on the site. The Collector's own manifest does not."""

from collections.abc import Iterable, Mapping

from whystop.deploy import alertmanager
from whystop.deploy.site import Site
from whystop.deploy.yaml_text import COMMENT, dump

_PART_OF = {"app.kubernetes.io/part-of": "whystop"}


def kustomization(overlays: Iterable[str]) -> str:
    settings = {
        COMMENT: "Where traces go: Jaeger's or Tempo's OTLP/gRPC port. docs/collector.md has the rest.",
        "name": "whystop-collector-settings",
        "literals": ["JAEGER_HOST=jaeger-collector", "JAEGER_OTLP_PORT=4317", "LISTEN_HOST=0.0.0.0"],
    }
    manifests = ("collector", "prometheusrule", "alertmanagerconfig")
    return _kustomization(
        "kubectl apply --server-side --namespace monitoring --kustomize collector-config",
        labels=[
            {
                COMMENT: "Add what your operator selects by, such as `release: kube-prometheus-stack`.",
                "pairs": _PART_OF,
            }
        ],
        resources=[*(f"kubernetes/{name}.yaml" for name in manifests), "../dashboards"],
        configMapGenerator=[settings, {"name": "whystop-collector", "files": ["collector.yaml", *overlays]}],
    )


def dashboards_kustomization(names: Iterable[str]) -> str:
    return _kustomization(
        "The dashboards as ConfigMaps, with the label that Grafana's sidecar looks for.",
        generatorOptions={"disableNameSuffixHash": True, "labels": {"grafana_dashboard": "1"}},
        configMapGenerator=[{"name": name, "files": [f"{name}.json"]} for name in names],
    )


def prometheus_rule(groups: Iterable[Mapping[str, object]]) -> str:
    return _resource(
        "monitoring.coreos.com/v1", "PrometheusRule", {"groups": list(groups)}, "The groups of ../rules/."
    )


def alertmanager_config(site: Site) -> str:
    heading = (
        "The operator confines this to alerts of its own namespace, unless the Alertmanager has "
        "`alertmanagerConfigMatcherStrategy: {type: None}`. Set that, or nothing is inhibited."
    )
    return _resource(
        "monitoring.coreos.com/v1alpha1", "AlertmanagerConfig", alertmanager.operator_spec(site), heading
    )


def _kustomization(heading: str, **parts: object) -> str:
    return dump({"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization", **parts}, heading)


def _resource(version: str, kind: str, spec: object, heading: str) -> str:
    metadata = {"name": "whystop", "labels": {"app.kubernetes.io/name": "whystop"}}
    return dump({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}, heading)
