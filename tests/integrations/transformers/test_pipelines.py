import copy

import pytest
from transformers import GenerationConfig, pipeline

from tests.support.models import FRANCE, SMOLLM, STORY, smollm
from whystop.model.vocabulary import Finding


def chat(**options):
    return pipeline(
        "text-generation", smollm().model, tokenizer=smollm().tokenizer, do_sample=False, **options
    )


def asking(question):
    return [{"role": "user", "content": question}]


def test_a_batch_in_a_pipeline(captured, endings):
    answers = chat()([asking(FRANCE), asking(STORY)], batch_size=2, max_new_tokens=9)
    assert answers[0][0]["generated_text"][-1]["content"] == "The capital of France is Paris."
    assert endings() == [("end_of_turn", None, 8), ("max_tokens", None, 9)]
    seen = captured.attributes()
    assert (seen["gen_ai.request.model"], seen["code.file.path"]) == (SMOLLM, __file__)


def test_the_pipelines_default_limit_is_implicit(rows):
    chat()(asking(FRANCE))
    assert [(row.token_limit, row.findings) for row in rows()] == [(256, (Finding.LIMIT_IMPLICIT,))]


@pytest.mark.parametrize(
    ("built_with", "called_with"),
    [
        ({}, {"max_new_tokens": 256}),
        ({}, {"generation_config": GenerationConfig(max_new_tokens=256)}),
        ({"max_new_tokens": 100}, {}),
    ],
)
def test_a_limit_that_the_application_set_is_not(rows, built_with, called_with):
    chat(**built_with)(asking(FRANCE), **called_with)
    assert [(row.cause, row.findings) for row in rows()] == [("end_of_turn", ())]


def test_stop_sequence_is_a_stop_even_where_it_becomes_an_end_token(endings):
    chat()(asking(FRANCE), stop_sequence=" France", max_new_tokens=9)
    assert endings() == [("stop_sequence", " France", 4)]


def test_a_pipeline_that_does_not_generate_is_left_alone(captured):
    pipeline("feature-extraction", copy.copy(smollm().model.model), tokenizer=smollm().tokenizer)("Hello")
    assert captured.spans() == []
