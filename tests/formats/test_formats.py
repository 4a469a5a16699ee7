"""The vendors' own formats, as `check` and `explain` read them: the path that live calls take too."""

import json

import pytest

import whystop
from tests.formats.wires import ending
from tests.support.native import CLAUDE, COHERE, CONVERSE, GEMINI, LIMIT, LLAMA, NATIVE, OLLAMA

every_wire = pytest.mark.parametrize("wire", NATIVE, ids=str)
streamed = pytest.mark.parametrize("stream", [False, True])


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
