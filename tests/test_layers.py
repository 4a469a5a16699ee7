"""Data flows one way: each package imports only those below it. And each name means one thing."""

import ast
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "whystop"
PURE = ("model", "scan", "formats", "diagnosis")
# Each package may import only those before it.
ORDER = [
    *PURE,
    "process",
    "context",
    "export",
    "sinks",
    "runtime",
    "guards",
    "integrations",
    "activation",
    "proxy",
    "offline",
    "report",
    "replay",
    "deploy",
    "cli",
    "testing",
]
CLIENT_LIBRARIES = {"openai", "anthropic", "transformers", "torch", "httpx", "httpx2", "urllib3", "aiohttp"}


def trees(part=""):
    files = sorted((SOURCE / part).rglob("*.py"))
    assert files
    return [(file, ast.parse(file.read_text(encoding="utf-8"))) for file in files]


def imports(part, at_top_level=False):
    """(file, module) for each import in a package of ours."""
    for file, tree in trees(part):
        for node in tree.body if at_top_level else ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("part", PURE)
def test_the_middle_is_pure(part):
    outside = {module.split(".")[0] for _, module in imports(part)} - {"whystop"}
    assert outside <= sys.stdlib_module_names


def test_every_package_has_a_place():
    assert {folder.parent.name for folder in SOURCE.glob("*/__init__.py")} == set(ORDER)


@pytest.mark.parametrize("part", ORDER)
def test_nothing_imports_against_the_flow(part):
    barred = tuple(f"whystop.{later}" for later in ORDER[ORDER.index(part) + 1 :])
    assert [pair for pair in imports(part) if pair[1].startswith(barred)] == []


def test_only_integrations_patch():
    patching = {file.relative_to(SOURCE).parts[0] for file, name in imports("") if name.startswith("wrapt")}
    assert patching == {"integrations", "startup.py"}  # which only tells wrapt of an import


def test_no_module_imports_a_client_library_as_it_loads():
    loaded = imports("", at_top_level=True)
    assert [pair for pair in loaded if pair[1].split(".")[0] in CLIENT_LIBRARIES] == []


def test_the_top_holds_only_the_ways_in():
    assert {file.stem for file in SOURCE.glob("*.py")} == {"__init__", "__main__", "auto", "startup"}


def test_no_two_classes_share_a_name():
    classes = (node for _, tree in trees() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [
        name for name, count in Counter(node.name.lstrip("_") for node in classes).items() if count > 1
    ] == []


def test_any_is_rare():
    text = "".join(file.read_text(encoding="utf-8") for file, _ in trees())
    assert len(re.findall(r"\bAny\b", text)) / text.count("\n") < 20 / 1000
