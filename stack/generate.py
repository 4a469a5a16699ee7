"""`make generate`: writes the files that are made from others. A test keeps them up to date."""

from pathlib import Path

import yaml

from dashboards.source import fleet, service
from dashboards.source.panels import to_json
from stack.paths import CONFIG, ROOT
from stack.rules import rule_groups


class _Readable(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)


_Readable.add_representer(str, _Readable.represent_str)


def prometheus_rule() -> str:
    resource = {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PrometheusRule",
        "metadata": {"name": "whystop", "labels": {"app.kubernetes.io/name": "whystop"}},
        "spec": {"groups": rule_groups()},
    }
    header = "# Made from ../rules/ by `make generate`. The thresholds and links are in the last group.\n"
    return header + yaml.dump(resource, Dumper=_Readable, sort_keys=False, width=110)


def generated() -> dict[Path, str]:
    return {
        CONFIG / "kubernetes" / "prometheusrule.yaml": prometheus_rule(),
        ROOT / "dashboards" / "whystop-fleet.json": to_json(fleet.dashboard()),
        ROOT / "dashboards" / "whystop-service.json": to_json(service.dashboard()),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        print(path.relative_to(ROOT))
