"""A row for each way in which a server says, or hides, how a generation ended."""

import pytest

import whystop
from tests.support.apis import Api
from tests.support.replies import events, message, response
from tests.support.scripted import chunk, completion, sse, usage
from tests.support.verdicts import ending, endings, read

CALL = {"index": 0, "id": "call_1", "type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}


def says(reason, tokens=3, text="It was a", said=None, **choice):
    reply = completion(text, reason, tokens, **choice)
    reply["choices"][0]["message"].update(said or {})
    return reply


def delta(reason=None, **members):
    return {**chunk(), "choices": [{"index": 0, "delta": members, "finish_reason": reason}]}


def litellm(native):
    return says("stop", provider_specific_fields={"native_finish_reason": native})


CUT_CALL = {"tool_calls": [{**CALL, "function": {"name": "f", "arguments": "{}"}}]}
# Each is asked for with a limit of 50 and the stop "END".
CHAT = {
    "OpenAI: stop": (says("stop"), "end_or_stop"),
    "OpenAI: length": (says("length", 50), "max_tokens"),
    "OpenAI: tool_calls": (says("tool_calls", said={"tool_calls": [CALL]}), "tool_call"),
    "OpenAI: function_call": (says("function_call", said={"function_call": CALL["function"]}), "tool_call"),
    "OpenAI: content_filter": (says("content_filter"), "content_filter"),
    "OpenAI: a refusal says stop": (says("stop", text=None, said={"refusal": "No."}), "refusal"),
    "OpenAI: a forced tool call says stop": (says("stop", said={"tool_calls": [CALL]}), "tool_call"),
    "OpenAI: early vision": (says(None, 50, finish_details={"type": "max_tokens"}), "max_tokens"),
    "vLLM: abort": (says("abort"), "cancelled"),
    "vLLM: repetition": (says("repetition"), "repetition"),
    "vLLM: the marker": (says("stop", stop_reason="repetition_detected"), "repetition"),
    "vLLM: null is the end token": (says("stop", stop_reason=None), "end_of_turn"),
    "vLLM: a stop string": (says("stop", stop_reason="END"), "stop_sequence"),
    "vLLM: a string that nobody asked for": (says("stop", stop_reason="other"), "end_or_stop"),
    "vLLM: a second end token": (says("stop", stop_reason=154827), "end_of_turn"),
    "vLLM: a cut tool call": (says("tool_calls", 50, "Sure.", said=CUT_CALL), "max_tokens"),
    "SGLang: a stop string": (says("stop", matched_stop="END"), "stop_sequence"),
    "SGLang: numbers that went bad": (says("stop", matched_stop="NaN happened"), "error"),
    "some: end": (says("end"), "end_or_stop"),
    "SGLang: the end token": (says("stop", matched_stop=2), "end_of_turn"),
    "llama.cpp: a full context": (says("length", 12), "server_limit"),
    "llama.cpp: only timings": (
        {**says("length"), "usage": None, "timings": {"predicted_n": 9}},
        "server_limit",
    ),
    "transformers serve: the stop stays": (says("stop", text="It was END"), "stop_sequence"),
    "TGI: stop_sequence": (says("stop_sequence", text="It was END"), "stop_sequence"),
    "TGI: eos_token": (says("eos_token"), "end_of_turn"),
    "Together: eos": (says("eos"), "end_of_turn"),
    "Together: error": (says("error"), "error"),
    "Groq: an error": ({**says("stop"), "x_groq": {"error": "over_capacity"}}, "error"),
    "Groq: usage": ({**says("stop"), "usage": None, "x_groq": {"usage": usage(50)}}, "max_tokens"),
    "OpenRouter: a native stop": (says("stop", native_finish_reason="stop_sequence"), "stop_sequence"),
    "OpenRouter: a native end": (says("stop", native_finish_reason="end_turn"), "end_of_turn"),
    "OpenRouter: a native filter": (says("stop", native_finish_reason="SAFETY"), "content_filter"),
    "OpenRouter: a vague native word": (says("tool_calls", native_finish_reason="STOP"), "tool_call"),
    "OpenRouter: an error in the choice": (says("stop", error={"code": 502, "message": "Lost"}), "error"),
    "OpenRouter: only an error": ({"error": {"code": 502, "message": "Lost"}}, "error"),
    "Azure: a filtered prompt in a 200": ({"error": {"code": "content_filter"}}, "content_filter"),
    "DeepSeek: no resources": (says("insufficient_system_resource"), "error"),
    "Mistral: model_length": (says("model_length"), "context_window"),
    "Gemini: a compound value": (says("content_filter: RECITATION"), "content_filter"),
    "Gemini: a bad call": (says("function_call_filter: MALFORMED_FUNCTION_CALL"), "error"),
    "Gemini: thinking is left out": (
        {**says("length"), "usage": {**usage(3), "total_tokens": 59}},
        "max_tokens",
    ),
    "LiteLLM: a native error": (litellm("network_error"), "error"),
    "LiteLLM: a native word that is new": (litellm("something_new"), "unknown"),
    "LiteLLM: vLLM behind it": (
        says("stop", provider_specific_fields={"stop_reason": "END"}),
        "stop_sequence",
    ),
    "Moonshot: usage in the choice": ({**says("length", usage=usage(9)), "usage": None}, "server_limit"),
    "Snowflake: an empty reason": (says(""), "unknown"),
    "Snowflake: an empty reason at the limit": (says("", 50), "max_tokens"),
    "any: a word that is new": (says("something_new"), "unknown"),
    "any: stop at the limit": (says("stop", 50), "max_tokens"),
    "any: a closed sentence at the limit": (says("stop", 50, "It was."), "end_or_stop"),
    "any: a named stop at the limit": (says("stop", 50, stop_reason="END"), "stop_sequence"),
    "any: a whole tool call at the limit": (says("tool_calls", 50, said={"tool_calls": [CALL]}), "tool_call"),
    "any: zero is no count": (says("length", 0), "max_tokens"),
}


def as_stream(reply):
    """Its message as one delta, then its ending, then its usage."""
    if "choices" not in reply:
        return [reply]
    choice = dict(reply["choices"][0])
    first = delta(**choice.pop("message"))
    return [first, {**chunk(), "choices": [{**choice, "delta": {}}]}, {**reply, "choices": []}]


@pytest.mark.parametrize("form", [dict, as_stream])
@pytest.mark.parametrize("row", CHAT)
def test_chat(row, form):
    reply, cause = CHAT[row]
    result = ending("chat", form(reply), max_tokens=50, stop=["END"])
    assert result.cause == cause
    assert result.stop_sequence == ("END" if cause == "stop_sequence" and "OpenRouter" not in row else None)


def test_a_requested_stop_token_is_named():
    result = ending("chat", says("stop", stop_reason=7), stop_token_ids=[7])
    assert (result.cause, result.stop_sequence) == ("stop_sequence", "token_id:7")
    assert ending("chat", says("stop"), stop_token_ids=[7]).cause == "end_or_stop"


def test_with_the_end_token_ignored_only_a_stop_or_the_limit_is_left():
    assert ending("chat", says("stop"), stop="END", ignore_eos=True).cause == "stop_sequence"
    assert ending("chat", says("stop", 9, "Done."), max_tokens=9, ignore_eos=True).cause == "max_tokens"


def test_an_end_token_in_the_logprobs_rules_out_a_stop():
    logprobs = {"content": [{"token": "a", "logprob": -1}, {"token": "", "bytes": [], "logprob": -0.1}]}
    result = ending("chat", says("stop", logprobs=logprobs), stop="END", max_tokens=3)
    assert (result.cause, result.evidence) == ("end_of_turn", "inferred")


def test_a_lie_at_the_limit_keeps_the_servers_word_beside_the_verdict():
    result = ending("chat", says("stop", 50), max_tokens=50)
    assert (result.finish_reason, result.evidence, result.findings) == ("stop", "inferred", ("mislabelled",))


def test_an_estimate_overrules_nothing():
    result = ending("chat", events(Api.CHAT, tokens=None), max_tokens=3)
    assert (result.cause, result.tokens_generated, result.tokens_estimated) == ("end_of_turn", 3, True)
    assert ending("chat", events(Api.CHAT, reason="limit", tokens=None), max_tokens=50).cause == "max_tokens"


def test_azure_opens_with_a_blank_chunk_and_ends_with_one_that_has_no_delta():
    blank = {"id": "", "model": "", "choices": [], "prompt_filter_results": []}
    verdict = {**blank, "choices": [{"index": 0, "finish_reason": None, "content_filter_results": {}}]}
    _, reply = read("chat", [blank, *events(Api.CHAT), verdict])
    assert (reply.id, reply.model, reply.generations[0].finish_reason) == (
        "chatcmpl-1",
        "served-model",
        "stop",
    )


def test_ollama_once_gave_an_empty_reason_on_every_chunk():
    assert ending("chat", [delta("", content="It"), delta("", content=" was")]).cause == "stream_cut"
    assert ending("chat", [delta("", reasoning="Hm"), delta("length")], max_tokens=1).findings == (
        "reasoning_exhausted",
    )


def test_snowflake_fills_what_it_does_not_use_with_empty_objects():
    unused = {"function_call": {"name": "", "arguments": ""}, "refusal": "", "audio": {"id": "", "data": ""}}
    (generation,) = read("chat", says("", said=unused))[1].generations
    assert (generation.tool_call, generation.refusal, generation.other_output) == (False, False, False)


def test_a_repeated_finish_chunk_does_not_undo_the_first():
    assert (
        ending("chat", [chunk("It"), chunk("", "length"), chunk("", "stop")], max_tokens=1).cause
        == "max_tokens"
    )


def test_openrouter_follows_a_truncation_with_an_error():
    error = {**chunk(""), "error": {"code": 400, "message": "Token limit reached"}}
    assert ending("chat", [chunk("It"), chunk("", "length"), error], max_tokens=1).cause == "max_tokens"
    assert ending("chat", [chunk("It"), chunk("", "stop"), error]).cause == "error"


def test_mistral_lists_its_content():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]},
        {"type": "text", "text": "Four."},
    ]
    output = read("chat", says("stop", text=parts))[1].generations[0].output
    assert (output.reasoning_chars, output.chars) == (2, 5)


@pytest.mark.parametrize("index", [0, None])
def test_gemini_streams_parallel_calls_under_one_index(index):
    calls = [delta(tool_calls=[{**CALL, "index": index, "id": name}]) for name in "ab"]
    result = ending("chat", [*calls, delta("stop")])
    assert (result.cause, result.findings) == ("tool_call", ())


def test_writer_streams_bare_values_and_never_says_why():
    result = ending("completions", [{"value": "It"}, {"value": " was"}])
    assert (result.cause, result.tokens_generated) == ("stream_cut", 2)


def test_each_choice_has_its_own_ending_and_none_has_the_summed_count():
    reply = says("stop", 50)
    reply["choices"] += [{**reply["choices"][0], "index": 1, "finish_reason": "length"}]
    for results in (endings("chat", reply, n=2, max_tokens=50), endings("chat", reply, max_tokens=50)):
        assert [(e.cause, e.tokens_estimated) for e in results] == [
            ("end_of_turn", True),
            ("max_tokens", True),
        ]
    assert ending("completions", says("stop", 50), best_of=2, max_tokens=50).cause == "end_of_turn"


def test_choices_that_never_came():
    assert [e.cause for e in endings("chat", [chunk("It", index=1)], n=3)] == ["stream_cut"] * 3
    request, reply = read("chat", [chunk("It", "stop")], n=3)  # the server may have ignored `n`
    assert (len(reply.generations), len(reply.interrupted().generations)) == (1, request.choices)


def test_an_echoed_prompt_is_not_output():
    result = ending("completions", says("stop", text="END and more"), echo=True, stop="END")
    assert (result.cause, result.findings) == ("end_or_stop", ())


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("content_filter: RECITATION", "content_filter: RECITATION"),
        ("error: the prompt was Hi", "error"),
        ("the prompt was Hi", "other"),
        ("sk-12345", "other"),
        ({"prompt": "Hi"}, "other"),
        ("null", None),
    ],
)
def test_free_text_is_no_finish_reason(said, kept):
    assert ending("chat", says(said)).finish_reason == kept


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"model": "claude-haiku-4-5"}, "end_of_turn"),
        ({"model": "us.anthropic.claude-haiku-4-5-v1:0"}, "end_of_turn"),
        ({"id": "chatcmpl-" + "aB" * 16}, "end_of_turn"),  # llama.cpp
        ({"id": "chatcmpl-" + "a1" * 16}, "end_or_stop"),
        ({"id": "chatcmpl-1", "model": "claude-haiku-4-5"}, "end_or_stop"),
        ({"model": "qwen3"}, "end_or_stop"),
    ],
)
def test_whose_end_turn_rules_out_a_stop(members, cause):
    stream = events(Api.MESSAGES)
    stream[0]["message"] |= members
    for reply in (message(**members), stream):
        assert ending("messages", reply, stop_sequences=["END"]).cause == cause


def test_a_stop_that_is_a_pattern():
    def verdict(**choice):
        result = ending("chat", says("stop", **choice), stop_regex=[r"\d+"])
        return result.cause, result.stop_sequence

    assert verdict(matched_stop=r"\d+") == ("stop_sequence", r"\d+")
    assert verdict(matched_stop="1234") == ("stop_sequence", None)
    assert verdict(matched_stop=2) == ("end_of_turn", None)
    assert verdict() == ("end_or_stop", None)


def test_ollama_breaks_a_loop_and_gives_no_reason():
    looping = [chunk(" again", system_fingerprint="fp_ollama")] * 31
    assert (ending("chat", looping).cause, ending("chat", looping).evidence) == ("repetition", "inferred")
    assert ending("chat", looping[:9]).cause == ending("chat", [chunk(" again")] * 31).cause == "stream_cut"


@pytest.mark.parametrize(
    ("stream", "done", "cause"),
    [
        ([chunk("It")], True, "unknown"),
        ([chunk("It")], False, "stream_cut"),
        ([chunk("It", "stop"), chunk(" was")], False, "stream_cut"),
        ([chunk("It", "stop"), delta(tool_calls=[CALL])], False, "stream_cut"),
        ([chunk("It", "stop"), chunk(" was")], True, "end_of_turn"),
        ([chunk("It", "stop"), chunk(" was"), chunk("", "stop")], False, "end_of_turn"),
        ([chunk("It", "stop"), chunk("")], False, "end_of_turn"),
    ],
)
def test_a_reason_holds_only_for_what_came_before_it(stream, done, cause):
    saved = b"".join(sse(*stream, done=done).steps)
    assert whystop.explain({"model": "m", "messages": []}, saved)[0].cause == cause


@pytest.mark.parametrize(("answer", "findings"), [("[1]", ()), ("[1", ("broken_json",))])
def test_only_the_answer_has_to_be_json(answer, findings):
    texts = {"commentary": "I will look.", "final_answer": answer}
    output = [{**response(text)["output"][0], "phase": phase} for phase, text in texts.items()]
    deltas = [{"type": "response.output_text.delta", "delta": text} for text in texts.values()]
    done = [{"type": "response.output_item.done", "item": item} for item in output]
    closing = {"type": "response.completed", "response": response(output=output)}
    for reply in (
        closing["response"],
        [deltas[0], done[0], deltas[1], done[1], closing],
        [*deltas, closing],
        [*done, closing],
    ):
        assert ending("responses", reply, text={"format": {"type": "json_object"}}).findings == findings
    blocks = [{"type": "text", "text": "I will look."}, {"type": "server_tool_use"}]
    searched = message(content=[*blocks, {"type": "text", "text": answer}])
    assert ending("messages", searched, output_format={"type": "json_schema"}).findings == findings
