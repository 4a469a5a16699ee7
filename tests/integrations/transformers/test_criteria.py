"""Each cause, on real models."""

from functools import partial

import pytest
import torch
from transformers import (
    ForcedEOSTokenLogitsProcessor,
    StoppingCriteria,
    StopStringCriteria,
)

from tests.integrations.transformers.generating import go_on, token
from tests.support.models import FRANCE, SMOLLM, STOPS, gpt2, smollm
from tests.support.tiny_model import CONTEXT, END, tiny
from whystop.model.vocabulary import Finding


def ask(**options):
    """SmolLM2 answers "The capital of France is Paris.", and its end token is the eighth."""
    return smollm().model.generate(**smollm().chat(FRANCE), **options)


def test_an_end_token_and_the_whole_span(captured):
    output = ask(max_new_tokens=20)
    assert smollm().tokenizer.decode(output[0, -8:]) == "The capital of France is Paris.<|im_end|>"
    assert captured.span().name == f"text_completion {SMOLLM}"
    assert (
        captured.attributes().items()
        >= {
            "gen_ai.provider.name": "transformers",
            "gen_ai.request.max_tokens": 20,
            "gen_ai.response.finish_reasons": ("stop",),
            "gen_ai.usage.input_tokens": output.shape[1] - 8,
            "gen_ai.usage.output_tokens": 8,
            "whystop.outcome": "complete",
            "whystop.cause": "end_of_turn",
            "whystop.evidence": "reported",
            "whystop.stop.hit": False,
            "whystop.token.remaining": 12,
            "whystop.suspect": False,
        }.items()
    )
    assert "gen_ai.request.temperature" not in captured.attributes()


def test_any_of_several_end_tokens(endings):
    ask(max_new_tokens=20, eos_token_id=[2, token(" France")])
    assert endings() == [("end_of_turn", None, 4)]


@pytest.mark.parametrize(
    ("limit", "cause", "reason"), [(8, "end_of_turn", "stop"), (7, "max_tokens", "length")]
)
def test_an_end_token_on_the_last_step_is_complete(rows, limit, cause, reason):
    ask(max_new_tokens=limit)
    (row,) = rows()
    assert (row.cause, row.finish_reason, row.tokens_generated, row.tokens_remaining) == (
        cause,
        reason,
        limit,
        0,
    )


def test_the_earliest_stop_inside_a_token(rows, endings):
    ask(max_new_tokens=20, stop_strings=STOPS, tokenizer=smollm().tokenizer)
    assert endings() == [("stop_sequence", "Par", 6)]
    assert Finding.STOP_MISSED not in rows()[0].findings


def test_a_stop_that_begins_in_the_prompt(endings):
    loaded = smollm()
    batch = loaded.encode("1, 2, 3, 4,")
    loaded.model.generate(**batch, max_new_tokens=9, stop_strings=STOPS, tokenizer=loaded.tokenizer)
    assert endings() == [("stop_sequence", "4, 5", 2)]


def test_stop_string_criteria_built_by_the_application(endings):
    ask(max_new_tokens=20, stopping_criteria=[StopStringCriteria(smollm().tokenizer, STOPS)])
    assert endings() == [("stop_sequence", "Par", 6)]


@pytest.mark.parametrize(("stops", "named"), [(["a"], "a"), (["a", "b"], None)])
def test_with_no_tokenizer_only_a_lone_stop_is_named(request, stops, named):
    loaded = tiny()
    built_before_whystop = StopStringCriteria(loaded.tokenizer, stops)
    rows = request.getfixturevalue("rows")
    loaded.model.generate(**loaded.encode("abc"), max_new_tokens=30, stopping_criteria=[built_before_whystop])
    assert [(row.cause, row.stop_hit, row.stop_sequence) for row in rows()] == [
        ("stop_sequence", True, named)
    ]


@pytest.mark.parametrize(("prompt", "written"), [(CONTEXT - 3, 4), (CONTEXT + 1, 0)])
def test_running_past_the_context_raises(captured, prompt, written):
    with pytest.raises(IndexError):
        tiny().model.generate(torch.full((1, prompt), 2), max_new_tokens=10)
    seen = captured.attributes()
    assert (seen["whystop.cause"], seen["error.type"]) == ("prompt_too_long", "IndexError")
    assert seen["gen_ai.usage.output_tokens"] == written


def test_a_prompt_that_leaves_no_room_under_max_length(captured):
    with pytest.raises(ValueError, match="max_length"):
        go_on(max_length=3)
    assert captured.counts() == {"prompt_too_long": 1}


def test_max_time(rows):
    go_on(max_new_tokens=50, max_time=1e-9)
    (row,) = rows()
    assert (row.cause, row.outcome, row.tokens_generated, row.tokens_remaining) == (
        "time_limit",
        "truncated",
        1,
        49,
    )


class SixTokens(StoppingCriteria):
    def __call__(self, input_ids, scores, **kwargs):
        return input_ids.shape[1] >= 6  # a plain bool, as older code has it


def long_enough(input_ids, scores, length=6):
    return torch.tensor(input_ids.shape[1] >= length)


@pytest.mark.parametrize(
    ("criterion", "name"),
    [
        (SixTokens(), "SixTokens"),
        (long_enough, "long_enough"),
        (partial(long_enough, length=6), "long_enough"),
    ],
)
def test_the_applications_criteria_by_name(captured, endings, criterion, name):
    go_on(max_new_tokens=9, stopping_criteria=[lambda *_: False, criterion])
    assert endings() == [("custom_criteria", None, 2)]
    assert captured.attributes()["whystop.stop.criterion"] == name


def test_a_criterion_that_reuses_its_tensor(endings):
    done = torch.zeros(2, dtype=torch.bool)

    def one_row_a_step(input_ids, scores):
        done[input_ids.shape[1] - 4] = True
        return done

    tiny().model.generate(**tiny().encode("abc", "cba"), max_new_tokens=9, stopping_criteria=[one_row_a_step])
    assert endings() == [("custom_criteria", None, 1), ("custom_criteria", None, 2)]


@pytest.mark.parametrize("beams", [1, 2])
def test_a_forced_end_token_hides_no_truncation(endings, beams):
    assert ask(max_new_tokens=4, forced_eos_token_id=2, num_beams=beams)[0, -1] == 2
    assert endings() == [("max_tokens", None, 4)]


def test_an_end_token_that_the_application_forces_is_a_limit(rows):
    forcing = [ForcedEOSTokenLogitsProcessor(5, END)]
    tiny().model.generate(
        **tiny().encode("abc"), max_new_tokens=9, eos_token_id=END, logits_processor=forcing
    )
    assert [(row.cause, row.token_limit, row.tokens_generated) for row in rows()] == [("max_tokens", 2, 2)]


@pytest.mark.parametrize(
    ("error", "cause", "source"),
    [(RuntimeError("a private prompt"), "error", None), (KeyboardInterrupt(), "cancelled", "shutdown")],
)
def test_an_exception_ends_every_row_and_reaches_the_caller(captured, rows, error, cause, source):
    def fail(input_ids, scores):
        raise error

    with pytest.raises(type(error)) as raised:
        gpt2().model.generate(
            **gpt2().encode("One", "And two"),
            do_sample=True,
            num_return_sequences=2,
            max_new_tokens=3,
            logits_processor=[fail],
        )
    assert raised.value is error
    assert [(row.cause, row.cancellation_source) for row in rows()] == [(cause, source)] * 4
    assert "private" not in captured.everything()


def test_a_call_that_is_refused_at_once(captured):
    with pytest.raises(ValueError, match="not used by the model"):
        go_on(stop_sequences=["."])
    assert (captured.counts(), captured.attributes()["error.type"]) == ({"error": 1}, "ValueError")
