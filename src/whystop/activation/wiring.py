"""Wires integrations, sinks and export together, and takes them apart again."""

import os
import threading
from functools import partial
from typing import NamedTuple

from whystop import formats, integrations, sinks
from whystop.context import callsite, installs
from whystop.export.routes import Routes
from whystop.integrations.integration import Integration
from whystop.integrations.patcher import Patcher
from whystop.process import background, faults, run_notes, settings
from whystop.runtime import calls, core, exits
from whystop.runtime.core import Runtime
from whystop.sinks import series
from whystop.sinks.metrics import MetricsSink


class Installed(NamedTuple):
    runtime: Runtime
    patcher: Patcher
    metrics: MetricsSink


installed: Installed | None = None
_lock = threading.RLock()


def instrument(*providers: object) -> None:
    """Turn whystop on for an application that has asked for it, and so is expected to generate."""
    with _lock:
        runtime = activate()
        runtime.routes.choose(*providers)
        _expect_generations(runtime)


def activate() -> Runtime:
    """Install the patches. Twice is the same as once. Exporters load with the first client library."""
    global installed
    with _lock:
        if installed is None:
            chosen = settings.read()
            metrics = MetricsSink(chosen)
            routes = Routes(metrics.follow, exits.end_calls_before_providers_close)
            runtime = core.active = Runtime(chosen, routes, sinks.for_runtime(chosen, routes, metrics))
            installed = Installed(runtime, Patcher(), metrics)
            exits.install()
            callsite.follows_callers = bool(chosen.run_file or chosen.keep)
            patched = (integration.module.partition(".")[0] for integration in integrations.known())
            installs.declare(chosen.application, libraries=patched)
            for integration in integrations.known():
                if integration.is_wanted(chosen):
                    installed.patcher.apply(integration, partial(_imported, runtime, integration))
        return installed.runtime


def _imported(runtime: Runtime, integration: Integration) -> None:
    if integration.generates:
        run_notes.write(run_notes.CLIENT, integration.name)
        _expect_generations(runtime)
    elif integration.on_event_loop:
        _warm_up(runtime)


def _expect_generations(runtime: Runtime) -> None:
    if not runtime.may_generate:
        runtime.may_generate = True
        runtime.routes.choose()
        _warm_up(runtime)


def _warm_up(runtime: Runtime) -> None:
    """Do at import what would otherwise stall the first generation, and any event loop with it."""
    formats.at_path("/chat/completions")
    if runtime.routes.preload(with_resource=bool(runtime.settings.run_file)):
        series.binding_works()


def deactivate() -> None:
    global installed
    try:
        with _lock:
            removed, installed, core.active = installed, None, None
            if removed is not None:
                removed.patcher.remove()
                exits.remove()
                removed.runtime.routes.close()
                removed.metrics.stop()
    except Exception:
        faults.report("deactivate")


def flush(timeout: float) -> bool:
    try:
        runtime = core.active
        return runtime is None or runtime.routes.flush(timeout)
    except Exception:
        faults.report("flush")
        return False


# Under gevent, a fork hook that starts a thread or waits lets the parent's other greenlets run in the
# child. So these only take notes and drop state, and the child sets itself up at its first generation.
def _before_fork() -> None:
    try:
        if core.active is not None:
            core.active.routes.before_fork()
    except Exception:
        faults.report("fork")


def _after_fork_in_child() -> None:
    background.forget_parent()
    calls.unsettled.clear()
    faults.counts.clear()
    try:
        if installed is not None:
            installed.runtime.routes.after_fork()
            installed.metrics.restart()
    except Exception:
        faults.report("fork")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork_in_child)
