"""The real llama-cpp-python, running a real model."""

import llama_cpp
import pytest

import whystop
from tests.support.captured import Captured
from tests.support.llama_server import model_file
from whystop import integrations
from whystop.integrations.patcher import Patcher

CONTEXT = 256
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
streamed = pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"])


@pytest.fixture(scope="module")
def llama():
    model = llama_cpp.Llama(str(model_file()), n_ctx=CONTEXT, n_threads=1, n_threads_batch=1, verbose=False)
    yield model
    model.close()


def chat(llama, stream, **options):
    reply = llama.create_chat_completion(QUESTION, temperature=0, stream=stream, **options)
    if stream:
        return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in reply)
    return reply["choices"][0]["message"]["content"]


def complete(llama, stream, prompt, **options):
    reply = llama(prompt, temperature=0, stream=stream, **options)
    return "".join(chunk["choices"][0]["text"] for chunk in (reply if stream else [reply]))


@streamed
@pytest.mark.parametrize(
    ("options", "cause", "stop"),
    [
        ({"max_tokens": 60}, "end_of_turn", None),
        ({"max_tokens": 60, "stop": ["Berlin"]}, "end_of_turn", None),
        ({"max_tokens": 60, "stop": ["Berlin", " is"]}, "stop_sequence", " is"),
        ({"max_tokens": 3}, "max_tokens", None),
    ],
)
def test_the_exact_cause_and_the_same_text(llama, stream, options, cause, stop):
    without = chat(llama, stream, **options)
    captured = Captured().instrument()
    assert chat(llama, stream, **options) == without
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes.get("whystop.stop.sequence")) == (cause, stop)
    assert (attributes["whystop.evidence"], attributes["gen_ai.provider.name"]) == ("reported", "llama_cpp")
    assert attributes["gen_ai.request.model"] == model_file().name
    if stop is None:
        assert attributes["whystop.token.generated"] == len(llama.tokenize(without.encode(), add_bos=False))


@streamed
def test_the_default_limit_is_named(captured, llama, stream):
    complete(llama, stream, "1, 2, 3, 4,")
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes["whystop.token.limit"]) == ("max_tokens", 16)
    assert attributes["whystop.finding.limit_implicit"]


@streamed
def test_a_full_context_is_not_the_limit(captured, llama, stream):
    complete(llama, stream, " word" * (CONTEXT - 4), max_tokens=100)
    with pytest.raises(ValueError, match="exceed context window"):
        complete(llama, stream, " word" * CONTEXT)
    assert [span.attributes["whystop.cause"] for span in captured.spans()] == [
        "context_window",
        "prompt_too_long",
    ]


@streamed
def test_the_applications_criterion(captured, llama, stream):
    def long_enough(ids, logits):
        return len(ids) > 12

    criteria = llama_cpp.StoppingCriteriaList([long_enough])
    complete(llama, stream, "1, 2, 3, 4,", max_tokens=50, stopping_criteria=criteria)
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes["whystop.stop.criterion"]) == (
        "custom_criteria",
        "long_enough",
    )


def test_a_stream_that_is_closed_or_cancelled(captured, llama):
    for leave in (lambda stream: stream.close(), lambda stream: whystop.cancel(stream, source="breaker")):
        stream = llama("1, 2, 3, 4,", stream=True)
        next(stream)
        leave(stream)
    assert captured.counts("whystop.cancellation.source") == {"consumer_closed": 1, "breaker": 1}


def test_every_patch_holds():
    (integration,) = (each for each in integrations.known() if each.module == "llama_cpp")
    (patcher := Patcher()).apply(integration)
    assert patcher.status(integration).state == "patched"
    patcher.remove()
