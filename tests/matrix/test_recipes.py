"""The recipes of docs/other-tools.md, each pointed at a receiver on loopback."""

import re

import pytest

from tests.support.pages import example
from tests.support.programs import run_python
from tests.support.scripted import completion, whole

CALL = "openai.OpenAI().chat.completions.create(model='m', messages=[], max_tokens=3)"


@pytest.fixture
def url(receiver):
    return receiver.variables()["OTEL_EXPORTER_OTLP_ENDPOINT"]


@pytest.fixture
def generate(server, tmp_path):
    server.default = whole(completion("It was a", "length", 3))
    client = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "key"}
    return lambda source, **variables: run_python(source, cwd=tmp_path, HOME=tmp_path, **client, **variables)


def sent(receiver, signal):
    """(scope, span or metric or record) for all that came."""
    kind = {"traces": "spans", "metrics": "metrics", "logs": "logs"}[signal]
    return [
        (scope.scope.name, item)
        for request in receiver.requests[signal]
        for resource in getattr(request, f"resource_{kind}")
        for scope in getattr(resource, f"scope_{kind}")
        for item in getattr(scope, kind.replace("logs", "log_records"))
    ]


def texts(span):
    return {pair.key: pair.value.string_value for pair in span.attributes}


def causes(receiver):
    return [cause for _, span in sent(receiver, "traces") if (cause := texts(span).get("whystop.cause"))]


def metric(receiver, name="whystop.generations"):
    return next(each for _, each in sent(receiver, "metrics") if each.name == name)


def exported(heading, url):
    """The recipe's variables, with our receiver for its host."""
    variables = dict(re.findall(r"export (\w+)=(.*)", example("other-tools.md", heading, "sh")))
    endpoint = re.sub(r"^https?://[^/]+", url, variables["OTEL_EXPORTER_OTLP_ENDPOINT"])
    return {**variables, "OTEL_EXPORTER_OTLP_ENDPOINT": endpoint}


def test_langfuse_gets_one_generation_and_a_warning_in_its_trace(generate, receiver, url):
    program = f"from langfuse import observe\nfrom langfuse.openai import openai\nobserve(lambda: {CALL})()"
    keys = {"LANGFUSE_PUBLIC_KEY": "public", "LANGFUSE_SECRET_KEY": "secret"}
    generate(example("other-tools.md", "Langfuse") + program, LANGFUSE_BASE_URL=url, **keys)
    spans = [span for _, span in sent(receiver, "traces")]
    by_type = {texts(span).get("langfuse.observation.type"): texts(span) for span in spans}
    assert (len(spans), set(by_type)) == (3, {"span", "generation", "event"})
    assert len({span.trace_id for span in spans}) == 1
    assert by_type["event"]["langfuse.observation.level"] == "WARNING"
    assert "limit of 3 tokens" in by_type["event"]["langfuse.observation.status_message"]


def test_logfire_gets_all_three_signals(generate, receiver, url):
    generate(
        example("other-tools.md", "Logfire") + f"import openai\n{CALL}",
        LOGFIRE_BASE_URL=url,
        LOGFIRE_TOKEN="dummy",
        LOGFIRE_SEND_TO_LOGFIRE="true",  # which is the default, except under pytest
    )
    assert causes(receiver) == ["max_tokens"]
    assert metric(receiver).sum.data_points[0].as_int == 1
    assert [scope for scope, _ in sent(receiver, "logs")] == ["whystop"]


def test_phoenix_gets_one_span_and_the_metrics_go_elsewhere(generate, receiver, url):
    generate(
        example("other-tools.md", "Phoenix") + f"import openai\n{CALL}",
        PHOENIX_COLLECTOR_ENDPOINT=url,
        PHOENIX_DISCOVER_CONFIG="false",
        OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=f"{url}/v1/metrics",
    )
    assert causes(receiver) == ["max_tokens"]
    assert (
        texts(receiver.requests["traces"][0].resource_spans[0].resource)["openinference.project.name"]
        == "shop"
    )
    assert metric(receiver).sum.data_points[0].as_int == 1


def test_datadog_gets_deltas(generate, receiver, url):
    generate(f"import openai\n{CALL}", **exported("Datadog", url))
    assert causes(receiver) == ["max_tokens"]
    assert metric(receiver).sum.aggregation_temporality == 1  # delta


def test_grafana_cloud_gets_all_three_signals_with_the_token(generate, receiver, url):
    generate(f"import openai\n{CALL}", **exported("Grafana Cloud", url))
    assert causes(receiver) == ["max_tokens"]
    assert metric(receiver, "whystop.token.wasted").sum.data_points[0].as_int == 3
    assert len(sent(receiver, "logs")) == 1
    assert {headers["authorization"] for headers in receiver.headers} == {"Basic TOKEN"}
