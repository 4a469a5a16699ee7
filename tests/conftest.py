import os
import signal

import pytest
from hypothesis import HealthCheck, settings

import whystop
from tests.support.captured import Captured
from tests.support.otlp import Receiver
from tests.support.scripted import ScriptedServer, completion, whole
from whystop.process import background, faults
from whystop.runtime import attempts, calls, open_streams

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("OTEL_")]:
    del os.environ[name]
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# `nohup` and background jobs ignore these, and so would every program that a test sends them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def _no_fault_of_our_own():
    """whystop hides its faults from the application, so every test looks for them here.

    A test that provokes one checks `faults.counts` and clears it.
    """
    yield
    background.wait(30)
    whystop.uninstrument()
    calls.unsettled.clear()
    attempts._failed.clear()
    seen = dict(faults.counts)
    faults.counts.clear()
    faults.warned.clear()
    assert not seen, "whystop caught a fault in its own code; the captured log has the traceback"


@pytest.fixture
def captured():
    """whystop turned on, with its telemetry kept in memory."""
    return Captured().instrument()


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def cut(server):
    """Variables that point the openai client at a server that cuts every reply."""
    server.default = whole(completion("It was a", "length", 3))
    return {"OPENAI_BASE_URL": server.url}


@pytest.fixture
def short_grace(monkeypatch):
    """For tests that only wait for an ended request's streams to be written off."""
    monkeypatch.setattr(open_streams, "_EXPLAINED_IDLE_SECONDS", 0.3)
    monkeypatch.setattr(background, "_TICK_SECONDS", 0.05)
