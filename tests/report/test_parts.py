"""Made-up programs through the real command line, where all that is reported must equal what was planted."""

import json
import random
import sys
from collections import Counter
from itertools import count
from typing import NamedTuple

import pytest

from tests.support.programs import run_whystop
from tests.support.scripted import ScriptedServer, completion, usage, whole
from whystop.cli.main import main

pytestmark = pytest.mark.slow

NAMES = ("summarise", "translate", "classify", "extract", "preview", "rewrite")
FAULTS = {"cut": "max_tokens", "empty": "end_of_turn", "refused": "content_filter", "failed": "error"}
HELPERS = """
import asyncio, concurrent.futures, contextlib, json, os, openai

client = openai.OpenAI(api_key="key", max_retries=0)
PLAN = json.load(open(os.environ["PLAN"]))


def ask(feature, call):
    options = {"model": "m", "max_tokens": call["limit"]}
    prompts = [f"{feature} {fault}" for fault in call["faults"]]
    with contextlib.suppress(openai.APIError):
        if call["shape"] == "prompts":
            return client.completions.create(prompt=prompts, **options)
        messages = [{"role": "user", "content": json.dumps(prompts)}]
        return client.chat.completions.create(messages=messages, n=len(prompts), **options)


def with_retries(feature, call):
    return ask(feature, call)


async def in_a_task(feature, call):
    return ask(feature, call)
"""
WAYS = (
    "for call in PLAN[{name!r}]: ask({name!r}, call)",
    "for call in PLAN[{name!r}]: with_retries({name!r}, call)",
    "for call in PLAN[{name!r}]: asyncio.run(in_a_task({name!r}, call))",
    "list(concurrent.futures.ThreadPoolExecutor(2).map(ask, [{name!r}] * 99, PLAN[{name!r}]))",
)


class Planted(NamedTuple):
    service: str
    name: str
    limit: int
    calls: list

    @property
    def faults(self):
        return Counter(fault for call in self.calls for fault in call["faults"])


def long_text(feature, limit):
    chance = random.Random(limit)
    words = ("".join(chance.choices("aeioubcdlmnrst", k=3)) for _ in range(limit))
    return f"{' '.join(words)} of {feature} {limit}"


def answer(request, ids=count()):  # noqa: B008
    body = json.loads(request.body)
    prompts = body.get("prompt") or json.loads(body["messages"][0]["content"])
    choices, tokens = [], 0
    for index, prompt in enumerate(prompts):
        feature, fault = prompt.split()
        if fault == "failed":
            return whole({"error": {"message": "Down."}}, 503)
        text = {"empty": "", "sound": "It is done."}.get(fault, long_text(feature, body["max_tokens"]))
        reason = {"cut": "length", "refused": "content_filter"}.get(fault, "stop")
        said = {"text": text} if "prompt" in body else {"message": {"role": "assistant", "content": text}}
        choices.append({"index": index, "finish_reason": reason, **said})
        tokens += body["max_tokens"] if fault == "cut" else 4
    return whole(completion() | {"id": f"cmpl-{next(ids)}", "choices": choices, "usage": usage(tokens)})


def plant(chance, service, name, limit, fault=None, share=1.0):
    shape, size = chance.choice((("chat", 1), ("chat", 2), ("prompts", 8)))
    calls = []
    for _ in range(24 // size):
        rows = [fault if fault and chance.random() < share else "sound" for _ in range(size)]
        calls.append(
            {"shape": shape, "limit": limit, "faults": [rows[0]] * size if fault == "failed" else rows}
        )
    return Planted(service, name, limit, calls)


def write_program(folder, chance, blank_lines):
    """Returns the line on which each feature calls the helper."""
    lines, ways = ["from helpers import *", *[""] * blank_lines], {}
    for name in NAMES:
        lines += [f"def {name}():", "    " + chance.choice(WAYS).format(name=name)]
        ways[name] = len(lines)
    lines += ["for name in PLAN:", "    globals()[name]()"]
    (folder / "helpers.py").write_text(HELPERS)
    (folder / "app.py").write_text("\n".join(lines))
    return ways


def record(folder, label, features, url):
    files = []
    for service in dict.fromkeys(each.service for each in features):
        (folder / "plan.json").write_text(
            json.dumps({f.name: f.calls for f in features if f.service == service})
        )
        files.append(folder / f"{label}-{service}.jsonl")
        variables = {"OPENAI_BASE_URL": url, "OTEL_SERVICE_NAME": service, "PLAN": "plan.json"}
        command = ("--out", files[-1], "--keep", "kept", "--", sys.executable, "app.py")
        run_whystop("run", *command, cwd=folder, **variables)
    return files


class World(NamedTuple):
    folder: object
    before: list
    after: list
    files: list
    baseline: list
    lines: dict
    broken: Planted


@pytest.fixture(scope="module", params=range(4))
def world(request, tmp_path_factory):
    """Between two runs an edit moves every line, one feature is mended, and another breaks."""
    chance, folder = random.Random(request.param), tmp_path_factory.mktemp("planted")
    places = [("shop", name) for name in chance.sample(NAMES, 3)]
    places += [("desk", name) for name in chance.sample(NAMES, 2)] * (request.param % 2)
    limits = chance.sample(range(40, 400, 10), len(places))
    fault = list(FAULTS)[request.param]
    mended, broken, lasting, *sound = [(*place, limit) for place, limit in zip(places, limits, strict=True)]
    steady = [plant(chance, *lasting, "cut", 0.4), *(plant(chance, *each) for each in sound)]
    before = [plant(chance, *mended, fault), plant(chance, *broken), *steady]
    after = [plant(chance, *mended), plant(chance, *broken, fault), *steady]
    with ScriptedServer(answer) as server:
        write_program(folder, random.Random(request.param), 0)
        baseline = record(folder, "before", before, server.url)
        lines = write_program(folder, random.Random(request.param), 7)
        files = record(folder, "after", after, server.url)
    return World(folder, before, after, files, baseline, lines, after[1])


@pytest.fixture
def report(world, capsys):
    def report(*options, files=None, status=0):
        assert main(["report", *map(str, (*(files or world.files), *options)), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return report


def planted_name(entry):
    (name,) = {each["function"].removeprefix("__main__.") for each in entry["callers"]} & set(NAMES)
    return name


def parts(made):
    return {
        (group["service"], planted_name(part)): part for group in made["groups"] for part in group["parts"]
    }


def test_the_counts_and_the_lines(world, report):
    found = parts(report())
    assert set(found) == {each[:2] for each in world.after}
    for planted in world.after:
        part, faults = found[planted[:2]], planted.faults
        assert (part["generations"], part["suspect"]) == (faults.total(), faults.total() - faults["sound"])
        suspect = {each["cause"]: each["suspect"] for each in part["causes"] if each["suspect"]}
        assert suspect == {FAULTS[fault]: size for fault, size in faults.items() if fault != "sound"}
        assert (str(world.folder / "app.py"), world.lines[planted.name]) in [
            (each["path"], each["line"]) for each in part["callers"]
        ]


def test_the_names_are_the_same_in_both_runs(world, report):
    before, after = (
        {key: part["part"] for key, part in parts(report(files=files)).items()}
        for files in (world.baseline, world.files)
    )
    assert before == after


def test_the_regression_is_in_the_feature_that_broke(world, report):
    against = [option for file in world.baseline for option in ("--baseline", file)]
    made = report(*against, "--fail-on", "regression", status=1)
    worse = [each for each in made["comparisons"] if any(m["regression"] for m in each["measures"])]
    named = {
        planted_name(each) for each in worse if any(c["function"].endswith(NAMES) for c in each["callers"])
    }
    assert (named, made["unmatched"]) == ({world.broken.name}, [])
    report(*against, "--fail-on", "regression", "--exempt", world.broken.name)


def test_the_gate_on_each_feature(world, report):
    gate = ("--per-feature", "--fail-on", "suspect>90%")
    failed = [each for each in report(*gate, status=1)["checks"] if each["failed"]]
    assert [(each["count"], f"from {world.broken.name}" in each["feature"]) for each in failed] == [
        (24, True)
    ]
    for name in (world.broken.name, f"app.py:{world.lines[world.broken.name]}"):
        (note,) = report(*gate, "--exempt", name)["notes"]
        assert note.startswith("Generations that --exempt leaves out")
    assert (
        "--exempt sumarise matches no feature" in report(*gate, "--exempt", "sumarise", status=1)["notes"][0]
    )


def test_the_advice_the_waste_and_the_examples(world, report):
    made, planted = report("--keep", world.folder / "kept"), {each[:2]: each for each in world.after}
    cuts = [
        (each["service"], part)
        for each in made["problems"]
        if each["cause"] == "max_tokens"
        for part in each["parts"]
    ]
    assert len(cuts) == sum(bool(each.faults["cut"]) for each in world.after)
    for service, part in cuts:
        feature = planted[service, planted_name(part)]
        assert part["suggested"] > feature.limit
        assert part["is_guess"] == (not feature.faults["sound"])
        assert part["last_words"].endswith(f" of {feature.name} {feature.limit}")
    assert made["wasted_tokens"] == sum(each.faults["cut"] * each.limit for each in world.after)
