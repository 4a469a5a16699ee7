import pytest

import whystop


def test_responses_api_takes_no_stops():
    assert whystop.check({"model": "gpt-4o", "input": "Hi", "stop": ["END"]}) == ("stop_invalid",)


@pytest.mark.parametrize(
    ("models", "findings"),
    [
        ("gpt-5.2 gpt-6-luna gpt-6.3-astra grok-4-0709 grok-3-mini grok-code-fast-1", ("stop_invalid",)),
        ("gpt-4.1 gpt-5-chat-latest gpt-oss-20b grok-3 grok-4-fast-non-reasoning", ()),
    ],
)
def test_models_that_take_no_stops(models, findings):
    for model in models.split():
        assert whystop.check({"model": model, "messages": [], "stop": "END"}) == findings, model


def test_only_openai_refuses_stops_in_responses():
    assert whystop.check({"model": "gpt-4o", "input": "Hi", "stop": "END"}) == ("stop_invalid",)
    assert whystop.check({"model": "Qwen/Qwen3-8B", "input": "Hi", "stop": "END"}) == ()
