import re

import pytest

from whystop.formats import dialects, read_error
from whystop.formats.errors import cancelled_by


@pytest.mark.parametrize(
    ("status", "body", "cause", "error_type"),
    [
        (400, {"error": {"code": "context_length_exceeded"}}, "prompt_too_long", "context_length_exceeded"),
        (
            400,
            {"code": 400, "type": "exceed_context_size_error"},
            "prompt_too_long",
            "exceed_context_size_error",
        ),
        (400, {"message": "This model's maximum context length is 4096 tokens."}, "prompt_too_long", "400"),
        (422, {"error": "`inputs` tokens + `max_new_tokens` must be <= 4096"}, "prompt_too_long", "422"),
        (
            400,
            [{"error": {"message": "exceeds the maximum number of tokens allowed"}}],
            "prompt_too_long",
            "400",
        ),
        (400, "Input is too long for requested model.", "prompt_too_long", "400"),
        (400, {"innererror": {"code": "ResponsibleAIPolicyViolation"}}, "content_filter", "400"),
        (400, {"error": {"code": "tool_use_failed", "failed_generation": "Hi"}}, "error", "tool_use_failed"),
        (429, {"error": {"message": "exceeds the maximum number of tokens per minute"}}, "error", "429"),
        (None, {"type": "error", "error": {"type": "overloaded_error"}}, "error", "overloaded_error"),
        (None, {"code": 502, "message": "Lost"}, "error", "502"),
        (None, {"code": "the prompt was Hi", "type": "sk-123"}, "error", None),
        (502, None, "error", "502"),
    ],
)
def test_an_error(status, body, cause, error_type):
    assert read_error(status, body)[:3] == (cause, None, error_type)


WORDINGS = {
    "prompt_too_long": (
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "the input length exceeds the context length",
        "Context size has been exceeded.",
        "litellm.ContextWindowExceededError: no room",
        "invalid params, context window exceeds limit",
        "Prompt has 9 tokens, but the configured context size is 8 tokens",
        "This model's maximum prompt length is 131072",
        "prompt is too long: 9 tokens > 8 maximum",
        "input length and `max_tokens` exceed context limit",
        "prompt token count of 9 exceeds the limit of 8",
        "Prompt exceeds max length",
        "The input exceeds the maximum number of tokens allowed",
        "Your request exceeded model token limit: 8",
        "max_tokens must be at least 1, got -186.",
        "Range of input length should be [1, 8]",
        "Please reduce the length of the messages or completion.",
        "`inputs` must have less than 8 tokens",
        "too many tokens: size limit exceeded by 9 tokens",
        "Prompt 超长",
        "输入内容超过了模型的上下文长度",
    ),
    "max_tokens": ("Could not finish the message because max_tokens or model output limit was reached.",),
    "repetition": ("prediction aborted, token repeat limit reached",),
    "content_filter": (
        "litellm.ContentPolicyViolationError",
        "Your prompt was flagged as potentially violating our usage policy.",
        "Output blocked by content filtering policy",
        "Content Exists Risk",
        "output new_sensitive (1027)",
        "The input text may contain sensitive information.",
        "This model requires moderation. Your input was flagged",
    ),
    "error": (
        "context deadline exceeded",
        "Too many tokens, please wait before trying again.",
        "Input tokens per minute exceeded",
        "Rate limit: too many tokens",
        "Your quota allows no larger context window; it was exceeded",
        "max_tokens is too large: 9. This model supports at most 8 completion tokens.",
        "Range of max_tokens should be [1, 8]",
        "The tool's name is too long",
    ),
}


@pytest.mark.parametrize("cause", WORDINGS)
@pytest.mark.parametrize("status", [None, 400, 500])
def test_a_servers_own_words(cause, status):
    for words in WORDINGS[cause]:
        relayed = {"message": "Provider returned error", "metadata": {"raw": words}}
        for body in (words, {"error": words}, {"error": {"message": words}}, {"error": relayed}):
            assert read_error(status, body).cause == cause, words
        assert read_error(429, words).cause == "error"


def test_each_phrase_has_a_wording():
    tested = [words.lower() for listed in WORDINGS.values() for words in listed]
    assert [p for p in dialects.ERROR_PHRASES if not any(re.search(p, words) for words in tested)] == []


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        *(
            (code, "content_filter")
            for code in ("bio_policy", "cyber_policy", "misalignment_policy_violation")
        ),
        ("model_max_prompt_tokens_exceeded", "prompt_too_long"),
        ("1261", "prompt_too_long"),
        ("region_policy", "error"),
    ],
)
def test_a_code(code, cause):
    error = read_error(403, {"error": {"code": code, "type": "invalid_request_error"}})
    assert (error.cause, error.status, error.code) == (cause, 403, code)


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        *((field, "prompt_too_long") for field in ("input", "instructions", "prompt[0]", "input[2].output")),
        ("messages[1].content[0].text", "prompt_too_long"),
        *((field, "error") for field in ("user", "metadata.team", "tools[3].name", "input[1].call_id")),
        ("messages[1].tool_calls[0].id", "error"),
    ],
)
def test_a_string_that_is_too_long_is_the_prompt_or_not(field, cause):
    for said in ({"param": field}, {"message": f"Invalid '{field}': string too long."}):
        assert read_error(400, {"code": "string_above_max_length", **said}).cause == cause


@pytest.mark.parametrize(
    ("error", "parameter"),
    [
        ({"param": "messages[3].role"}, "messages[3].role"),
        ({"param": "the prompt was Hi"}, None),
        ({"param": "sk-12345"}, None),
        ({"error": "Argument not supported on this model: stop"}, "stop"),
        ({"message": "openai does not support parameters: ['stop'], for model=x"}, "stop"),
        ({"message": "'stop' : maximum number of items is 4"}, "stop"),
        ({"message": "stop_sequences: each stop sequence must contain non-whitespace"}, "stop_sequences"),
        ({"message": "This model doesn't support the stopSequences field."}, "stopSequences"),
        ({"message": "Contact support to stop this from happening."}, None),
    ],
)
def test_the_parameter(error, parameter):
    assert read_error(400, error).parameter == parameter


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("httpx.PoolTimeout", "client_timeout"),
        ("java.net.SocketTimeoutException", "client_timeout"),
        ("google.api_core.exceptions.DeadlineExceeded", "deadline"),
        ("asyncio.TimeoutError", "deadline"),
        ("AbortError", "task_cancelled"),
        ("ModelTimeoutException", None),
        ("GatewayTimeout", None),
        ("ConnectionAbortedError", None),
        ("ValueError", None),
    ],
)
def test_who_cancelled_by_the_name_of_an_error(name, source):
    assert cancelled_by(name) == source


def test_a_parameter_ends_before_the_users_own_keys():
    assert read_error(400, {"error": {"param": "metadata.ann_example"}}).parameter == "metadata"
