"""The real lm-evaluation-harness and Inspect."""

import json
import re

import pytest
from huggingface_hub import snapshot_download
from inspect_ai.log import read_eval_log

from tests.support.lm_eval_tasks import OFFLINE, write_task
from tests.support.scripted import completion, whole
from tests.support.whole_programs import as_main, observed

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def lm_eval(folder, *options):
    write_task(
        folder,
        "capitals",
        "Italy: Rome\nThe capital of {{country}} is",
        16,
        until=["\n", ".", ","],
        max_gen_toks=32,
    )
    write_task(
        folder, "essays", "An essay on the history of {{country}}:", 2, until=["Question:"], max_gen_toks=6
    )
    tasks = ("--tasks", "capitals,essays", "--include_path", ".")
    summary, report = observed(folder, as_main("lm_eval"), *tasks, *options, **OFFLINE)
    return summary, {group["origin"]: group for group in report["groups"]}


def test_a_batch_that_runs_on_past_its_stops(tmp_path):
    model = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "merges.txt"])
    options = ("--model", "hf", "--model_args", f"pretrained={model},dtype=float32", "--device", "cpu")
    summary, groups = lm_eval(tmp_path, *options, "--batch_size", 8)
    capitals = groups["eval capitals"]
    assert [(each["cause"], each["count"]) for each in capitals["causes"]] == [("stop_sequence", 16)]
    assert capitals["stops"][0]["stop"] in (".", ",")
    assert sum(stop["fired"] for stop in capitals["stops"]) == 16
    assert (capitals["suspect"], capitals["advice"]) == (0, None)
    assert f"{capitals['overrun_tokens']} tokens came after a stop" in summary
    assert "essays 2 6 100% 0% 0% 0% 100%" in summary
    assert "capitals 16 32 0% 0% 0% 0% 0%" in summary


def answer(request):
    is_essay = b"essay" in request.body
    return whole(completion("Long ago there", "length", 6) if is_essay else completion("Paris", tokens=1))


def test_a_served_model(tmp_path, server):
    server.default = answer
    served = f"model=m,base_url={server.url}/chat/completions,num_concurrent=4"
    summary, _ = lm_eval(
        tmp_path, "--model", "local-chat-completions", "--model_args", served, "--apply_chat_template"
    )
    assert "essays 2 6 100% 0% 0% 0% 100% capitals 16 32 0% 0% 0% 0% 0%" in summary


@pytest.mark.parametrize("concurrent", [1, 3])
def test_tasks_that_share_batches_agree_with_the_harnesss_log(tmp_path, server, concurrent):
    def empty_for_some(request):
        texts = [
            "" if re.search("Flag of [A-G]|Capital of P", each) else " Paris"
            for each in json.loads(request.body)["prompt"]
        ]
        choices = [
            {"index": at, "text": text, "finish_reason": "stop", "stop_reason": None}
            for at, text in enumerate(texts)
        ]
        return whole(completion() | {"choices": choices})

    server.default = empty_for_some
    for name in ("Flag", "Capital"):
        write_task(tmp_path, name, f"{name} of {{{{country}}}}:", 16, until=["Question:"], max_gen_toks=9)
    served = f"model=m,base_url={server.url}/completions,num_concurrent={concurrent},tokenizer_backend=None"
    options = (
        "--model",
        "local-completions",
        "--model_args",
        served,
        "--batch_size",
        5,
        "--include_path",
        ".",
    )
    for run in ("builds", "reads the cache"):
        logged = (
            "--tasks",
            "Flag,Capital",
            "--cache_requests",
            "true",
            "--log_samples",
            "--output_path",
            run,
        )
        variables = {"LM_HARNESS_CACHE_PATH": tmp_path / "cache", **OFFLINE}
        _, report = observed(tmp_path, as_main("lm_eval"), *options, *logged, **variables)
        assert {group["origin"]: group["generations"] for group in report["groups"]} == {
            "eval Flag": 16,
            "eval Capital": 16,
        }
        assert len(report["problems"]) == 2
        for problem in report["problems"]:
            (log,) = (tmp_path / run).rglob(f"samples_{problem['origin'].removeprefix('eval ')}_*")
            samples = map(json.loads, log.read_text().splitlines())
            assert problem["samples"] == [str(each["doc_id"]) for each in samples if each["resps"] == [[""]]]


def test_inspect(tmp_path, server):
    server.default = answer
    (tmp_path / "tasks.py").write_text("""
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes, model_graded_fact

@task
def capitals():
    return Task([Sample(f"Capital {n}?", target="Paris") for n in range(5)], scorer=includes())

@task
def mixed():
    samples = [Sample(each, target="Paris", id=f"id {each}") for each in ("An essay.", "A?", "B?", "C?")]
    return Task(samples, scorer=model_graded_fact())
""")
    options = (
        "--model",
        "openai-api/local/m",
        "--model-base-url",
        server.url,
        "--max-tokens",
        6,
        "--max-tasks",
        2,
    )
    arguments = ("eval", "tasks.py", *options, "--display", "none")
    summary, report = observed(tmp_path, as_main("inspect_ai._cli.main"), *arguments, LOCAL_API_KEY="dummy")
    assert "mixed 4 6 25% 0% 0% 0% 25% " in summary
    assert "capitals 5 6 0% 0% 0% 0% 0%" in summary
    assert "mixed grader 4 " in summary
    (log,) = map(read_eval_log, (tmp_path / "logs").glob("*mixed*"))
    cut = [sample.id for sample in log.samples if sample.output.stop_reason == "max_tokens"]
    assert [each["samples"] for each in report["problems"] if each["origin"] == "eval mixed"] == [cut]
