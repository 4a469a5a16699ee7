"""Runs `whystop init`, and reads what it wrote."""

import atexit
import shutil
import tempfile
from functools import cache
from pathlib import Path

import yaml

from whystop.cli.main import main

SETTINGS = """\
grafana_url: https://grafana.example/
traces: tempo
tempo_datasource: traces-1
runbooks_url: https://wiki.example/whystop
labels: [environment, region, environment]
page_severity: critical
ticket_severity: warning
thresholds:
  page_ratio: 8
service_thresholds:
  shop/checkout: {page_share: 0.1}
"""
RECORD = "whystop-init.yaml"
LINKS = [f"--{name}-url=https://{name}.example" for name in ("grafana", "jaeger", "runbooks")]
FLAGS = [
    "--grafana-url=https://grafana.example",
    "--traces=tempo",
    "--tempo-datasource=traces-1",
    "--runbooks-url=https://wiki.example/whystop",
    "--labels=environment,region",
    "--page-severity=critical",
    "--ticket-severity=warning",
    "--threshold=page_ratio=8",
    "--threshold=shop/checkout:page_share=0.1",
]


def init(folder, *arguments):
    assert main(["init", str(folder), *map(str, arguments)]) == 0
    return contents(folder)


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def rules(written):
    texts = [text for name, text in written.items() if name.startswith("collector-config/rules/")]
    groups = [group for text in texts for group in yaml.load(text, yaml.CSafeLoader)["groups"]]
    assert max(len(group["rules"]) for group in groups) <= 20  # Mimir's default limit
    return [rule for group in groups for rule in group["rules"]]


@cache
def by_flags():
    """A site that `FLAGS` has written. It is shared, so leave it as it is."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return init(Path(folder), *FLAGS)
