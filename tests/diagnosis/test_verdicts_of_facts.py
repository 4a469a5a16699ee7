"""Verdicts and summaries from bare facts, which lets each test stand just at the edge of one rule."""

import pytest

from whystop.diagnosis import endings_of, judge
from whystop.model import Generation, Interruption, Output, Reply, Request
from whystop.model.exchange import Exchange
from whystop.model.generation import Timing
from whystop.model.output import Loop
from whystop.model.vocabulary import Cause
from whystop.scan.letters import letters_of

DEADLINE = Interruption(Cause.CANCELLED, "deadline")
TIMEOUT = Interruption(Cause.CANCELLED, "client_timeout")
ENDED = Generation("stop", Cause.END_OF_TURN)
OPEN = Generation(whole=False)


def ending(generation, interruption=None, timing=None, expected=(), steps=(), api="chat", **asked):
    request = Request(api, "openai", "m", **asked)
    exchange = Exchange(request, Reply((generation,)), interruption, steps, timing, frozenset(expected))
    (only,) = endings_of(judge(exchange))
    return only


def written(text, **more):
    return Output(scanned=True, chars=len(text), text=text, **more)


@pytest.mark.parametrize(
    ("interruption", "timing", "said"),
    [
        (DEADLINE, Timing(0, 30, 0), "after 30 s, while data was still coming; allow more time"),
        (DEADLINE, Timing(0, 30, 4), "while data was still coming; allow more time"),
        (DEADLINE, Timing(0, 30, 5), "the last 5 s brought keep-alives but no output; add an idle timer"),
        (DEADLINE, Timing(0, 4, 2), "add an idle timer"),
        (DEADLINE, Timing(0, 4, 1.9), "allow more time"),
        (DEADLINE, Timing(0, 0.8, 0.8), "A deadline passed; allow more time"),
        (DEADLINE, Timing(20, 30, 20), "the last 20 s were silent; add an idle timer"),
        (DEADLINE, None, "A deadline passed; allow more time"),
        (TIMEOUT, Timing(9, 30, 20), "keep-alives but no output; add an idle timer"),
        (TIMEOUT, Timing(10, 30, 20), "the last 10 s were silent; raise its timeout"),
        (TIMEOUT, None, "timed out; raise its timeout"),
        (Interruption(Cause.STREAM_CUT), Timing(4.5, 9, 4.5), "were silent; raise the idle timeout"),
        (Interruption(Cause.STREAM_CUT), Timing(4, 9, 4), "were silent; check the server"),
        (Interruption(Cause.CANCELLED, "sibling_failed"), Timing(9, 9, 9), "its group failed; look at"),
        (Interruption(Cause.CANCELLED, "breaker"), None, "Cancelled by breaker;"),
    ],
)
def test_what_the_timing_and_the_source_say_of_a_stream(interruption, timing, said):
    assert said in ending(OPEN, interruption, timing, stream=True).summary


def test_a_reply_that_is_not_streamed_cannot_stall():
    assert "allow more time" in ending(OPEN, DEADLINE, Timing(30, 30, 30)).summary


@pytest.mark.parametrize(
    ("facts", "is_hidden"),
    [
        ({"reasoned": True}, True),
        ({}, False),
        ({"reasoned": True, "tool_call": True}, False),
        ({"reasoned": True, "output": written("So")}, False),
        ({"reasoned": True, "output": Output(reasoning_chars=9)}, False),
    ],
)
def test_a_deadline_is_laid_to_reasoning_only_while_nothing_shows(facts, is_hidden):
    assert ("in hidden reasoning" in ending(OPEN._replace(**facts), DEADLINE).summary) is is_hidden


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (
            {"error_type": "RateLimitError", "status": 429, "code": "slow_down"},
            "failed (HTTP 429, slow_down);",
        ),
        ({"error_type": "RateLimitError", "status": 429}, "failed (HTTP 429);"),
        ({"status": 429}, "failed (HTTP 429);"),
        ({"error_type": "APIConnectionError"}, "failed (APIConnectionError);"),
        ({"status": 504}, "(HTTP 504) after 60 s; stream it"),
    ],
)
def test_an_error_is_named_by_its_status_and_code_or_else_its_class(error, said):
    assert said in ending(Generation(), Interruption(Cause.ERROR, **error), Timing(60, 60)).summary


def test_an_error_in_the_finish_reason_is_named_unless_the_word_says_nothing():
    assert "an error (network_error);" in ending(Generation("network_error", Cause.ERROR)).summary
    assert "an error;" in ending(Generation("error", Cause.ERROR)).summary


@pytest.mark.parametrize(
    ("claim", "cause"),
    [(Cause.END_OF_TURN, "error"), (Cause.PAUSED, "error"), (Cause.MAX_TOKENS, "max_tokens")],
)
def test_an_error_undoes_a_success_but_not_a_cut(claim, cause):
    assert ending(Generation("word", claim), Interruption(Cause.ERROR), limit=9).cause == cause


@pytest.mark.parametrize("facts", [{"tool_call": True}, {"output": Output(reasoning_chars=9)}])
def test_a_context_error_after_any_output_is_a_full_window(facts):
    assert ending(Generation(**facts), Interruption(Cause.PROMPT_TOO_LONG)).cause == "context_window"


def test_an_error_about_a_limit_that_was_not_sent_is_the_servers():
    causes = [ending(Generation(), Interruption(Cause.MAX_TOKENS), limit=limit).cause for limit in (None, 9)]
    assert causes == ["server_limit", "max_tokens"]


def test_with_no_reason_a_stop_is_ruled_out_only_where_none_was_sent():
    assert [ending(Generation(), stops=stops).stop_hit for stops in ((), ("END",))] == [False, None]


def test_a_single_character_under_a_limit_of_one_is_meant():
    assert not ending(Generation("length", Cause.MAX_TOKENS, output=written("A")), limit=1).suspect


def test_only_an_estimate_is_doubted_for_being_far_under_the_limit():
    cut = Generation("length", Cause.MAX_TOKENS, tokens=10, tokens_whole=False, hides_no_tokens=True)
    assert ending(cut, limit=500).cause == "max_tokens"
    estimated = cut._replace(tokens_estimated=True)
    assert [ending(estimated, limit=limit).cause for limit in (104, 105)] == ["max_tokens", "server_limit"]


def test_a_workload_expects_only_what_it_names_and_never_a_fault_of_ours():
    assert ending(Generation(), expected=["unknown"]).outcome == "complete"
    assert ending(Generation(), expected=["refusal"]).outcome == "unknown"
    assert ending(Generation(unread=True), expected=["unknown"]).outcome == "unknown"
    assert ending(Generation(unread=True), DEADLINE, expected=["deadline"]).outcome == "complete"


@pytest.mark.parametrize(("parameter", "findings"), [("stop", ("stop_invalid",)), ("seed", ()), (None, ())])
def test_the_server_refuses_the_stops_only_where_it_names_them(parameter, findings):
    refused = Interruption(Cause.ERROR, status=400, parameter=parameter)
    assert ending(Generation(), refused, stops=("END",)).findings == findings


@pytest.mark.parametrize(
    ("api", "sampling", "is_greedy"),
    [
        ("transformers", {}, True),
        ("transformers", {"top_k": 50}, False),
        ("chat", {"top_k": 1}, True),
        ("chat", {}, False),
    ],
)
def test_greedy_decoding(api, sampling, is_greedy):
    summary = ending(Generation("loop", Cause.REPETITION), api=api, sampling=tuple(sampling.items())).summary
    assert ("turn sampling on" in summary) is is_greedy
    assert ("do_sample=True" in summary) is (is_greedy and api == "transformers")


def test_a_limit_that_the_message_does_not_name_is_not_blamed_for_the_window():
    refused = Interruption(Cause.PROMPT_TOO_LONG, window=4096, numbers=(4096,))
    assert ending(Generation(), refused, limit=4000).summary.endswith("shorten it.")
    assert ending(Generation(), refused._replace(numbers=(4096, 4000)), limit=4000).summary.endswith(
        "lower max_tokens."
    )


@pytest.mark.parametrize(("tokens", "is_a_cap"), [(1500, True), (768, True), (300, True), (301, False)])
def test_an_unfinished_reply_names_its_place_and_a_round_count(tokens, is_a_cap):
    summary = ending(ENDED._replace(tokens=tokens, output=written("x", breaks_off="fence"))).summary
    assert ("inside a code fence" in summary, "hidden cap" in summary) == (True, is_a_cap)


@pytest.mark.parametrize("asked", [{"wants_json": True}, {"ignore_eos": True}])
def test_a_reply_that_has_no_reason_to_be_closed_is_not_unfinished(asked):
    assert (
        "unfinished"
        not in ending(ENDED._replace(output=written("x", breaks_off="sentence")), **asked).findings
    )


def test_only_the_stop_that_fired_can_excuse_an_open_sentence():
    broken, stops = ENDED._replace(output=written("It was a", breaks_off="sentence")), ("END", ".")
    assert "unfinished" not in ending(broken, stops=stops).findings
    assert "unfinished" in ending(broken._replace(matched_stop="END"), stops=stops).findings
    assert "unfinished" in ending(broken._replace(tells_stop_from_end=True), stops=stops).findings


def test_only_the_stop_that_fired_can_excuse_an_open_fence():
    stopped = ENDED._replace(output=written("```\nx", unclosed="fence"), matched_stop="END")
    assert "stop_premature" in ending(stopped, stops=("END", "```")).findings


@pytest.mark.parametrize("facts", [{"unclosed": "json"}, {"breaks_off": "sentence"}])
def test_of_several_stops_none_is_named_as_the_one_that_may_have_fired(facts):
    assert (
        "a stop may have fired"
        in ending(ENDED._replace(output=written("x", **facts)), stops=("A:", "B:")).summary.lower()
    )


def test_a_stop_at_another_tag_does_not_ask_for_the_reasoning_alone():
    stopped = ENDED._replace(output=written("<think>So", unclosed="reasoning"))
    assert "stop_premature" in ending(stopped, stops=("</answer>",)).findings


def test_a_repeated_step_is_the_same_text_or_the_same_tool():
    step = "I will search the web for the tide tables"
    said = ENDED._replace(output=written(step))
    assert "repeated_tool_call" in ending(said, steps=(letters_of(step),) * 3).findings
    calling = ENDED._replace(tool_call=True, called="search", output=Output(arguments='{"q": "tides"}'))
    for tool, is_stuck in (("search", True), ("fetch", False)):
        steps = (letters_of(f'{{"q": "tides"}} {tool}'),) * 3
        assert ("repeated_tool_call" in ending(calling, steps=steps).findings) is is_stuck


def test_a_blank_reply_is_empty_only_once_some_reason_has_come():
    blank = Generation(output=written("", blank=True))
    assert [ending(each).findings for each in (blank, blank._replace(finish_reason="odd"))] == [
        (),
        ("empty_output",),
    ]


CUT = Generation("length", Cause.MAX_TOKENS, tokens=100)
LOOP = Loop("counter", 50, 900, runaway=True, certain=True)
CALLING = ENDED._replace(tool_call=True)


@pytest.mark.parametrize(
    ("generation", "said"),
    [
        (ENDED._replace(output=written("", blank=True)), "The model ended with no answer;"),
        (ENDED._replace(output=written("", blank=True), reasoned=True), "no answer after its reasoning;"),
        (CUT._replace(output=written("", blank=True), reasoned=True), "used up the limit of 100 tokens"),
        (CUT._replace(output=written("", blank=True), reasoned=True, tokens=9), "all the room it had"),
        (CALLING._replace(output=written("", broken_arguments=True)), "The tool arguments do not parse"),
        (ENDED._replace(output=written("{", broken_text=True)), "The JSON does not parse"),
        (ENDED._replace(output=written("x", end_passed=True)), "chose its end token, and the server went on"),
        (ENDED._replace(output=written("x", missed_stop="END")), '"END" is in the output, and text follows'),
        (ENDED._replace(output=written("x", near_miss=("END", "case"))), '"END" in another case'),
        (ENDED._replace(output=written("x", control_token="</s>")), "The control token </s> is in the text"),
        (
            ENDED._replace(output=written("x", loop=LOOP)),
            "ends in a loop in the text (one pattern with only a",
        ),
        (ENDED._replace(output=written("x", end_probability=0.001)), "The model ended in mid-sentence"),
        (CALLING._replace(times_repeated=4), "made the same tool call 4 times"),
        (ENDED._replace(times_repeated=4), "written the same step 4 times"),
        (CALLING._replace(output=written(""), nameless_call=True), "A tool call has no name"),
        (ENDED._replace(tokens=150), "wrote 150 tokens under a limit of 100"),
        (ENDED._replace(tokens=91), "It took 91 of the 100 tokens"),
        (ENDED._replace(tokens=91, tokens_estimated=True), "It took about 91 of"),
        (
            CUT._replace(output=written("x" * 20, reasoning_chars=70, arguments="x" * 10)),
            "reasoning took 70%",
        ),
        (CUT._replace(output=written("x" * 21, reasoning_chars=69, arguments="x" * 10)), "100 tokens; raise"),
        (CUT._replace(unread=True), "Cut at the limit"),
        (Generation(unread=True), "could not read the whole reply"),
    ],
)
def test_a_summary_says_what_was_seen(generation, said):
    assert said in ending(generation, limit=100).summary


@pytest.mark.parametrize(
    ("generation", "interruption", "wasted", "remaining"),
    [
        (ENDED._replace(tokens=100, output=written("x", finished=True)), None, 0, 0),
        (ENDED._replace(tokens=40, output=written("", blank=True)), None, 0, 60),
        (ENDED._replace(tokens=40, output=written("x", loop=LOOP)), None, 40, 60),
        (CUT._replace(tokens=60, tokens_estimated=True), None, 100, 0),
        (CUT._replace(tokens=None), None, 100, 0),
        (CUT._replace(tokens=60, tokens_whole=False), None, 60, 0),
        (OPEN._replace(tokens=40, tokens_estimated=True), DEADLINE, 40, 60),
        (OPEN, DEADLINE, 0, None),
    ],
)
def test_the_tokens_that_are_thrown_away_and_left(generation, interruption, wasted, remaining):
    verdict = judge(Exchange(Request("chat", "openai", "m", limit=100), Reply((generation,)), interruption))
    assert (verdict.leading.wasted, verdict.leading.tokens_remaining, verdict.wasted_input) == (
        wasted,
        remaining,
        0,
    )


@pytest.mark.parametrize(
    ("interruption", "error_type"),
    [
        (DEADLINE, "deadline"),
        (TIMEOUT._replace(error_type="ReadTimeout"), "ReadTimeout"),
        (Interruption(Cause.ERROR, error_type="KeyError"), "KeyError"),
        (Interruption(Cause.STREAM_CUT), "stream_cut"),
        (Interruption(Cause.CANCELLED, "consumer_closed"), None),
    ],
)
def test_an_interruption_ends_the_unseen_choices_too_and_names_the_error(interruption, error_type):
    verdict = judge(Exchange(Request("chat", "openai", "m"), Reply((OPEN,), unseen=2), interruption))
    assert (len(verdict.choices), verdict.error_type) == (3, error_type)


def test_what_an_engine_saw_itself_stands():
    stopped = ending(Generation("stop", Cause.STOP_SEQUENCE, exact=True, matched_stop="END"))
    assert (stopped.stop_hit, ending(ENDED._replace(exact=True)).stop_hit) == (True, False)
    aborted = Generation("abort", Cause.CANCELLED)
    sources = [ending(each).cancellation_source for each in (aborted, aborted._replace(source="breaker"))]
    assert sources == ["server", "breaker"]


def test_an_expected_finding_leaves_the_others_to_be_told():
    told = ending(ENDED, expected=["stop_too_generic"], stops=(".", "end", "ending"))
    assert (told.findings, "never fires" in told.summary) == (("stop_shadowed",), True)


@pytest.mark.parametrize(("text", "most"), [("x" * 50, 150), ("灯" * 50, 250)])
def test_a_call_is_swallowed_only_past_a_token_for_each_byte(text, most):
    said = ENDED._replace(output=written(text), reasoning_tokens=0)
    findings = [
        ending(said._replace(tokens=tokens), tool_names=("t",)).findings for tokens in (most, most + 1)
    ]
    assert findings == [(), ("tool_call_missing",)]


@pytest.mark.parametrize(("stop", "is_missing"), [("</tool_call>", False), ("</s>", True), ("END", True)])
def test_only_a_stop_at_a_closing_tag_shows_that_the_application_reads_the_markup(stop, is_missing):
    said = ENDED._replace(output=written("x", call_in_text=True))
    assert ("tool_call_missing" in ending(said, tool_names=("t",), stops=(stop,)).findings) is is_missing


def test_a_required_call_is_not_missed_in_a_reply_that_was_not_scanned_or_a_warm_up():
    required = {"tool_names": ("t",), "must_call_tool": True}
    said = ENDED._replace(output=written("No."))
    assert ending(said, **required).findings == ("tool_call_missing",)
    assert ending(ENDED, **required).findings == ending(said, warm_up=True, **required).findings == ()
