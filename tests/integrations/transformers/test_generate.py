"""Each way to call `generate`, on real models."""

import copy

import peft
import pytest
import torch
import transformers
from transformers import GenerationMixin, LogitsProcessorList, StoppingCriteriaList

from tests.support.models import FRANCE, GPT2, STOPS, STORY, gpt2, smollm, t5
from tests.support.tiny_model import tiny
from whystop.model.vocabulary import Finding

COUNTING = "1, 2, 3,"


def test_a_padded_batch_whose_rows_end_differently(captured, endings):
    loaded = smollm()
    batch = loaded.chat(FRANCE, STORY, "What is the capital of Italy?")
    output = loaded.model.generate(**batch, max_new_tokens=10, stop_strings=STOPS, tokenizer=loaded.tokenizer)
    # Padding is the end token, so the first row looks as though it had ended by itself.
    assert output[0, -4:].tolist() == [loaded.tokenizer.eos_token_id] * 4
    assert endings() == [("stop_sequence", "Par", 6), ("max_tokens", None, 10), ("end_of_turn", None, 8)]
    seen = captured.attributes()
    assert (seen["whystop.cause"], seen["whystop.causes"]) == (
        "max_tokens",
        "stop_sequence,max_tokens,end_of_turn",
    )
    assert seen["gen_ai.usage.input_tokens"] == batch.attention_mask.sum() < batch.input_ids.numel()
    assert seen["gen_ai.usage.output_tokens"] == 24
    assert captured.counts() == {"stop_sequence": 1, "max_tokens": 1, "end_of_turn": 1}


def by_first_end_token(output, start, end):
    return [
        ("end_of_turn", None, row.index(end) + 1) if end in row else ("max_tokens", None, len(row))
        for row in output[:, start:].tolist()
    ]


def test_several_sampled_rows_for_each_prompt(captured, endings):
    loaded = gpt2()
    batch, (period,) = loaded.encode("It was", "In the end"), loaded.tokenizer.encode(".")
    torch.manual_seed(0)
    output = loaded.model.generate(
        **batch, do_sample=True, num_return_sequences=3, max_new_tokens=12, eos_token_id=period
    )
    assert endings() == by_first_end_token(output, 3, period)
    assert (len(endings()), len(captured.counts())) == (6, 2)
    assert captured.attributes()["gen_ai.request.choice.count"] == 3


def test_beam_search_reports_the_returned_rows(endings):
    loaded = smollm()
    batch = loaded.chat(FRANCE, STORY)
    output = loaded.model.generate(
        **batch,
        num_beams=2,
        num_return_sequences=2,
        max_new_tokens=8,
        stop_strings=STOPS,
        tokenizer=loaded.tokenizer,
        return_dict_in_generate=True,
        output_scores=True,
    )
    counts = (output.beam_indices >= 0).sum(1).tolist()
    texts = loaded.tokenizer.batch_decode(output.sequences[:, batch.input_ids.shape[1] :])
    assert endings() == [
        ("stop_sequence", "Par", count) if "Paris" in text else ("max_tokens", None, count)
        for text, count in zip(texts, counts, strict=True)
    ]
    assert (endings()[0], endings()[-1]) == (("stop_sequence", "Par", 6), ("max_tokens", None, 8))


@pytest.mark.parametrize("beams", [1, 2])
def test_an_encoder_decoder_model(captured, endings, beams):
    loaded = t5()
    batch = loaded.encode(
        "Is the sky blue? Answer yes or no.", "Translate to German: " + "The house is old. " * 4
    )
    output = loaded.model.generate(**batch, max_new_tokens=6, num_beams=beams)
    assert endings() == by_first_end_token(output, 1, loaded.tokenizer.eos_token_id)
    assert captured.counts() == {"end_of_turn": 1, "max_tokens": 1}
    assert captured.attributes()["gen_ai.usage.input_tokens"] == batch.attention_mask.sum()


def test_beams_of_different_prompts_are_not_confused(endings):
    def first_prompt_only(input_ids, scores):
        return (torch.arange(len(input_ids)) < len(input_ids) // 2) & (input_ids.shape[1] == 5)

    batch = tiny().encode("abc", "abc")
    tiny().model.generate(**batch, num_beams=2, max_new_tokens=4, stopping_criteria=[first_prompt_only])
    assert endings() == [("custom_criteria", None, 2), ("max_tokens", None, 4)]


@pytest.mark.parametrize(("room", "ending"), [(3, ("max_tokens", None, 3)), (12, ("end_of_turn", None, 8))])
def test_embeddings_as_input(captured, rows, endings, room, ending):
    model, ids = smollm().model, smollm().chat(FRANCE).input_ids
    output = model.generate(inputs_embeds=model.get_input_embeddings()(ids), max_length=ids.shape[1] + room)
    assert output.shape[1] == ending[2]
    assert (endings(), rows()[0].token_limit) == ([ending], room)
    assert captured.attributes()["gen_ai.usage.input_tokens"] == ids.shape[1]


def test_a_dictionary_as_the_result(endings):
    output = smollm().model.generate(
        **smollm().chat(FRANCE), max_new_tokens=12, return_dict_in_generate=True, output_logits=True
    )
    assert endings() == [("end_of_turn", None, len(output.logits))]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "config",
    [
        peft.LoraConfig(task_type="CAUSAL_LM", r=2),
        peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2),
    ],
    ids=["lora", "prompt tuning"],
)
def test_peft_wrappers(captured, endings, config):
    torch.manual_seed(0)
    model = peft.get_peft_model(copy.deepcopy(gpt2().model), config).eval()
    model.generate(**gpt2().encode("Once upon a time"), max_new_tokens=3)
    assert endings() == [("max_tokens", None, 3)]
    assert captured.attributes()["gen_ai.request.model"] == GPT2
    assert captured.attributes()["code.file.path"] == __file__


def test_whisper_which_overrides_generate(captured, rows):
    model = transformers.WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
    silence = torch.full((1, 80, 3000), -1.5)
    output = model.generate(silence, language="en", max_new_tokens=8)
    # Whisper strips its prompt and its end token from what it returns.
    assert [(row.cause, row.tokens_generated) for row in rows()] == [("end_of_turn", output.shape[1] + 1)]
    assert captured.attributes()["gen_ai.request.model"] == "openai/whisper-tiny"
    assert "gen_ai.usage.input_tokens" not in captured.attributes()


def test_a_model_whose_generate_goes_straight_to_the_loop(captured, endings):
    class Direct(transformers.GPT2LMHeadModel):
        """As RAG's token model does."""

        def generate(self, input_ids):
            config, _ = self._prepare_generation_config(None, max_length=7)
            self._prepare_special_tokens(config, True, device=input_ids.device)
            return self._sample(
                input_ids,
                logits_processor=LogitsProcessorList(),
                stopping_criteria=self._get_stopping_criteria(config, StoppingCriteriaList()),
                generation_config=config,
                use_cache=False,
            )

    model = copy.copy(gpt2().model)
    model.__class__ = Direct
    assert model.generate(gpt2().encode("Once upon a time").input_ids).shape == (1, 7)
    assert endings() == [("max_tokens", None, 3)]
    assert len(captured.spans()) == 1


def greedy_loop(model, input_ids, stopping_criteria, **kwargs):
    while True:
        likeliest = model(input_ids).logits[:, -1:].argmax(-1)
        input_ids = torch.cat([input_ids, likeliest], 1)
        if stopping_criteria(input_ids, None).all():
            return input_ids


def loop_without_criteria(model, input_ids, generation_config, **kwargs):
    return torch.nn.functional.pad(input_ids, (0, generation_config.max_new_tokens), value=5)


@pytest.mark.parametrize(
    ("loop", "max_time", "ending"),
    [
        (greedy_loop, 1e-9, ("time_limit", None, 1)),
        (loop_without_criteria, None, ("max_tokens", None, 4)),
        (loop_without_criteria, 1e-9, ("unknown", None, None)),
        (lambda model, input_ids, **kwargs: ["some text"], None, ("unknown", None, None)),
    ],
)
def test_a_decoding_loop_of_the_applications_own(endings, loop, max_time, ending):
    gpt2().model.generate(**gpt2().encode("Once"), max_new_tokens=4, max_time=max_time, custom_generate=loop)
    assert endings() == [ending]


def test_a_loop_loaded_from_a_repository_is_one_call(captured, endings, monkeypatch):
    def generate(model, **arguments):
        return GenerationMixin.generate(model, **arguments, custom_generate=greedy_loop)

    monkeypatch.setattr(tiny().model, "load_custom_generate", lambda *_, **__: generate, raising=False)
    tiny().model.generate(**tiny().encode("abc"), max_new_tokens=4, custom_generate="some/repository")
    assert (endings(), len(captured.spans())) == ([("max_tokens", None, 4)], 1)


def test_a_drafts_calls_are_not_generations(captured, endings):
    loaded = smollm()
    loaded.model.generate(**loaded.chat(FRANCE), assistant_model=copy.copy(loaded.model), max_new_tokens=20)
    assert (endings(), len(captured.spans())) == ([("end_of_turn", None, 8)], 1)


def test_assisted_decoding_can_run_past_a_stop(rows):
    loaded = smollm()
    batch = loaded.encode("1, 2, 3, 4, 5, 6, 7, 8.\n" * 2 + COUNTING)
    output = loaded.model.generate(
        **batch,
        prompt_lookup_num_tokens=10,
        max_new_tokens=14,
        stop_strings=STOPS,
        tokenizer=loaded.tokenizer,
    )
    written = output[0, batch.input_ids.shape[1] :]
    assert "4, 5, 6" in loaded.tokenizer.decode(written)
    (row,) = rows()
    assert (row.cause, row.tokens_generated) == ("max_tokens", len(written))
    assert Finding.STOP_MISSED in row.findings


def test_without_an_end_token_a_stopped_row_runs_on(rows, endings):
    loaded = smollm()
    options = {"eos_token_id": None, "stop_strings": STOPS, "tokenizer": loaded.tokenizer}
    output = loaded.model.generate(**loaded.encode(COUNTING, "Once upon a time"), max_new_tokens=9, **options)
    assert "4, 5, 6" in loaded.tokenizer.decode(output[0])
    assert endings() == [("stop_sequence", "4, 5", 5), ("max_tokens", None, 9)]
    assert {Finding.STOP_MISSED, Finding.EOS_MISSING} <= set(rows()[0].findings)


def test_token_healing_is_no_generation(captured):
    loaded = gpt2()
    options = {"token_healing": True, "tokenizer": loaded.tokenizer, "max_new_tokens": 2}
    loaded.model.generate(**loaded.encode("The link is http:"), **options)
    assert captured.counts() == {"max_tokens": 1}


def test_a_generation_inside_a_criterion_is_a_child(captured):
    def ask_a_judge(input_ids, scores):
        return tiny(1).model.generate(input_ids, max_new_tokens=2).shape[1] > 0

    tiny().model.generate(**tiny().encode("abc"), max_new_tokens=5, stopping_criteria=[ask_a_judge])
    judge, outer = captured.spans()
    assert judge.parent.span_id == outer.context.span_id
    assert [span.attributes["whystop.cause"] for span in (judge, outer)] == ["max_tokens", "custom_criteria"]


def test_a_model_that_writes_no_text_is_left_alone(captured, monkeypatch):
    monkeypatch.setattr(tiny().model, "output_modalities", ("audio",), raising=False)
    tiny().model.generate(**tiny().encode("abc"), max_new_tokens=2)
    assert captured.spans() == []
