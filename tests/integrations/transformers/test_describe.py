import copy

import pytest
import torch
from transformers import (
    GenerationConfig,
    MaxLengthCriteria,
)

from tests.integrations.transformers.generating import go_on, token
from tests.support.models import GPT2, gpt2, t5
from whystop.model.vocabulary import Finding


def test_sampling_parameters_are_those_in_force(captured):
    go_on(generation_config=GenerationConfig(do_sample=True, top_p=0.9, temperature=0.5, max_new_tokens=1))
    sampling = [captured.attributes()[f"gen_ai.request.{name}"] for name in ("temperature", "top_p", "top_k")]
    assert sampling == [0.5, 0.9, 50]


def test_a_sampling_setting_that_telemetry_cannot_carry_is_left_out(captured):
    go_on(generation_config=GenerationConfig(do_sample=True, top_p=0.9, top_k=10**30, max_new_tokens=1))
    assert captured.attributes()["gen_ai.request.top_p"] == 0.9
    assert "gen_ai.request.top_k" not in captured.attributes()


@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
@pytest.mark.parametrize(
    ("options", "limit", "implicit"),
    [
        ({"max_new_tokens": 3}, 3, False),
        ({"generation_config": GenerationConfig(max_new_tokens=3)}, 3, False),
        ({"max_new_tokens": 3, "max_length": 50}, 3, False),
        ({"max_length": 7}, 3, True),
        ({"max_new_tokens": 9, "stopping_criteria": [MaxLengthCriteria(6)]}, 2, True),
        ({}, 20, True),
    ],
)
def test_the_limit_in_force(rows, options, limit, implicit):
    assert go_on(**options).shape[1] == 4 + limit
    (row,) = rows()
    assert (row.cause, row.token_limit, row.tokens_generated) == ("max_tokens", limit, limit)
    assert (Finding.LIMIT_IMPLICIT in row.findings) is implicit


def test_a_limit_in_the_models_own_configuration(rows, monkeypatch):
    config = copy.deepcopy(gpt2().model.generation_config)
    config.max_new_tokens = 2
    monkeypatch.setattr(gpt2().model, "generation_config", config)
    go_on()
    assert [(row.cause, row.token_limit, row.findings) for row in rows()] == [("max_tokens", 2, ())]


@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
@pytest.mark.parametrize(("options", "implicit"), [({"max_length": 4}, False), ({}, True)])
def test_max_length_does_not_count_an_encoders_prompt(rows, options, implicit):
    t5().model.generate(**t5().encode("Translate to German: Good morning"), **options)
    assert (Finding.LIMIT_IMPLICIT in rows()[0].findings) is implicit


@pytest.mark.filterwarnings("ignore:Using the model-agnostic default")
def test_a_default_limit_that_the_context_clips(captured, endings):
    gpt2().model.generate(torch.full((1, 1021), token(" the", gpt2)))
    assert endings() == [("context_window", None, 3)]
    assert captured.attributes()["gen_ai.request.model"] == GPT2


def test_no_end_token_in_force(rows):
    go_on(max_new_tokens=2, eos_token_id=None)
    assert Finding.EOS_MISSING in rows()[0].findings
