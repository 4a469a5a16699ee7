"""The vendors' own formats, as `check` and `explain` read them: the path that live calls take too."""

import json

import pytest

import whystop
from tests.support import native
from tests.support.native import CLAUDE, COHERE, CONVERSE, GEMINI, LIMIT, LLAMA, NATIVE, OLLAMA, gemini

every_wire = pytest.mark.parametrize("wire", NATIVE, ids=str)
streamed = pytest.mark.parametrize("stream", [False, True])


def ending(wire, reply, **asked):
    (only,) = whystop.explain(wire.ask(isinstance(reply, list), **asked), reply)
    return only


@every_wire
@streamed
def test_saved_bytes_and_decoded_values_give_one_verdict(wire, stream):
    saved = b"".join(wire.script(stream).steps)
    (cut,) = whystop.explain(json.dumps(wire.ask(stream)), saved)
    assert (cut.cause, cut.token_limit, cut.tokens_generated) == ("max_tokens", LIMIT, LIMIT)
    assert ending(wire, wire.values(stream)) == cut
    assert ending(wire, wire.values(stream, "end"), limit=500).cause == "end_of_turn"


@every_wire
def test_a_stream_without_its_end_is_cut(wire):
    assert ending(wire, wire.values(True)[:2], limit=500).cause == "stream_cut"


@every_wire
@streamed
def test_the_text_is_scanned(wire, stream):
    looping = wire.values(stream, pieces=["I am so very sorry about that. "] * 30)
    assert "repetition_loop" in ending(wire, looping).findings


@pytest.mark.parametrize("wire", [wire for wire in NATIVE if wire is not LLAMA], ids=str)
def test_check_reads_the_stops_where_the_format_keeps_them(wire):
    assert whystop.check(wire.ask(limit=500, stops=["END"])) == ()
    assert whystop.check(wire.ask(limit=500, stops=["\\n\\n"])) == ("stop_escaped",)
    assert whystop.check(wire.ask(limit=500, stops=["Hi"])) == ("stop_in_prompt",)


def test_check_takes_the_clients_own_arguments():
    config = {"stop_sequences": ["\\n"]}
    assert whystop.check({"model": "m", "contents": "Hi", "config": config}) == ("stop_escaped",)
    body = json.dumps(CLAUDE.ask(limit=500, stops=["\\n"]))
    assert whystop.check({"modelId": "m", "body": body}) == ("stop_escaped",)


def test_a_stop_outside_ollamas_options_is_one_that_it_ignores():
    assert whystop.check(OLLAMA.ask(limit=500) | {"stop": ["END"]}) == ("stop_invalid",)


def test_lines_of_json_are_a_stream_only_where_one_was_asked_for():
    with pytest.raises(ValueError, match="give one at a time"):
        whystop.explain(OLLAMA.ask(False), b"".join(OLLAMA.script(True).steps))


@streamed
@pytest.mark.parametrize(
    ("wire", "word", "cause"),
    [
        (GEMINI, "STOP", "end_or_stop"),
        (GEMINI, "RECITATION", "content_filter"),
        (GEMINI, "MALFORMED_FUNCTION_CALL", "error"),
        (GEMINI, "CONTINUATION", "paused"),
        (GEMINI, "OTHER", "unknown"),
        (CONVERSE, "end_turn", "end_or_stop"),  # Nova says so of a matched stop
        (CONVERSE, "stop_sequence", "stop_sequence"),
        (CONVERSE, "guardrail_intervened", "content_filter"),
        (CONVERSE, "model_context_window_exceeded", "context_window"),
        (COHERE, "COMPLETE", "end_of_turn"),
        (COHERE, "STOP_SEQUENCE", "stop_sequence"),
        (COHERE, "TIMEOUT", "time_limit"),
        (OLLAMA, "stop", "end_or_stop"),
    ],
    ids=str,
)
def test_each_word_under_a_stop(wire, word, cause, stream):
    assert ending(wire, wire.values(stream, word), limit=500, stops=["END"]).cause == cause


def test_geminis_thinking_counts_against_the_limit_which_it_may_miss_by_a_few():
    cut = ending(GEMINI, gemini([], "MAX_TOKENS", 0, thoughtsTokenCount=97), limit=100)
    assert (cut.cause, cut.findings) == ("max_tokens", ("reasoning_exhausted",))
    assert ending(GEMINI, gemini([{"text": "It"}], "MAX_TOKENS", 20), limit=100).cause == "server_limit"


def test_geminis_blocked_prompt_has_no_candidate():
    assert ending(GEMINI, {"promptFeedback": {"blockReason": "OTHER"}}).cause == "content_filter"


def test_a_guardrail_overrules_the_models_own_reason():
    reply = CLAUDE.values(False, "end") | {"amazon-bedrock-guardrailAction": "INTERVENED"}
    assert ending(CLAUDE, reply, limit=500).cause == "content_filter"


def test_an_exception_inside_bedrocks_stream():
    steps = [*CONVERSE.script(True).steps[:2], native.aws_event("throttlingException", {}, "exception")]
    (failed,) = whystop.explain(CONVERSE.ask(), b"".join(steps))
    assert (failed.cause, "throttling_exception" in failed.summary) == ("error", True)


def test_claude_2_names_the_end_of_its_turn():
    asked = {"prompt": "Hi", "max_tokens_to_sample": 50, "stop_sequences": ["\n\nHuman:"]}
    (empty,) = whystop.explain(
        asked, {"completion": "", "stop_reason": "stop_sequence", "stop": "\n\nHuman:"}
    )
    assert (empty.cause, empty.findings) == ("end_of_turn", ("empty_output",))


@every_wire
def test_a_limit_with_a_point_is_read_and_one_in_quotes_is_refused(wire):
    assert ending(wire, wire.values(False), limit=3.0).token_limit == 3
    with pytest.raises(ValueError, match="takes a whole number"):
        whystop.check(wire.ask(limit="3"))
