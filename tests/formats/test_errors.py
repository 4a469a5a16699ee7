import pytest

from whystop.formats import read_error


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
