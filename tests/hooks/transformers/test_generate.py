import pytest
from transformers import pipeline


@pytest.fixture(scope="module")
def chat():
    return pipeline("text-generation", "HuggingFaceTB/SmolLM2-135M-Instruct", dtype="float32")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_new_tokens": 60}, "end_of_turn"),
        ({"max_new_tokens": 3}, "max_tokens"),
        ({"max_new_tokens": 60, "stop_strings": ["Paris"]}, "stop_sequence"),
    ],
)
def test_pipeline(captured, chat, options, cause):
    question = [{"role": "user", "content": "What is the capital of France?"}]
    chat(question, do_sample=False, tokenizer=chat.tokenizer, **options)
    assert captured.counts() == {cause: 1}
