"""The remedy follows from the evidence, in the words of the API that was called."""

import asyncio
import json

import httpx
import openai
import pytest

import whystop
from tests.support.apis import Api
from tests.support.explained import calling, cut, verdict
from tests.support.replies import events, response
from tests.support.scripted import HANG, chunk, completion, sse, whole

CHAT = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
SCHEMA = {"type": "object", "required": ["id"]}
LOOP = "Please wait a moment. " * 80


def refused(status, message="", code=None, **request):
    body = json.dumps({"error": {"message": message, "code": code}})
    (ending,) = whystop.explain(CHAT | request, f"HTTP/1.1 {status}\n\n{body}")
    return ending


@pytest.mark.parametrize(
    ("status", "message", "asked", "fix"),
    [
        (504, "", {}, "stream it"),
        (504, "", {"stream": True}, "retry with a back-off"),
        (413, "<h1>413 Request Entity Too Large</h1>", {}, "smaller images"),
        (400, "image exceeds 5 MB maximum: 6100000 bytes > 5242880 bytes", {}, "smaller images"),
        (413, "Request too large on tokens per minute (TPM): Limit 6000", {}, "shorten the prompt"),
        (
            400,
            "`max_tokens` exceed context limit: 900 + 200000 > 200000",
            {"max_tokens": 200000},
            "; lower max_tokens.",
        ),
        (
            400,
            "This model's maximum context length is 8,192 tokens. However, you requested 9,000 tokens "
            "(5,000 in the messages, 4,000 in the completion).",
            {"max_completion_tokens": 4000},
            "lower max_completion_tokens or shorten",
        ),
        # This server does not count the limit against the window, so a lower one would change nothing.
        (
            400,
            "request (300 tokens) exceeds the available context size (256 tokens)",
            {"max_tokens": 256},
            "; shorten it.",
        ),
        (
            400,
            "`max_tokens` exceed context limit: 190000 + 20000 > 200000",
            {"max_tokens": 20000},
            "lower max_tokens or",
        ),
        (
            400,
            "The maximum context length is 8192. You requested 28000 (20000 in the messages, 8000 more).",
            {"max_tokens": 8000},
            "; shorten it.",
        ),
        (429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000", {}, "shorten the prompt"),
        (307, "", {}, "check the address"),
        (400, "max_tokens is too large: 90000.", {"max_tokens": 90000}, "; lower max_tokens."),
        (
            400,
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            {},
            "send max_completion_tokens",
        ),
        (400, "`max_tokens` must be greater than `thinking.budget_tokens`", {}, "raise max_tokens"),
        (400, "`tool_use` ids were found without `tool_result` blocks", {}, "a result for every call"),
        (400, "Your credit balance is too low", {}, "add credit"),
        (400, "max_tokens must be at least 1, got -7584.", {}, "; shorten it."),
        (400, "max_tokens must be at least 1, got -1.", {"max_tokens": -1}, "correct what"),
        (400, "Your request exceeds the service quota for your account.", {}, "correct what"),
        (400, "Request payload size exceeds the limit: 20971520", {}, "smaller images"),
        (400, "The maximum tokens you requested exceeds the model limit of 4096.", {}, "lower max_tokens"),
        (400, "maxOutputTokens value of 100000 but the supported range is from 1", {}, "lower max_tokens"),
        (400, "too many tokens: max tokens must be less than or equal to 4096", {}, "lower max_tokens"),
        (402, "This request requires more credits. You can only afford 3919.", {}, "set a lower max_tokens"),
        (404, "Item with id 'rs_1' not found.", {}, "store the earlier responses"),
        (404, "No endpoints found that support tool use.", {}, "use a model that has it"),
        (429, "Rate limit reached on tokens per day (TPD)", {}, "the day's quota"),
        (429, "Quota exceeded for metric: requests, limit: 0", {}, "the day's quota"),
        (429, "Quota exceeded for metric: requests, limit: 10", {}, "fewer requests"),
        (500, "Conversation roles must alternate user/assistant", {}, "turns alternate"),
        (400, "API key not valid. Please pass a valid API key.", {}, "check the API key"),
    ],
)
def test_what_a_refusal_asks_for(status, message, asked, fix):
    assert fix in refused(status, message, **asked).summary


@pytest.mark.parametrize(
    "status", [400, 401, 402, 403, 404, 408, 409, 413, 422, 424, 429, 498, 500, 503, 529]
)
def test_no_documented_status_is_left_to_the_application(status):
    assert "error handling" not in refused(status).summary


@pytest.mark.parametrize(
    ("code", "fix"),
    [
        ("overloaded_error", "back-off"),
        ("rate_limit_error", "fewer requests"),
        ("tool_use_failed", "schemas"),
        ("invalid_image", "retries will not help"),
        ("model_not_ready_exception", "wait, and retry"),
        ("unexpected_tool_call", "send the tools"),
    ],
)
def test_an_error_inside_a_stream_has_only_its_code(code, fix):
    (ending,) = whystop.explain(CHAT | {"stream": True}, [chunk("Hi"), {"error": {"type": code}}])
    assert fix in ending.summary


def test_a_loop_under_greedy_decoding_asks_for_sampling():
    assert "turn sampling on" in cut(LOOP, temperature=0).summary
    assert "repetition penalty" in cut(LOOP, temperature=0.8).summary


def test_reasoning_that_is_shown_and_not_counted():
    thinking = {"reasoning_content": " ".join(f"step{n * n % 977}" for n in range(300))}
    summary = cut("The parcel", message=thinking, max_completion_tokens=500).summary
    assert summary.endswith("lower reasoning_effort, or raise max_completion_tokens.")


def test_a_code_that_repeats_the_status_is_said_once():
    assert "(HTTP 400);" in refused(400, code="400").summary


@pytest.mark.parametrize(
    ("setting", "is_low"),
    [
        ({"reasoning_effort": "minimal"}, True),
        ({"reasoning": {"effort": "low"}}, True),
        ({"thinking": {"type": "disabled"}}, True),
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, True),
        ({"chat_template_kwargs": {"enable_thinking": False}}, True),
        ({"reasoning_effort": "high"}, False),
        ({"reasoning": {"effort": "high", "summary": "none", "exclude": False}}, False),
        ({"thinking": {"type": "enabled", "budget_tokens": 8000, "clear_thinking": False}}, False),
    ],
)
def test_an_effort_that_is_low_already_is_not_to_be_lowered(setting, is_low):
    summary = cut("", message={"reasoning_content": "Let me see"}, **setting).summary
    assert ("; raise max_tokens" in summary, "; lower" in summary) == (is_low, not is_low)


def test_thinking_that_leaves_gemini_no_candidate():
    config = {"maxOutputTokens": 10, "thinkingConfig": {"thinkingBudget": 0}}
    reply = {"usageMetadata": {"promptTokenCount": 5, "thoughtsTokenCount": 9}}
    (ending,) = whystop.explain({"contents": [], "generationConfig": config}, reply)
    assert (ending.cause, ending.evidence) == ("max_tokens", "inferred")
    assert "; raise maxOutputTokens" in ending.summary


@pytest.mark.parametrize("message", [{"content": "The parcel"}, {"content": "", "reasoning": "Let me see"}])
@pytest.mark.parametrize(
    ("prompt", "output", "fix"),
    [
        (32767, 1, "a larger context"),
        (4000, 96, "a larger context"),
        (2048, 2048, "set max_tokens above 2048"),
        (300, 77, "set max_tokens, or else"),
    ],
)
def test_the_counts_tell_a_full_context_from_a_cap(message, prompt, output, fix):
    usage = {"prompt_tokens": prompt, "completion_tokens": output}
    reply = {"choices": [{"message": message, "finish_reason": "length"}], "usage": usage}
    assert fix in whystop.explain(CHAT, reply)[0].summary


@pytest.mark.parametrize(("context", "output", "fix"), [(4096, 2046, "num_ctx"), (32768, 128, "num_predict")])
def test_ollamas_setting_is_named_where_thinking_was_cut(context, output, fix):
    reply = {"message": {"thinking": "Let me see"}, "done": True, "done_reason": "length"}
    reply |= {"prompt_eval_count": 2050, "eval_count": output}
    assert fix in whystop.explain(CHAT | {"options": {"num_ctx": context}}, reply)[0].summary


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ({"type": "text", "text": "It left on Monday. The hall then compares it with the"}, "max_tokens"),
        ({"type": "thinking", "thinking": "Let me see"}, "max_tokens"),
        ({"type": "text", "text": "Positive"}, "end_of_turn"),
    ],
)
def test_an_end_of_turn_at_the_very_limit_stands_unless_the_reply_looks_cut(block, cause):
    reply = {"type": "message", "content": [block], "stop_reason": "end_turn", "usage": {"output_tokens": 20}}
    assert whystop.explain(CHAT | {"model": "claude-x", "max_tokens": 20}, reply)[0].cause == cause


OPEN = '{"city": "Paris is'


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        (
            {
                "contents": [],
                "generationConfig": {"responseMimeType": "application/json", "responseSchema": SCHEMA},
            },
            {"candidates": [{"content": {"parts": [{"text": OPEN}]}, "finishReason": "STOP"}]},
        ),
        (CHAT | {"format": SCHEMA}, {"message": {"content": OPEN}, "done": True, "done_reason": "stop"}),
        (
            CHAT | {"response_format": {"type": "json_object", "json_schema": SCHEMA}},
            {"message": {"content": [{"text": OPEN}]}, "finish_reason": "COMPLETE"},
        ),
        (
            {"messages": [], "outputConfig": {"textFormat": {"type": "json_schema"}}},
            {"output": {"message": {"content": [{"text": OPEN}]}}, "stopReason": "end_turn"},
        ),
    ],
)
def test_a_schema_that_was_sent_is_not_asked_for(asked, reply):
    assert "enforces the schema that was sent" in whystop.explain(asked, reply)[0].summary


@pytest.mark.parametrize(
    ("name", "is_garbled"), [("find<|channel|>commentary", True), ("findfind", True), ("find_more", False)]
)
def test_a_name_that_a_parser_has_garbled(name, is_garbled):
    tools = [{"function": {"name": "find"}}]
    assert verdict(None, "tool_calls", message=calling("{}", name=name), tools=tools).suspect is is_garbled


def test_json_that_the_limit_cut_is_not_blamed_on_the_schema():
    strict = {"type": "json_schema", "json_schema": {"strict": True}}
    assert cut('{"a": [1,', response_format=strict).summary.endswith("; raise max_tokens.")
    assert "caps" in verdict('{"a": [1,', tokens=1024, response_format=strict).summary


def test_arguments_after_a_placeholder():
    assert "two JSON objects" in verdict(None, "tool_calls", message=calling('{}{"id": 1}')).summary


def test_arguments_that_were_encoded_twice():
    assert verdict(None, "tool_calls", message=calling(json.dumps('{"id": 1}'))).findings == ("broken_json",)


def test_a_rejected_prediction_is_no_swallowed_call():
    reply = completion(tokens=900)
    reply["usage"]["completion_tokens_details"] = {"reasoning_tokens": 0, "rejected_prediction_tokens": 890}
    assert not whystop.explain(CHAT | {"tools": [{"function": {"name": "find"}}]}, reply)[0].suspect


@pytest.mark.slow
def test_a_timeout_in_hidden_reasoning_asks_for_time(captured, server):
    server.will_send(sse({"type": "response.output_item.added", "item": {"type": "reasoning"}}, HANG))
    with (
        openai.OpenAI(api_key="k", base_url=server.url) as client,
        pytest.raises(Exception, match="timed out"),
    ):
        list(client.responses.create(model="m", input="Hi", stream=True, timeout=2))
    assert "raise its timeout or lower the reasoning effort" in captured.attributes()["whystop.summary"]


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        (
            {"model": "claude-x", "messages": [], "tools": [{"name": "find", "input_schema": SCHEMA}]},
            {
                "type": "message",
                "content": [{"type": "tool_use", "name": "find", "input": {}}],
                "stop_reason": "tool_use",
            },
        ),
        (
            {"contents": [], "tools": [{"functionDeclarations": [{"name": "find", "parameters": SCHEMA}]}]},
            {
                "candidates": [
                    {"content": {"parts": [{"functionCall": {"name": "find"}}]}, "finishReason": "STOP"}
                ]
            },
        ),
        (
            {
                "messages": [],
                "toolConfig": {"tools": [{"toolSpec": {"name": "find", "inputSchema": {"json": SCHEMA}}}]},
            },
            {
                "output": {"message": {"content": [{"toolUse": {"name": "find", "input": {}}}]}},
                "stopReason": "tool_use",
            },
        ),
    ],
)
def test_a_call_without_its_required_arguments(asked, reply):
    (ending,) = whystop.explain(asked, reply)
    assert ending.findings == ("tool_call_missing",)


def test_the_filters_of_bytedance_minimax_and_bedrock():
    assert refused(400, code="InputTextSensitiveContentDetected").cause == "content_filter"
    assert refused(422, "input new_sensitive (1026)").cause == "content_filter"
    for extra in (
        {"base_resp": {"status_code": 1027, "status_msg": "output new_sensitive"}},
        {"amazon-bedrock-guardrailAction": "INTERVENED"},
    ):
        assert whystop.explain(CHAT, completion() | extra)[0].cause == "content_filter"
    assert not whystop.explain(CHAT, completion() | {"base_resp": {"status_code": 0}})[0].suspect


@pytest.mark.parametrize(
    ("setting", "suspect"),
    [({"generate": False}, False), ({"prompt_cache_options": {"prewarm": True}}, False), ({}, True)],
)
def test_a_warm_up_has_no_output_by_design(setting, suspect):
    (ending,) = whystop.explain({"model": "m", "input": "Hi", **setting}, response("", "completed", 0))
    assert ending.suspect is suspect


def test_a_second_response_in_one_stream():
    first = events(Api.RESPONSES)
    begun = first[: 1 + next(at for at, event in enumerate(first) if event["type"].endswith(".delta"))]
    (ending,) = whystop.explain({"model": "m", "input": "Hi", "stream": True}, [*begun, *first])
    assert ending.summary.startswith("A second answer began")


@pytest.mark.parametrize(
    ("ids", "is_spliced"), [("aabbbb", True), ("aaaaaa", False), ("abcdef", False), ("aaaabb", False)]
)
def test_a_second_answer_in_a_chat_stream_has_an_id_of_its_own(ids, is_spliced):
    opening = {"choices": [{"index": 0, "delta": {"role": "assistant", "content": ""}}]}
    chunks = [opening, chunk("It left"), opening, chunk("It left."), chunk("", "stop"), {"choices": []}]
    chunks = [each | {"id": letter} for each, letter in zip(chunks, ids, strict=True)]
    assert whystop.explain(CHAT | {"stream": True}, chunks)[0].suspect is is_spliced


def test_a_second_answer_in_a_stream_of_coheres():
    start, end = {"type": "message-start"}, {"type": "message-end", "delta": {"finish_reason": "COMPLETE"}}
    text = {"type": "content-delta", "delta": {"message": {"content": {"text": "It left."}}}}
    assert whystop.explain(CHAT, [start, text, start, text, end])[0].summary.startswith("A second answer")


def test_an_interaction_is_followed_to_its_last_part(captured, server):
    url = server.url.removesuffix("/v1") + "/v1beta/interactions"
    steps = [{"type": "model_output", "content": [{"type": "text", "text": "and then it"}]}]
    for status, asked in [
        ("requires_continuation", {"input": "Hi"}),
        ("incomplete", {"continuation_token": "t", "previous_interaction_id": "1"}),
        ("idle", {"input": "Hi"}),
    ]:
        server.will_send(whole({"status": status, "steps": steps}))
        httpx.post(url, json={"model": "gemini", **asked})
    seen = [
        (span.attributes["whystop.outcome"], span.attributes["whystop.suspect"]) for span in captured.spans()
    ]
    assert seen == [("pending", False), ("truncated", True), ("pending", False)]


def test_a_bare_input_text_for_an_embedding_is_no_generation(captured, server):
    server.will_send(whole({"embedding": [0.1]}))
    httpx.post(server.url + "/model/amazon.titan-embed-text-v2:0/invoke", json={"inputText": "Hi"})
    assert captured.spans() == []


async def through_openai(url):
    async with openai.AsyncOpenAI(api_key="k", base_url=url) as client:
        async for _ in await client.chat.completions.create(**CHAT, stream=True):
            yield


async def through_httpx(url):
    asked = CHAT | {"stream": True}
    async with (
        httpx.AsyncClient() as client,
        client.stream("POST", f"{url}/chat/completions", json=asked) as reply,
    ):
        async for _ in reply.aiter_lines():
            yield


@pytest.mark.parametrize("read", [through_openai, through_httpx])
@pytest.mark.parametrize(
    ("filler", "fix"),
    [(b": keep-alive\n\n", "idle timer"), (chunk(""), "idle timer"), (None, "allow more time")],
    ids=["comments", "empty chunks", "output"],
)
@pytest.mark.slow
def test_a_deadline_tells_keep_alives_from_output(captured, server, read, filler, fix):
    steps = [step for n in range(600) for step in (filler or chunk(f" {n**3 % 997:x}"), 0.05)]
    server.will_send(sse(chunk("Hello"), *steps))

    async def main():
        pieces = read(server.url)
        await anext(pieces)

        async def drain():
            async for _ in pieces:
                pass

        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(drain(), 5)

    asyncio.run(main())
    assert fix in captured.attributes()["whystop.summary"]
