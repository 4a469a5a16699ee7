"""What is read from the exchange itself, where a closed list would miss it."""

import json

import openai
import pytest

import whystop
from tests.support import native
from tests.support.exchanges import posted
from tests.support.explained import cut, verdict
from tests.support.scripted import DROP, HANG, chunk, sse, whole
from whystop.report import document, loading
from whystop.sinks.run_file import key_values

TOOLS = [{"type": "function", "function": {"name": "track_parcel"}}]


@pytest.mark.parametrize(
    ("word", "cause", "evidence"),
    [
        ("maxTokens", "max_tokens", "reported"),
        ("Content-Filter", "content_filter", "reported"),
        ("error_finish", "error", "inferred"),
        ("MAX_NEW_TOKENS", "max_tokens", "inferred"),
        ("safetyBlock", "content_filter", "inferred"),
        ("USER_CANCEL", "cancelled", "inferred"),
        ("context_length_exceeded", "context_window", "inferred"),
        ("normal_stop", "end_of_turn", "inferred"),
        ("no_error", "unknown", "inferred"),
        ("early_stop", "unknown", "inferred"),
    ],
)
def test_finish_reasons(word, cause, evidence):
    ending = verdict("Hello there.", word, 500, max_tokens=500)
    assert (ending.cause, ending.evidence, ending.finish_reason) == (cause, evidence, word)


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        ('track_parcel({"number": 1})', True),
        ('I will look.\nfunctions.track_parcel(number="1")', True),
        ("```tool_code\nprint(default_api.track_parcel(number=1))\n```", True),
        ('{"tool": "track_parcel", "args": {"number": 1}}', True),
        ('```json\n{\n  "name": "track_parcel",\n  "arguments": {}\n}\n```', True),
        ("<track_parcel>\n<number>1</number>\n</track_parcel>", True),
        ("Tool call: track_parcel(number=1)", True),
        ("resize(width=80)", False),
        ('{"name": "track_parcel", "description": "Finds a parcel."}', False),
        ("- track_parcel(number=1)\n- list_depots()", False),
        ("track_parcel() finds one parcel.", False),
        ("You could write it as follows, in your own program.\n```py\ntrack_parcel(number=1)\n```", False),
    ],
)
def test_a_call_left_as_text(text, is_call):
    assert ("tool_call_missing" in verdict(text, tools=TOOLS).findings) == is_call


@pytest.mark.parametrize(("choice", "missing"), [("any", True), ("tool", True), ("auto", False)])
def test_converse_reads_its_own_tool_choice(choice, missing):
    config = {"tools": [{"toolSpec": {"name": "track_parcel"}}], "toolChoice": {choice: {}}}
    reply = native.converse([{"text": "It is late."}], "end_turn")
    (ending,) = whystop.explain({"messages": [{}], "toolConfig": config}, reply)
    assert ("tool_call_missing" in ending.findings) == missing


@pytest.mark.parametrize("reason", ["length", "stop"])
def test_a_limit_of_one_is_meant(reason):
    ending = verdict("Yes", reason, 1, max_tokens=1, stop=["\n\n"])
    assert (ending.outcome, ending.suspect, ending.summary) == ("complete", False, None)


def test_a_repeated_character_is_not_counted_as_tokens():
    assert "one character, 8200 times" in cut("!" * 9000).summary


@pytest.mark.parametrize(
    ("wire", "reply"),
    [
        (native.GEMINI, native.gemini([{"text": "Hi."}], "STOP", cachedContentTokenCount=5)),
        (native.CONVERSE, native.converse([{"text": "Hi."}], "end_turn", cacheReadInputTokens=5)),
    ],
    ids=["gemini", "converse"],
)
def test_cached_tokens(captured, server, wire, reply):
    seen = posted(captured, server, wire.paths[0], wire.ask(), whole(reply))
    assert seen["gen_ai.usage.cache_read.input_tokens"] == 5


def cut_stream(captured, server, *steps, timeout=60):
    server.will_send(sse(chunk("It was"), *steps, done=False))
    with (
        openai.OpenAI(api_key="key", base_url=server.url, timeout=timeout) as client,
        pytest.raises(openai.APIConnectionError),
    ):
        list(client.chat.completions.create(model="m", messages=[], stream=True))
    (span,) = captured.spans()
    return span.attributes


@pytest.mark.slow
def test_a_cut_after_a_silence_points_to_an_idle_timeout(captured, server):
    seen = cut_stream(captured, server, 5, DROP)
    assert 4.5 < seen["whystop.stream.silent_seconds"] <= seen["whystop.stream.age_seconds"]
    assert "were silent; raise the idle timeout" in seen["whystop.summary"]


@pytest.mark.slow
def test_a_keep_alive_ends_a_silence(captured, server):
    seen = cut_stream(captured, server, 5, b": ping\n\n", DROP)
    assert seen["whystop.stream.age_seconds"] - seen["whystop.stream.silent_seconds"] > 4.5
    assert "idle timeout" not in seen["whystop.summary"]


@pytest.mark.slow
def test_a_timeout_gives_its_silence(captured, server):
    seen = cut_stream(captured, server, HANG, timeout=2)
    assert seen["whystop.stream.silent_seconds"] > 1.5
    assert "were silent; raise its timeout" in seen["whystop.summary"]


@pytest.mark.parametrize(
    ("timings", "cluster"),
    [
        ([(60.1, 70), (59.8, 95), (60.4, 61), (3, 9)], {"of": "silence", "seconds": 60, "count": 3}),
        ([(0.1, 300), (0.2, 301), (0.1, 300)], {"of": "age", "seconds": 300, "count": 3}),
        ([(5, 12), (20, 33), (41, 90), (60, 61)], None),
    ],
)
def test_the_report_shows_cuts_that_cluster(tmp_path, timings, cluster):
    names = ("whystop.stream.silent_seconds", "whystop.stream.age_seconds")
    spans = [
        {"attributes": key_values({"whystop.cause": "stream_cut", **dict(zip(names, each, strict=True))})}
        for each in timings
    ]
    (path := tmp_path / "run.jsonl").write_text(
        json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    )
    (problem,) = document.build(loading.load([str(path)]))["problems"]
    assert problem["cluster"] == cluster
