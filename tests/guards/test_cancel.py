import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from tests.support.models import FRANCE, STORY, smollm
from tests.support.programs import run_python
from tests.support.tiny_model import tiny
from whystop.guards import CancelCriteria


def test_another_thread_cancels_the_rows_that_are_still_running(captured):
    batch, criteria = smollm().chat(FRANCE, STORY), CancelCriteria()
    start, meeting = batch.input_ids.shape[1], threading.Barrier(2, timeout=300)

    def pause_before_the_tenth_token(input_ids, scores):
        if input_ids.shape[1] == start + 9:
            meeting.wait()
            meeting.wait()
        return scores

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(
            smollm().model.generate,
            **batch,
            max_new_tokens=40,
            stopping_criteria=[criteria],
            logits_processor=[pause_before_the_tenth_token],
        )
        meeting.wait()
        criteria.cancel(source="circuit_breaker")
        criteria.cancel(source="too_late")
        meeting.wait()
        assert running.result().shape == (2, start + 10)
    seen = captured.attributes()
    assert seen["whystop.causes"] == "end_of_turn,cancelled"
    assert (seen["whystop.cancellation.source"], seen["whystop.token.remaining"]) == ("circuit_breaker", 30)
    assert seen["whystop.finish_reason"] == "none"


@pytest.mark.parametrize("beams", [1, 3])
def test_untripped_it_changes_nothing_and_tripped_it_ends_at_once(captured, beams):
    model, batch, criteria = tiny().model, tiny().encode("abc", "f"), CancelCriteria()
    options = {"max_new_tokens": 5, "num_beams": beams}
    plain = model.generate(**batch, **options)
    assert torch.equal(model.generate(**batch, **options, stopping_criteria=[criteria]), plain)
    criteria.cancel(source="operator")
    assert model.generate(**batch, **options, stopping_criteria=[criteria]).shape == (2, 4)
    assert captured.counts("whystop.cancellation.source") == {None: 4, "operator": 2}


def test_a_row_that_ends_by_itself_at_that_step_is_complete(captured):
    criteria = CancelCriteria()
    criteria.cancel(source="operator")
    any_token = list(range(len(tiny().tokenizer)))
    tiny().model.generate(
        **tiny().encode("abc"), max_new_tokens=5, eos_token_id=any_token, stopping_criteria=[criteria]
    )
    assert captured.counts() == {"end_of_turn": 1}


@pytest.mark.parametrize("source", [None, "", 3])
def test_a_source_is_required(source):
    with pytest.raises(TypeError, match="circuit_breaker"):
        CancelCriteria().cancel(source)


def test_it_imports_neither_torch_nor_transformers():
    run_python("""
        import sys
        from whystop.guards import CancelCriteria
        CancelCriteria().cancel(source="operator")
        assert not {"torch", "transformers"} & set(sys.modules)
    """)
