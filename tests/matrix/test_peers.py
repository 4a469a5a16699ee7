"""Beside other instrumentations, whichever came first."""

import openai
import pytest
from openinference.instrumentation.openai import OpenAIInstrumentor as OpenInference
from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor as Official

import whystop
from tests.support.apis import Api, read_request
from tests.support.captured import Captured
from tests.support.paths import create, paths, raw, raw_stream, stream, stream_helper
from tests.support.replies import script
from whystop.sinks import peers

WAYS = (create, raw, stream, raw_stream, stream_helper)


@pytest.fixture(params=["peer first", "whystop first"])
def beside(request):
    captured, started = Captured(), []

    def start(peer):
        if request.param == "whystop first":
            captured.instrument()
        peer.instrument(tracer_provider=captured.tracer_provider, meter_provider=captured.meter_provider)
        started.append(peer)
        return captured.instrument() if request.param == "peer first" else captured

    yield start
    for stop in (whystop.uninstrument, started[0].uninstrument, whystop.uninstrument):
        stop()
    for client in (openai.OpenAI, openai.AsyncOpenAI):
        if "request" in vars(client):  # OpenInference puts back a copy of what was inherited
            del client.request


def theirs(captured):
    return [span for span in captured.exporter.get_finished_spans() if span not in captured.spans()]


@pytest.mark.parametrize(
    "path", paths(*WAYS, api=Api.CHAT) + paths(create, stream, api=Api.RESPONSES), ids=str
)
def test_the_official_one(beside, server, path):
    captured = beside(Official())
    server.will_send(script(path.api, path.streamed, tokens=3))
    assert not isinstance(path.call(server.url)[-1], Exception)
    (span,) = theirs(captured)
    assert span.attributes["gen_ai.usage.output_tokens"] == 3
    assert not [name for name in captured.attributes() if name.startswith("gen_ai.usage.")]
    assert captured.span().parent.span_id == span.context.span_id
    assert captured.counts() == {"end_of_turn": 1}
    standard = [
        (scope.scope.name, metric.name)
        for scope in captured.reader.get_metrics_data().resource_metrics[0].scope_metrics
        for metric in scope.metrics
        if metric.name.startswith("gen_ai.")
    ]
    assert standard
    assert "whystop" not in dict(standard)


@pytest.mark.parametrize("path", paths(*WAYS, api=Api.CHAT), ids=str)
def test_openinference_which_wraps_the_same_method(beside, server, path):
    captured = beside(OpenInference())
    server.will_send(script(path.api, path.streamed, tokens=3))
    assert not isinstance(path.call(server.url)[-1], Exception)
    assert len(theirs(captured)) == 1
    assert captured.counts() == {"end_of_turn": 1}


def test_a_request_that_passes_two_of_our_wrappers_counts_once(beside, server):
    captured = beside(OpenInference()).instrument()
    paths(create, api=Api.CHAT)[0].call(server.url)
    assert captured.counts() == {"end_of_turn": 1}


def test_a_peer_is_active_only_for_its_own_library_and_while_it_is_on(beside):
    chat, messages = (read_request(api, {}) for api in (Api.CHAT, Api.MESSAGES))
    assert not peers.active(chat)
    beside(Official())
    assert (peers.active(chat), peers.active(messages)) == (True, False)
    assert "opentelemetry-instrumentation-genai-openai 1.3b0" in peers.installed()
