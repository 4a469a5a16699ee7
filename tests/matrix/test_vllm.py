"""A real vLLM in the process: `LLM`, the asynchronous engine, and lm-evaluation-harness on top."""

import asyncio
import json
import os
from collections import Counter
from contextlib import aclosing

import pytest
import tokenizers
import vllm

import whystop
from tests.support.lm_eval_tasks import OFFLINE, write_task
from tests.support.vllm_on_cpu import CONTEXT, MODEL, SETTINGS, VARIABLES, model_folder
from tests.support.whole_programs import as_main, observed
from whystop import integrations
from whystop.activation import wiring

os.environ.update(VARIABLES)  # vLLM reads them when an engine is made

STORY = "Once upon a time, there was"
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]


def greedy(**settings):
    return vllm.SamplingParams(temperature=0, **settings)


def told(span, *names):
    return tuple(span.attributes.get(f"whystop.{name}") for name in names)


def test_a_version_that_is_not_known_is_degraded(captured, monkeypatch):
    (integration,) = [each for each in integrations.known() if each.name == "vllm"]
    assert wiring.installed.patcher.status(integration).state == "patched"
    monkeypatch.setattr(vllm, "__version__", "0.99.0")
    state, reason = wiring.installed.patcher.status(integration)
    assert (state, "knows only vLLM 0.32.x" in reason) == ("degraded", True)


@pytest.fixture(scope="class")
def llm():
    """It is shut down before the next engine starts."""
    made = vllm.LLM(model_folder(), enforce_eager=True, **SETTINGS)
    yield made
    made.llm_engine.engine_core.shutdown()


class TestLlm:
    def test_each_prompt_of_a_batch_has_its_own_ending(self, llm, captured):
        comma = llm.get_tokenizer().convert_tokens_to_ids(",")
        loop = vllm.sampling_params.RepetitionDetectionParams(max_pattern_size=2, min_count=4)
        cases = [
            (STORY, greedy(), ("max_tokens", None)),
            (STORY, greedy(max_tokens=5), ("max_tokens", None)),
            (STORY, greedy(max_tokens=60, stop=["never", "."]), ("stop_sequence", ".")),
            (
                "Red, green",
                greedy(max_tokens=60, stop_token_ids=[comma]),
                ("stop_sequence", f"token_id:{comma}"),
            ),
            ("word " * 120, greedy(max_tokens=100, ignore_eos=True), ("context_window", None)),
            ("word " * 120, greedy(max_tokens=None, ignore_eos=True), ("context_window", None)),
            (
                STORY,
                greedy(max_tokens=60, repetition_detection=loop, allowed_token_ids=[comma]),
                ("repetition", None),
            ),
            (STORY, greedy(max_tokens=5, detokenize=False), ("max_tokens", None)),
        ]
        prompts, params, truth = zip(*cases, strict=True)
        outputs = llm.generate(list(prompts), list(params))
        spans = sorted(captured.spans(), key=lambda span: span.start_time)
        assert [told(span, "cause", "stop.sequence") for span in spans] == list(truth)
        for span, output in zip(spans, outputs, strict=True):
            assert span.attributes["gen_ai.usage.input_tokens"] == len(output.prompt_token_ids)
            assert span.attributes["whystop.token.generated"] == len(output.outputs[0].token_ids)
        assert (spans[0].name, spans[0].attributes["code.file.path"]) == (
            f"text_completion {MODEL}",
            __file__,
        )
        assert "an implicit limit of 16 tokens; set max_tokens" in spans[0].attributes["whystop.summary"]
        assert "the limit of 5 tokens" in spans[1].attributes["whystop.summary"]
        assert told(spans[-1], "finding.empty_output") == (None,)
        whystop.uninstrument()
        again = llm.generate(list(prompts), list(params))
        assert [each.outputs[0].text for each in again] == [each.outputs[0].text for each in outputs]

    def test_a_chat_its_choices_and_its_findings(self, llm, captured):
        llm.chat(QUESTION, greedy(max_tokens=60, stop=["never"]))
        llm.chat(QUESTION, vllm.SamplingParams(n=3, max_tokens=2, ignore_eos=True))
        llm.generate("I am here. " * 4, greedy(max_tokens=100))
        natural, several, looping = captured.spans()
        assert told(natural, "cause", "stop.hit", "suspect") == ("end_of_turn", False, False)
        assert told(several, "causes") == ("max_tokens,max_tokens,max_tokens",)
        assert told(looping, "finding.repetition_loop") == (True,)
        assert captured.counts() == {"end_of_turn": 1, "max_tokens": 4}

    def test_scoring_is_no_generation(self, llm, captured):
        assert llm.generate(STORY, greedy(max_tokens=1, prompt_logprobs=1, detokenize=False))[
            0
        ].prompt_logprobs
        assert captured.spans() == []

    def test_aborts_and_a_refused_prompt(self, llm, captured):
        engine = llm.llm_engine
        own_ids = [engine.add_request(name, STORY, greedy(max_tokens=100, ignore_eos=True)) for name in "ab"]
        seen = {}
        while len(seen) < 2:
            seen |= {each.request_id: len(each.outputs[0].token_ids) for each in engine.step()}
        engine.abort_request(["a"])
        engine.abort_request(own_ids[1:], internal=True)
        with pytest.raises(vllm.exceptions.VLLMValidationError):
            engine.add_request("c", "word " * CONTEXT, greedy())
        assert [told(span, "cause", "finish_reason", "token.generated") for span in captured.spans()] == [
            ("cancelled", "abort", seen["a"]),
            ("cancelled", "abort", seen["b"]),
            ("prompt_too_long", "none", None),
        ]


def test_the_asynchronous_engine(captured):
    kinds, endless = vllm.sampling_params.RequestOutputKind, greedy(max_tokens=110, ignore_eos=True)

    async def read(engine, params, name="r", prompt=STORY):
        return [output async for output in engine.generate(prompt, params, name)]

    async def use(engine):
        for kind in kinds:
            await read(engine, greedy(max_tokens=60, stop=["."], output_kind=kind))
        async for output in engine.generate(STORY, endless, "aborted"):
            if not output.finished:
                await engine.abort("aborted")
        async with aclosing(engine.generate(STORY, endless, "closed")) as outputs:
            await anext(outputs)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(read(engine, endless), 0.2)
        with pytest.raises(vllm.exceptions.VLLMValidationError):
            await read(engine, greedy(), prompt="word " * CONTEXT)
        assert not engine.output_processor.has_unfinished_requests()

    async def main():
        arguments = vllm.AsyncEngineArgs(model=model_folder(), enforce_eager=True, **SETTINGS)
        engine = vllm.AsyncLLMEngine.from_engine_args(arguments)
        try:
            await use(engine)
        finally:
            engine.shutdown()

    asyncio.run(main())
    spans = captured.spans()
    assert [told(span, "cause", "cancellation.source") for span in spans] == [
        *[("stop_sequence", None)] * len(kinds),
        ("cancelled", "consumer_closed"),
        ("cancelled", "consumer_closed"),
        ("cancelled", "deadline"),
        ("prompt_too_long", None),
    ]
    assert len({told(span, "token.generated", "summary") for span in spans[: len(kinds)]}) == 1


def test_each_task_of_the_harness_has_its_row_though_they_share_a_batch(tmp_path):
    write_task(
        tmp_path,
        "capitals",
        "Italy: Rome\nThe capital of {{country}} is",
        8,
        until=[".", ","],
        max_gen_toks=32,
    )
    write_task(
        tmp_path, "essays", "An essay on the history of {{country}}:", 3, until=["Question:"], max_gen_toks=6
    )
    given = {"pretrained": model_folder(), "enforce_eager": True, **SETTINGS}
    options = (
        "--model",
        "vllm",
        "--model_args",
        ",".join(f"{name}={value}" for name, value in given.items()),
    )
    options += ("--tasks", "capitals,essays", "--include_path", ".", "--batch_size", "auto")
    options += ("--log_samples", "--output_path", "logged")
    # vLLM starts its workers by importing the main module again.
    program = f"if __name__ == '__main__':\n    {as_main('lm_eval')}"
    _, report = observed(tmp_path, program, *options, **OFFLINE)
    groups = {group["origin"]: group for group in report["groups"]}
    assert sorted(groups) == ["eval capitals", "eval essays"]

    tokenizer = tokenizers.Tokenizer.from_file(f"{model_folder()}/tokenizer.json")
    for task, limit in (("capitals", 32), ("essays", 6)):
        (log,) = tmp_path.glob(f"logged/*/samples_{task}_*.jsonl")
        replies = [json.loads(line)["resps"][0][0] for line in log.read_text().splitlines()]
        by_the_log = Counter(
            "max_tokens" if len(tokenizer.encode(text)) >= limit else "stop_sequence" for text in replies
        )
        assert {each["cause"]: each["count"] for each in groups[f"eval {task}"]["causes"]} == by_the_log
    assert [groups[name]["suspect"] for name in sorted(groups)] == [0, 3]
