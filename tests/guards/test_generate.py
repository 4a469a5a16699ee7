from functools import cache

import pytest
import torch

from benchmarks.loop_corpus import is_loop
from tests.support.models import gpt2
from tests.support.programs import run_python
from tests.support.texts import LOOPS, ORDINARY, prose
from tests.support.tiny_model import END, tiny
from whystop.guards import LoopCriteria, LoopLogitsProcessor
from whystop.scan.loops import find_loop

# Under greedy decoding, the first runs into a phrase and the second into line breaks.
PROMPTS = ("When I first heard about chess, I", "Officials said on Tuesday that jazz would")
TOKENS = 150


def generate(**options):
    model, tokenizer = gpt2()
    batch = gpt2().encode(*PROMPTS)
    output = model.generate(**batch, max_new_tokens=TOKENS, pad_token_id=tokenizer.pad_token_id, **options)
    return [tokenizer.decode(row[batch["input_ids"].shape[1] :], skip_special_tokens=True) for row in output]


@cache
def unguarded():
    return generate()


def steps(guard, *texts, prompt="Hello there."):
    """Shows a guard the texts growing by a token at a time, and yields what it returns."""
    encode = gpt2().tokenizer.encode
    rows = [encode(prompt) + encode(text) for text in texts]
    ids = torch.tensor([row[: min(map(len, rows))] for row in rows])
    scores = torch.zeros(len(rows), 50257)
    for length in range(len(encode(prompt)) + isinstance(guard, LoopCriteria), ids.shape[1] + 1):
        yield guard(ids[:, :length], scores)
        assert not scores[:, ids[0, length - 1]].any(), "the caller's scores were changed"


def test_real_loops_are_found():
    assert [is_loop(text) for text in unguarded()] == [True, True]
    assert [find_loop(text).kind for text in unguarded()] == ["phrase", "whitespace"]


def test_criteria_ends_each_real_loop_with_its_cause(captured):
    texts = generate(stopping_criteria=[LoopCriteria(gpt2().tokenizer)])
    assert captured.counts() == {"repetition": 2}
    assert captured.attributes()["whystop.summary"].startswith("Ended to break a loop in the text")
    for text, whole in zip(texts, unguarded(), strict=True):
        assert whole.startswith(text)
        assert len(text) < len(whole)


def test_processor_steers_out_of_real_loops(captured):
    phrase, _ = texts = generate(logits_processor=[LoopLogitsProcessor(gpt2().tokenizer)])
    assert not is_loop(phrase)
    # Kept from more line breaks, the second row ends by itself.
    assert captured.attributes()["whystop.causes"] == "max_tokens,end_of_turn"
    assert "repetition_loop" not in captured.counts("whystop.finding.name", "whystop.findings")
    assert [text[:80] for text in texts] == [text[:80] for text in unguarded()]


@pytest.mark.parametrize("with_tokenizer", [True, False])
def test_other_rows_are_left_alone(with_tokenizer):
    tokenizer = gpt2().tokenizer if with_tokenizer else None
    texts = (prose(1000), "I am not sure that this is the case. " * 14)
    assert torch.stack(list(steps(LoopCriteria(tokenizer), *texts))).any(0).tolist() == [False, True]
    changed = [scores.any(1) for scores in steps(LoopLogitsProcessor(tokenizer), *texts)]
    assert torch.stack(changed).any(0).tolist() == [False, True]


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_text_is_never_ended(name):
    assert not any(steps(LoopCriteria(gpt2().tokenizer), ORDINARY[name]))


@pytest.mark.parametrize("text", [LOOPS["a counter"][0] + "4: check the result again.\n", "请稍等，" * 20])
def test_tokenizer_shows_counters_and_characters_of_several_tokens(text):
    assert any(steps(LoopCriteria(gpt2().tokenizer), text))


def test_prompt_is_no_part_of_a_loop_and_a_guard_serves_call_after_call():
    criteria = LoopCriteria()
    assert any(steps(criteria, " no" * 80))
    assert not any(steps(criteria, " no" * 40, prompt="Say:" + " no" * 90))
    assert any(steps(criteria, " no" * 80, prompt="Hi"))


def test_steering_ends_after_256_tokens():
    text = " no" * 70 + prose(2000) + " no" * 8
    steered = [bool(scores.any()) for scores in steps(LoopLogitsProcessor(), text)]
    assert (steered[69], any(steered[330:])) == (True, False)


def test_token_that_is_the_only_one_allowed_is_still_chosen():
    model, tokenizer = tiny(context=200)
    options = {"max_new_tokens": 100, "prefix_allowed_tokens_fn": lambda *_: [5], "do_sample": True}
    output = model.generate(**tiny().encode("ab"), logits_processor=[LoopLogitsProcessor()], **options)
    assert tokenizer.decode(output[0, -100:]) == "d" * 100


@pytest.mark.parametrize("options", [{}, {"num_beams": 3}, {"prompt_lookup_num_tokens": 4}], ids=str)
def test_each_way_of_decoding(options):
    model, tokenizer = tiny(context=200)
    options = {**tiny().encode("ab"), **options, "max_new_tokens": 150, "sequence_bias": [[[5], 30.0]]}
    options["eos_token_id"] = END  # prompt lookup needs one in Transformers 4.57
    assert set(model.generate(**options)[0, 2:].tolist()) == {5}
    assert model.generate(**options, stopping_criteria=[LoopCriteria()]).shape[1] < 100
    assert "d" * 72 not in tokenizer.decode(
        model.generate(**options, logits_processor=[LoopLogitsProcessor()])[0]
    )


def test_guards_load_neither_torch_nor_opentelemetry():
    run_python("import sys, whystop.guards; assert not {'torch', 'opentelemetry'} & set(sys.modules)")
