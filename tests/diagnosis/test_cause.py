"""Which length ran out, and what would help."""

import pytest

from tests.formats.test_dialects import as_stream, delta, says
from tests.support.apis import Api
from tests.support.explained import calling, cut, verdict
from tests.support.replies import REASONS, body, events, message
from tests.support.scripted import chunk, usage
from tests.support.verdicts import ending, read

LIMITS = {"max_tokens": 4000, "max_output_tokens": 4000}


@pytest.mark.parametrize("form", [body, events])
@pytest.mark.parametrize("api", REASONS)
def test_a_prompt_that_leaves_no_room(api, form):
    result = ending(api, form(api, [""], "limit", 0), **LIMITS)
    assert (result.cause, result.findings) == ("server_limit", ())
    assert result.summary == "The prompt left no room for an answer; shorten it."


@pytest.mark.parametrize("form", [body, events])
@pytest.mark.parametrize("api", [Api.MESSAGES, Api.COMPLETIONS, Api.CHAT])
def test_a_limit_of_zero_asks_for_no_answer(api, form):
    for reason in ("limit", "end"):
        result = ending(api, form(api, [""], reason, 0), max_tokens=0, stop="END", stop_sequences=["END"])
        assert (result.outcome, result.suspect, result.findings) == ("complete", False, ())
    assert ending(api, form(api, [""], "limit", 0), max_tokens=1).suspect


@pytest.mark.parametrize(
    ("marks", "asked", "cause"),
    [
        ({"stop_reason": None}, {}, "server_limit"),
        ({"matched_stop": None}, {}, "server_limit"),
        ({}, {"model": "Llama-3.1-8B"}, "server_limit"),
        ({}, {"model": "gpt-5"}, "max_tokens"),
        ({}, {}, "max_tokens"),
        ({"stop_reason": None}, {"tools": [{}]}, "max_tokens"),
        ({"stop_reason": None}, {"max_tokens": 60}, "max_tokens"),
    ],
)
def test_a_cut_far_short_of_the_limit_with_no_usage(marks, asked, cause):
    stream = [{**each, "model": None} for each in as_stream(says("length", **marks))[:-1]]
    result = ending("chat", stream, **{**LIMITS, **asked})
    assert result.cause == cause
    assert ("raise max_tokens" in result.summary) == (result.token_limit == 60)


@pytest.mark.parametrize(
    ("model", "output", "thinking", "cause"),
    [
        ("alias", 10, 3986, "max_tokens"),
        ("gemini-2.5-flash", 3996, 0, "max_tokens"),
        ("gemini-2.5-flash", 10, 3000, "server_limit"),
        ("local", 3996, 0, "server_limit"),
    ],
)
def test_gemini_ends_a_little_short(model, output, thinking, cause):
    reply = {**says("length"), "usage": {**usage(output), "total_tokens": 9 + output + thinking}}
    assert ending("chat", reply, model=model, **LIMITS).cause == cause


@pytest.mark.parametrize("form", [body, events])
def test_the_default_limit_of_legacy_completions(form):
    result = ending("completions", form(Api.COMPLETIONS, reason="limit", tokens=16))
    assert (result.cause, result.token_limit) == ("max_tokens", 16)
    assert result.summary == "Cut at an implicit limit of 16 tokens; set max_tokens."
    assert ending("completions", form(Api.COMPLETIONS, reason="limit", tokens=90)).cause == "server_limit"
    assert ending("completions", form(Api.COMPLETIONS, tokens=90)).findings == ()
    assert ending("chat", form(Api.CHAT, reason="limit", tokens=16)).cause == "server_limit"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("reason", "tokens", "own", "cause", "limit"),
    [("max_tokens", 20, 20, "max_tokens", 20), ("end_turn", 300, 900, "end_of_turn", 900)],
)
def test_a_fallback_has_its_own_limit(streamed, reason, tokens, own, cause, limit):
    turns = [
        {"type": "message", "output_tokens": 7},
        {"type": "fallback_message", "model": "claude-b-20260101", "output_tokens": tokens},
    ]
    counts = {"input_tokens": 9, "output_tokens": tokens + 7, "iterations": turns}
    reply = message(reason=reason, usage=counts)
    if streamed:
        reply = events(Api.MESSAGES, reason=reason)
        reply[-2]["usage"] = counts
    asked = {
        "max_tokens": 100,
        "fallbacks": [{"model": "claude-a"}, {"model": "claude-b", "max_tokens": own}],
    }
    result = ending("messages", reply, **asked)
    assert (result.cause, result.token_limit, result.tokens_generated) == (cause, limit, tokens)
    assert (result.findings, read("messages", reply, **asked)[1].model) == ((), "claude-b-20260101")
    assert ending("messages", message(), **asked).token_limit == 100


def test_a_context_that_fills_in_mid_reply():
    error = {"error": {"message": "Context size has been exceeded."}}
    assert ending("chat", [chunk("It was"), error]).cause == "context_window"
    assert ending("chat", [delta(role="assistant"), error]).cause == "prompt_too_long"


def test_an_end_token_that_the_server_names_is_no_cut():
    for named in (says("stop", 9, stop_reason=None), says("stop", 9, matched_stop=2), says("eos", 9)):
        assert ending("chat", named, max_tokens=9).cause == "end_of_turn"
    forced = says("stop", 9, None, calling('{"a": '), stop_reason=None)
    assert ending("chat", forced, max_tokens=9).cause == "max_tokens"


@pytest.mark.parametrize(
    "text",
    ["ٹھیک ہے۔", "ደህና ነው።", "Լավ է։", "ကောင်းပါတယ်။", "ល្អ។", "ठीक है॥", "«Bien.»", "Done! 🎉", "<a>4</a>"],
)
def test_a_closed_sentence_on_the_last_token(text):
    assert verdict(text, tokens=9, max_tokens=9).cause == "end_of_turn"
    assert verdict(text + " and", tokens=9, max_tokens=9).cause == "max_tokens"


@pytest.mark.parametrize("lines", [1, 2000])
def test_a_closed_fence_on_the_last_token(lines):
    code = "".join(f"x{n} = {n * n}\n" for n in range(lines))
    assert verdict(f"```\n{code}```\n", tokens=9, max_tokens=9).cause == "end_of_turn"
    assert verdict(f"{code}Like so:\n```", tokens=9, max_tokens=9).cause == "max_tokens"


def test_ignore_eos_that_had_no_effect():
    asked = {"ignore_eos": True, "max_tokens": 500}
    assert verdict("Done.", **asked).findings == ("ignore_eos_dropped",)
    assert verdict("Done.", stop="END", choice={"stop_reason": None}, **asked).suspect
    assert verdict("Done.", stop="END", **asked).findings == cut("Done", ignore_eos=True).findings == ()
    assert verdict("[1]", response_format={"type": "json_object"}, **asked).findings == ()


def test_a_higher_limit_is_advised_only_where_the_limit_cut():
    thinking = {"message": {"reasoning": "First, the"}}
    assert "raise max_tokens" in cut(None, **thinking).summary
    for reason, asked in (("length", LIMITS), ("length", {}), ("model_length", LIMITS)):
        result = verdict(None, reason, **thinking, **asked)
        assert (result.findings, "raise" in result.summary) == (("reasoning_exhausted",), False)


def test_a_strict_schema_is_advised_only_where_none_was_sent():
    assert "strict schema" in verdict("{", response_format={"type": "json_object"}).summary
    strict = {"type": "json_schema", "strict": True}
    for result in (
        verdict("{", response_format={"type": "json_schema", "json_schema": {"strict": True}}),
        verdict("{", structured_outputs={"json": {}}),
        ending("responses", body(Api.RESPONSES, "{"), text={"format": strict}),
        ending("messages", body(Api.MESSAGES, "{"), output_config={"format": {"type": "json_schema"}}),
        verdict(None, message=calling("{")),
    ):
        assert (result.findings, "enforces" in result.summary) == (("broken_json",), True)
