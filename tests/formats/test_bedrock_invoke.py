import pytest

from tests.support.exchanges import posted
from tests.support.scripted import whole


def test_bedrocks_headers_give_the_counts(captured, server):
    counts = {"X-Amzn-Bedrock-Input-Token-Count": "11", "X-Amzn-Bedrock-Output-Token-Count": "8"}
    reply = whole({"choices": [{"text": "It", "stop_reason": "length"}]}, headers=counts)
    seen = posted(captured, server, "/model/m/invoke", {"prompt": "Hi", "max_tokens": 8}, reply)
    assert (seen["gen_ai.usage.input_tokens"], seen["gen_ai.usage.output_tokens"]) == (11, 8)
    assert "whystop.token.estimated" not in seen


def test_bedrocks_headers_give_the_type_of_an_error(captured, server):
    reply = whole(
        {"message": "Slow down"}, 429, headers={"X-Amzn-ErrorType": "ThrottlingException:http://x/"}
    )
    seen = posted(captured, server, "/model/m/invoke", {"prompt": "Hi"}, reply)
    assert "(HTTP 429, throttling_exception)" in seen["whystop.summary"]


@pytest.mark.parametrize(
    ("request_body", "reply", "cause"),
    [
        (
            {"textGenerationConfig": {}},
            {"results": [{"outputText": "Hi.", "completionReason": "FINISHED"}]},
            "end_of_turn",
        ),
        ({"message": "Hi"}, {"text": "Hi.", "finish_reason": "complete"}, "end_of_turn"),
        (
            {"message": "Hi"},
            {"finish_reason": "COMPLETE", "tool_calls": [{"name": "a", "parameters": {}}]},
            "tool_call",
        ),
    ],
    ids=["titan", "command-r", "command-r-tools"],
)
def test_families_under_invoke(captured, server, request_body, reply, cause):
    seen = posted(captured, server, "/model/m/invoke", request_body, whole(reply))
    assert (seen["whystop.cause"], seen["whystop.suspect"]) == (cause, False)
