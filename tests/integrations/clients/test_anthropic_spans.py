"""From version 2, the anthropic client makes spans of its own."""

import pytest

from tests.support.apis import Api
from tests.support.paths import (
    create,
    paths,
    raw,
    raw_stream,
    stream,
    stream_helper,
    streaming_response_lines,
)
from tests.support.replies import script


@pytest.mark.parametrize(
    "path",
    paths(create, raw, raw_stream, stream, stream_helper, streaming_response_lines, api=Api.MESSAGES),
    ids=str,
)
def test_both_keep_working_and_tokens_count_once(captured, server, path):
    server.will_send(script(path.api, path.streamed, reason="limit"))
    path.call(server.url, {"open_telemetry": {"tracer_provider": captured.tracer_provider}}, limit=3)
    ours = captured.span()
    (theirs,) = [span for span in captured.exporter.get_finished_spans() if span is not ours]
    assert ours.attributes["whystop.cause"] == "max_tokens"
    assert theirs.parent.span_id == ours.context.span_id
    for kind, tokens in (("input", 9), ("output", 3)):
        assert sum(span.attributes.get(f"gen_ai.usage.{kind}_tokens", 0) for span in (ours, theirs)) == tokens
    assert ours.attributes.get("whystop.token.input") == (None if path.way is streaming_response_lines else 9)
    assert f"{theirs.context.span_id:016x}" in server.received[0].headers["traceparent"]
    assert sorted(point.sum for point in captured.points("gen_ai.client.token.usage")) == [3, 9]


@pytest.mark.parametrize("path", paths(create, api=Api.MESSAGES), ids=str)
def test_a_client_with_no_tracer_still_sends_the_callers_span(captured, server, path):
    server.will_send(script(path.api, False))
    with captured.tracer.start_as_current_span("caller") as caller:
        path.call(server.url)
    assert f"{caller.get_span_context().span_id:016x}" in server.received[0].headers["traceparent"]
    assert captured.attributes()["gen_ai.usage.output_tokens"] == 3
