"""Where a call's span sits, and what it says of retries, timeouts and transport errors."""

import gc

import pytest
from opentelemetry import trace
from opentelemetry.instrumentation import httpx as httpx_instrumentation
from opentelemetry.trace import StatusCode

from tests.support.apis import Api
from tests.support.paths import create, done, entered, paths, raw, stream
from tests.support.programs import free_port
from tests.support.replies import events, script
from tests.support.scripted import DROP, HANG, RESET, Script, sse, whole

BOTH = paths(create, stream, api=Api.CHAT) + paths(create, stream, api=Api.MESSAGES)
STREAMS = paths(stream)
PLAIN = paths(create, api=Api.CHAT) + paths(create, api=Api.MESSAGES)


@pytest.fixture
def traced_http(captured):
    """The real instrumentation of whichever HTTP libraries the installed clients use."""
    names = [name for name in dir(httpx_instrumentation) if name.endswith("ClientInstrumentor")]
    instrumentors = [getattr(httpx_instrumentation, name)() for name in names if name.startswith("HTTPX")]
    for instrumentor in instrumentors:
        instrumentor.instrument(tracer_provider=captured.tracer_provider)
    yield
    for instrumentor in instrumentors:
        if instrumentor.is_instrumented_by_opentelemetry:
            instrumentor.uninstrument()


@pytest.mark.parametrize("path", BOTH, ids=str)
@pytest.mark.usefixtures("traced_http")
def test_one_span_lies_between_the_callers_and_those_of_every_attempt(captured, server, path):
    busy = whole({}, 429, headers={"retry-after-ms": "1"})
    server.will_send(busy, busy, script(path.api, path.streamed))
    with captured.tracer.start_as_current_span("caller") as caller:
        path.call(server.url, {"max_retries": 2})
    ours = captured.span()
    attempts = [span for span in captured.exporter.get_finished_spans() if span.name == "POST"]
    assert ours.parent.span_id == caller.get_span_context().span_id
    assert [span.parent.span_id for span in attempts] == [ours.context.span_id] * 3
    assert (ours.attributes["whystop.cause"], ours.attributes["whystop.retries"]) == ("end_of_turn", 2)


@pytest.mark.parametrize("path", STREAMS, ids=str)
def test_the_span_is_not_current_while_the_application_reads(captured, server, path):
    server.will_send(script(path.api, True))

    async def use(resource):
        chunks = await done(resource.create(**path.ask(), stream=True))
        await (anext(chunks) if path.is_async else done(next(chunks)))
        assert trace.get_current_span() is trace.INVALID_SPAN
        await done(chunks.close())

    path.run(use, server.url)
    assert captured.attributes()["gen_ai.response.time_to_first_chunk"] > 0


@pytest.mark.parametrize("path", PLAIN, ids=str)
def test_a_truncation_is_logged_with_its_call_site(captured, server, path):
    server.will_send(script(path.api, False, reason="limit"))

    async def use(resource):
        await (resource.create(**path.ask(3)) if path.is_async else done(resource.create(**path.ask(3))))

    path.run(use, server.url)
    assert captured.attributes()["code.file.path"] == __file__
    assert captured.logs()[0].span_id == captured.span().context.span_id


@pytest.mark.parametrize("path", BOTH, ids=str)
def test_a_timeout_before_the_reply_and_in_it(captured, server, path):
    server.will_send(whole({}, before_headers=HANG), sse(events(path.api)[0], HANG))
    for _ in range(2):
        assert isinstance(path.call(server.url, timeout=0.1)[-1], Exception)
    assert captured.counts("whystop.cancellation.source") == {"client_timeout": 2}
    assert {span.status.status_code for span in captured.spans()} == {StatusCode.ERROR}


@pytest.mark.parametrize("path", BOTH, ids=str)
def test_a_transport_that_broke_differs_from_one_that_never_connected(captured, server, path):
    server.will_send(Script([b"data: ", DROP]), Script([b"data: ", RESET]))
    for url in (server.url, server.url, f"http://127.0.0.1:{free_port()}/v1"):
        assert isinstance(path.call(url)[-1], Exception)
    assert captured.counts() == {"stream_cut": 2, "error": 1}


@pytest.mark.parametrize("path", STREAMS, ids=str)
def test_a_stream_that_is_closed_has_an_estimate_of_its_tokens(captured, server, path):
    chunks = events(path.api)
    before_the_reason = len(chunks) - (1 if path.api is Api.RESPONSES else 2)
    server.will_send(sse(*chunks[:before_the_reason], HANG))

    async def use(resource):
        async with entered(await done(resource.create(**path.ask(), stream=True))) as opened:
            for _ in range(before_the_reason):
                await (anext(opened) if path.is_async else done(next(opened)))

    path.run(use, server.url)
    attributes = captured.attributes()
    assert attributes["whystop.cancellation.source"] == "consumer_closed"
    assert (attributes["whystop.token.remaining"], attributes["whystop.token.estimated"]) == (47, True)
    assert "gen_ai.usage.output_tokens" not in attributes


@pytest.mark.parametrize("path", [path for path in STREAMS if not path.is_async], ids=str)
def test_a_stream_that_is_dropped_is_abandoned(captured, server, path):
    server.will_send(sse(events(path.api)[0], HANG))

    async def use(resource):
        for _ in resource.create(**path.ask(), stream=True):
            break
        gc.collect()
        assert captured.counts("whystop.cancellation.source") == {"abandoned": 1}

    path.run(use, server.url)


@pytest.mark.parametrize("path", paths(create, raw, api=Api.CHAT), ids=str)
def test_settings_in_extra_body_count(captured, server, path):
    server.will_send(script(path.api, False))
    path.call(
        server.url, extra_body={"max_tokens": 10, "stop_token_ids": [7], "ignore_eos": True, "top_k": 4}
    )
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes["whystop.token.remaining"]) == ("stop_sequence", 7)
    assert attributes["gen_ai.request.top_k"] == 4


@pytest.mark.parametrize("path", paths(create, stream, api=Api.COMPLETIONS), ids=str)
def test_several_prompts_have_an_ending_each(captured, server, path):
    choices = [{"index": n, "text": "It", "finish_reason": r} for n, r in enumerate(["stop", "length"] * 2)]
    server.will_send(
        sse(*({"choices": [c]} for c in choices)) if path.streamed else whole({"choices": choices})
    )
    server.will_send(whole({}, 500))
    for _ in range(2):
        path.call(server.url, prompt=["a", "b"], n=2)
    assert captured.spans()[0].attributes["whystop.causes"] == "end_of_turn,max_tokens,end_of_turn,max_tokens"
    assert captured.counts() == {"end_of_turn": 2, "max_tokens": 2, "error": 4}
