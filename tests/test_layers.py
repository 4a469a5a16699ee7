"""Data flows one way: each part may import only what is listed for it."""

import ast
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[1] / "src" / "whystop"
WORDS = {"model"}
PURE = {
    "model": WORDS,
    "scan": WORDS | {"scan"},
    "formats": WORDS | {"scan", "formats"},
    "diagnosis": WORDS | {"scan", "diagnosis"},
}
CLIENT_LIBRARIES = {"openai", "anthropic", "transformers", "torch", "httpx", "httpx2"}


def imports(part, at_top_level=False):
    """(file, module) for each import in a module or package of ours."""
    files = (
        [SOURCE / f"{part}.py"] if (SOURCE / f"{part}.py").exists() else list((SOURCE / part).rglob("*.py"))
    )
    assert files
    for file in files:
        tree = ast.parse(file.read_text(encoding="utf-8"))
        for node in tree.body if at_top_level else ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize("part", PURE)
def test_the_middle_is_pure(part):
    for file, module in imports(part):
        top, *rest = module.split(".")
        assert rest[0] in PURE[part] if top == "whystop" else top in sys.stdlib_module_names, (file, module)


@pytest.mark.parametrize("part", ["sinks", "runtime/observe", "report"])
def test_nothing_downstream_imports_the_hooks(part):
    assert [
        pair for pair in imports(part) if pair[1].startswith(("whystop.integrations", "whystop.cli"))
    ] == []


def test_only_hooks_patch():
    assert {file.relative_to(SOURCE).parts[0] for file, name in imports("") if name.startswith("wrapt")} == {
        "integrations"
    }


def test_no_module_imports_a_client_library_as_it_loads():
    assert [
        pair for pair in imports("", at_top_level=True) if pair[1].split(".")[0] in CLIENT_LIBRARIES
    ] == []
