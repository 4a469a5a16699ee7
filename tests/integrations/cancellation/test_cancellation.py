"""The hooks as a whole: listed, switched off, taken away, and light."""

import signal
from importlib import import_module
from pathlib import Path

import pytest
import wrapt

import whystop
from tests.support.captured import Captured
from tests.support.programs import run_python
from whystop import integrations
from whystop.activation import wiring

HOOKS = [each for each in integrations.known() if each.setting in ("cancellation_hooks", "flush_at_os_exit")]
PATCHES = [patch for each in HOOKS for patch in each.patches]
DOCS = Path(__file__).parents[3] / "docs" / "cancellation.md"


def targets():
    """What each patch would replace, where this Python has it."""
    found = {}
    for patch in PATCHES:
        try:
            found[patch] = wrapt.resolve_path(import_module(patch.module), patch.name)[2]
        except (ImportError, AttributeError):
            assert patch.optional, patch
    return found


def handlers():
    return [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]


@pytest.mark.parametrize("patch", PATCHES, ids=lambda patch: f"{patch.module}.{patch.name}")
def test_the_docs_list_it(patch):
    assert f"`{patch.module}.{patch.name}`" in DOCS.read_text(encoding="utf-8")


def test_uninstrument_takes_them_all_away():
    before, before_handlers = targets(), handlers()
    Captured().instrument()
    assert all(target is not before[patch] for patch, target in targets().items())
    whystop.uninstrument()
    assert all(target is before[patch] for patch, target in targets().items())
    assert handlers() == before_handlers


def test_one_setting_turns_them_off(monkeypatch):
    monkeypatch.setenv("WHYSTOP_CANCELLATION_HOOKS", "off")
    before = handlers()
    Captured().instrument()
    assert not set(PATCHES) & set(wiring.installed.patcher.applied)
    assert handlers() == before


def test_turning_whystop_on_imports_no_framework():
    run_python("""
        import sys, opentelemetry.metrics, opentelemetry.trace, wrapt  # some versions import asyncio
        before = set(sys.modules)
        import whystop.auto
        heavy = {"anyio", "asyncio", "flask", "grpc", "multiprocessing", "starlette", "uvicorn", "uvloop"}
        assert not heavy & (set(sys.modules) - before)
    """)
