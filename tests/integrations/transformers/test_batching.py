"""Continuous batching."""

import gc

import pytest
import transformers
from transformers import GenerationConfig
from transformers.generation.continuous_batching import cache, continuous_api

import whystop
from tests.support.captured import eventually
from tests.support.models import FRANCE, STORY, smollm

VERSION_4 = transformers.__version__.startswith("4.")
only_version_5 = pytest.mark.skipif(VERSION_4, reason="came with Transformers 5")
SMALL = {"num_blocks": 8, "max_batch_tokens": 128}


@pytest.fixture
def model(monkeypatch):
    model = smollm().model
    if VERSION_4:  # it wants its attention set by hand, and asks only a GPU how much memory is free
        monkeypatch.setattr(cache.PagedAttentionMemoryHandler, "get_available_memory", lambda *_: 2**30)
        model.set_attn_implementation("sdpa_paged")
    yield model
    model.set_attn_implementation("sdpa")


def settings(**options):
    options = {"max_new_tokens": 10, "eos_token_id": 2, "pad_token_id": 2, **options}
    if VERSION_4:
        return {"generation_config": GenerationConfig(**options, **SMALL)}
    batching = transformers.ContinuousBatchingConfig(**SMALL)
    return {"generation_config": GenerationConfig(**options), "continuous_batching_config": batching}


def prompt(question):
    return smollm().chat(question).input_ids[0].tolist()


def test_generate_batch(captured, rows, endings, model):
    prompts = [prompt(FRANCE), prompt(STORY)]
    outputs = model.generate_batch(prompts, **settings(max_new_tokens=50), max_new_tokens=9)
    assert sorted(len(output.generated_tokens) for output in outputs.values()) == [8, 9]
    assert endings() == [("end_of_turn", None, 8), ("max_tokens", None, 9)]
    assert [row.tokens_remaining for row in rows()] == [1, 0]
    assert captured.attributes()["gen_ai.usage.input_tokens"] == sum(map(len, prompts))


def test_generate_batch_hides_a_failure_and_we_do_not(captured, model, monkeypatch):
    def fail(*args, **kwargs):
        raise RuntimeError("a private prompt")

    monkeypatch.setattr(continuous_api.ContinuousBatchProcessor, "update_batch", fail)
    model.generate_batch([prompt(FRANCE), prompt(STORY)], **settings())
    assert captured.counts() == {"error": 2}
    assert "private" not in captured.everything()


def test_no_prompts_are_no_call(captured, model):
    assert not model.generate_batch([], **settings())
    assert captured.spans() == []


@only_version_5
def test_generate_with_a_paged_cache_is_one_call(captured, endings, model):
    batch = smollm().chat(FRANCE)
    model.generate(batch.input_ids, cache_implementation="paged", **settings())
    assert (endings(), len(captured.spans())) == ([("end_of_turn", None, 8)], 1)


@only_version_5
def test_requests_added_to_a_manager_are_calls_of_their_own(captured, model):
    with model.continuous_batching_context_manager(**settings()) as manager:
        with whystop.workload("short"):
            manager.add_request(prompt(FRANCE), max_new_tokens=3)
        with whystop.workload("streamed"):
            manager.add_request(prompt(FRANCE), streaming=True)
        with whystop.workload("cancelled"):
            manager.cancel_request(manager.add_request(prompt(STORY), max_new_tokens=200))
        eventually(lambda: len(captured.spans()) == 3, 300)
    seen = {span.attributes["whystop.workload"]: span.attributes for span in captured.spans()}
    assert (seen["short"]["whystop.cause"], seen["short"]["whystop.token.limit"]) == ("max_tokens", 3)
    assert (seen["streamed"]["whystop.cause"], seen["streamed"]["whystop.token.remaining"]) == (
        "end_of_turn",
        2,
    )
    assert seen["streamed"]["gen_ai.response.time_to_first_chunk"] > 0
    assert seen["cancelled"]["whystop.cancellation.source"] == "consumer_closed"


@only_version_5
def test_several_rows_for_one_request(captured, endings, model):
    options = settings(do_sample=True, num_return_sequences=2, max_new_tokens=2)
    with model.continuous_batching_context_manager(**options) as manager:
        manager.add_request(prompt(STORY))
        eventually(captured.spans, 300)
    assert endings() == [("max_tokens", None, 2)] * 2


@only_version_5
def test_a_request_on_a_manager_that_is_dropped_is_abandoned(captured, model):
    model.init_continuous_batching(**settings()).add_request(prompt(FRANCE))
    gc.collect()
    assert eventually(lambda: captured.counts("whystop.cancellation.source")) == {"abandoned": 1}
