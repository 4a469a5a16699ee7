"""Spans and metrics arrive under other vendors' set-ups. Each vendor's own traffic goes to loopback."""

import pytest

from tests.support.programs import run_python
from tests.support.scripted import ScriptedServer, completion, whole

CALL = """
import openai
openai.OpenAI(api_key="key").chat.completions.create(model="m", messages=[], max_tokens=3)
assert whystop.flush(timeout=60)
"""


@pytest.fixture(params=["whystop first", "vendor first"])
def generate(request, server, receiver):
    server.default = whole(completion("It was a", "length", 3))

    def run(set_up, **variables):
        parts = ["import whystop.auto", set_up][:: 1 if request.param == "whystop first" else -1]
        done = run_python(
            "\n".join([*parts, CALL]), OPENAI_BASE_URL=server.url, **receiver.variables(), **variables
        )
        assert "whystop:" not in done.stderr
        assert receiver.counts() == {"max_tokens": 1}
        assert len(receiver.logs()) == 1

    return run


@pytest.fixture
def vendor():
    with ScriptedServer(whole({})) as running:
        yield running


def test_logfire(generate, receiver):
    generate("import logfire; logfire.configure(send_to_logfire=False, console=False)")
    assert [span.attributes["whystop.cause"] for span in receiver.spans()] == ["max_tokens"]


def test_sentry(generate, vendor):
    generate(
        "import sentry_sdk; from sentry_sdk.integrations.otlp import OTLPIntegration\n"
        f"sentry_sdk.init('http://key@127.0.0.1:{vendor.server_port}/1', integrations=[OTLPIntegration()])"
    )
    (export,) = [request.body for request in vendor.received if "/v1/traces" in request.path]
    assert export.count(b"whystop.cause") == 1


@pytest.mark.parametrize("its_metrics", [True, False])
def test_ddtrace(generate, vendor, its_metrics):
    generate(
        "import ddtrace.auto",
        DD_TRACE_OTEL_ENABLED=True,
        DD_METRICS_OTEL_ENABLED=its_metrics,
        DD_TRACE_AGENT_URL=f"http://127.0.0.1:{vendor.server_port}",
        DD_DOGSTATSD_URL=f"udp://127.0.0.1:{vendor.server_port}",
        DD_INSTRUMENTATION_TELEMETRY_ENABLED=False,
        DD_REMOTE_CONFIGURATION_ENABLED=False,
        DD_CRASHTRACKING_ENABLED=False,
        DD_SYMBOL_DATABASE_UPLOAD_ENABLED=False,
    )
    traces = b"".join(request.body for request in vendor.received if request.path.endswith("/traces"))
    assert traces.count(b"whystop.cause") == 1
