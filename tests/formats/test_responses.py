import pytest

from tests.support.apis import Api
from tests.support.replies import events, response
from tests.support.verdicts import ending


@pytest.mark.parametrize(
    ("reason", "tokens", "cause"),
    [
        ("completed", 3, "end_of_turn"),
        ("completed", 50, "max_tokens"),
        ("max_output_tokens", 50, "max_tokens"),
        ("max_output_tokens", 0, "max_tokens"),
        ("max_output_tokens", 3, "server_limit"),
        ("max_messages", 3, "server_limit"),
        ("content_filter", 3, "content_filter"),
        ("steered", 3, "paused"),
        ("reasoning_deadline_exceeded", 3, "time_limit"),
        ("incomplete", 3, "unknown"),
        ("failed", 3, "error"),
        ("cancelled", 3, "cancelled"),
    ],
)
def test_responses(reason, tokens, cause):
    # The status counts, not the name of the event that brings it.
    *opening, last = events(Api.RESPONSES, reason=reason, tokens=tokens)
    for reply in (response(reason=reason, tokens=tokens), [*opening, {**last, "type": "response.completed"}]):
        result = ending("responses", reply, max_output_tokens=50)
        assert (result.cause, result.finish_reason) == (cause, reason)


def test_responses_tools():
    call = {"type": "function_call", "name": "f", "arguments": '{"a": '}
    result = ending("responses", response(output=[call]))
    assert (result.cause, result.findings) == ("tool_call", ("broken_json",))
    searched = response(output=[{"type": "web_search_call"}, *response()["output"]])
    assert ending("responses", searched).cause == "end_of_turn"
    refused = response(output=[{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}])
    assert ending("responses", refused).cause == "refusal"


def test_a_failed_response_says_why():
    failed = response("", "failed", 0, error={"code": "context_length_exceeded", "message": "Long"})
    assert ending("responses", failed).cause == "prompt_too_long"
