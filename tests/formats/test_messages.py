import pytest

from tests.support.apis import Api
from tests.support.replies import events, message
from tests.support.verdicts import ending, read


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("end_turn", "end_or_stop"),
        ("stop_sequence", "stop_sequence"),
        ("tool_use", "tool_call"),
        ("pause_turn", "paused"),
        ("compaction", "paused"),
        ("refusal", "refusal"),
        ("model_context_window_exceeded", "context_window"),
        ("schema_enforcement_failed", "error"),
        ("server_timeout", "time_limit"),
        ("max_tokens", "server_limit"),
        (None, "unknown"),
    ],
)
def test_messages(reason, cause):
    for reply in (message(reason=reason), events(Api.MESSAGES, reason=reason)):
        assert ending("messages", reply, max_tokens=50, stop_sequences=["END"]).cause == cause


@pytest.mark.parametrize("reason", ["stop_sequence", "end_turn"], ids=["Anthropic", "llama.cpp"])
def test_a_message_names_its_stop(reason):
    result = ending("messages", message(reason=reason, stop_sequence="END"), stop_sequences=["x", "END"])
    assert (result.cause, result.stop_hit, result.stop_sequence) == ("stop_sequence", True, "END")


def test_the_last_reason_of_a_resumed_message_counts():
    resumed = events(Api.MESSAGES, reason="pause_turn")[:-1] + events(Api.MESSAGES)[1:]
    assert ending("messages", resumed).cause == "end_of_turn"


def test_messages_count_cached_input_and_the_last_of_several_turns():
    turns = [{"type": "message", "output_tokens": 45}, {"type": "message", "output_tokens": 10}]
    counts = {"input_tokens": 1, "cache_read_input_tokens": 36, "output_tokens": 55, "iterations": turns}
    _, reply = read("messages", message(usage=counts), max_tokens=50)
    assert (reply.input_tokens, reply.output_tokens, reply.generations[0].tokens) == (37, 55, 10)
