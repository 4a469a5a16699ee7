import re
from pathlib import Path

import pytest

from tests.support.initialised import LINKS, by_flags, contents, init, rules
from whystop.deploy import files
from whystop.deploy.site import Site

ROOT = Path(__file__).parents[2]


def test_with_no_settings_the_targets_together_are_what_the_project_holds():
    held = {
        f"{folder}/{name}": text
        for folder in ("collector-config", "dashboards", "docs/runbooks")
        for name, text in contents(ROOT / folder).items()
        if not name.startswith("secrets/") or name.endswith(".gitignore")
    }
    written = {name: text for its in files.by_target(Site()).values() for name, text in its.items()}
    assert [name for name in held | written if held.get(name) != written.get(name)] == [], (
        "run `make generate`"
    )
    assert rules(written)


@pytest.mark.parametrize(
    ("target", "only_here"),
    [("compose", "compose.yaml"), ("kubernetes", "kustomization.yaml"), ("own", "fragments/collector.yaml")],
)
def test_it_writes_one_target_with_the_rules_once_and_no_link_to_localhost(tmp_path, target, only_here):
    written = init(tmp_path, f"--target={target}", *LINKS)
    marks = ("compose.yaml", "kustomization.yaml", "fragments/collector.yaml")
    assert [name for name in marks if f"collector-config/{name}" in written] == [only_here]
    [alerts] = [text for text in written.values() if "alert: WhystopCallsFailing" in text]
    assert "localhost" not in alerts


def test_the_runbooks_link_only_to_what_it_writes():
    runbooks = {name.rpartition("/")[2]: text for name, text in by_flags().items() if "runbooks/" in name}
    targets = {target for text in runbooks.values() for target in re.findall(r"\]\(([^)#]+)", text)}
    assert targets
    assert targets <= runbooks.keys()
