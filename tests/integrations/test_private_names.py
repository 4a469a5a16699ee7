"""Each private name of another library that whystop touches is taken away, one at a time."""

import ast
import gzip
import itertools
import json
import re
import sys
from pathlib import Path

import whystop
from tests.support.programs import run
from tests.support.scripted import HANG, Script, chunk, completion, sse, whole
from tests.support.services import ROOT

SOURCE = Path(whystop.__file__).parent
# Documented for all their underscore, or no names at all.
PUBLIC = {
    "_asdict",
    "_details",
    "_exit",
    "_fields",
    "_getframe",
    "_make",
    "_replace",
    "_value_",
}
# Private for all that they have no underscore: names of frames, locals, states and internal fields.
UNMARKED = {
    "task_done",
    "exc",
    "cancel_scope",
    "EXPIRING",
    "json_data",
    "extra_json",
    "post_parser",
    "stream_observer",
}
LIVE = ("activation", "context", "export", "guards", "integrations", "process", "runtime", "sinks")


def private_names(file):
    own, attributes, quoted = set(), set(), set()
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Attribute):
            is_own = isinstance(node.value, ast.Name) and node.value.id == "self"
            (own if is_own else attributes).add(node.attr)
        elif isinstance(node, ast.FunctionDef):
            own.add(node.name)
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__slots__":
            node.value.elts.clear()
        elif isinstance(node, ast.Constant) and re.fullmatch(r"[\w.]+", str(node.value)):
            quoted.update(str(node.value).split("."))
    # A name in quotes is another library's, even where the file has one of its own that is spelled alike.
    used = (attributes - own) | quoted
    marked = {name for name in used - PUBLIC if re.match("_([a-z]|SUPPRESS)", name)}
    return sorted(marked | (used & UNMARKED))


def scenario_of(file):
    own = {"aiohttp_sessions.py": "aiohttp", "lm15_transports.py": "dspy", "openai_sockets.py": "sockets"}
    return own.get(file.name) or ("transformers" if file.parent.name == "transformers" else "clients")


def files_by_name(scenario):
    found = {}
    for file in sorted(file for part in LIVE for file in (SOURCE / part).rglob("*.py")):
        if scenario_of(file) == scenario:
            for name in private_names(file):
                found.setdefault(name, []).append(str(file.relative_to(SOURCE)))
    return found


def reply_for(request, attempts=itertools.count()):  # noqa: B008
    model = json.loads(request.body)["model"]
    cut = sse(chunk("It was"), chunk(" a", "length"))
    if model == "retried" and next(attempts) % 2 == 0:
        return whole({}, 500, headers={"retry-after-ms": "1"})
    if model == "refused":
        return whole({"error": {"code": "context_length_exceeded"}}, 400)
    if model == "zipped":
        return Script(
            [gzip.compress(b"".join(cut.steps))], 200, cut.content_type, {"content-encoding": "gzip"}
        )
    streams = {"stream": cut, "stalled": sse(chunk("It was"), HANG)}
    return streams.get(model) or whole(completion("It was a", "length", 3))


def runs(scenario, server):
    names = files_by_name(scenario)
    targets = [f"{name}:{','.join(files)}" for name, files in names.items()]
    done = run(
        sys.executable,
        "-m",
        "tests.integrations.renamed",
        scenario,
        server.url,
        *targets,
        cwd=ROOT,
        faults_allowed=True,
    )
    intact, *others = map(json.loads, done.stdout.splitlines())
    assert (intact.get("raised"), intact.get("faults"), intact.get("states")) == (None, 0, ["patched"])
    return intact, dict(zip(names, others, strict=True))


def assert_fails_safe(target, seen, intact):
    assert seen.get("results") == intact["results"], (target, seen)
    if "unsupported" in seen["states"]:
        assert seen["causes"] == [], target
        return
    if target == "json_data":  # no request can be read, which shows only once one is made
        assert seen["causes"] == []
        assert "degraded" in seen["states"]
        assert seen["faults"]
        return
    assert seen["counted"] == intact["counted"], (target, seen)
    for cause, true in zip(seen["causes"], intact["causes"], strict=True):
        is_plainer = (target, cause, true) == ("_buffer", "error", "prompt_too_long")
        assert cause == true or is_plainer or (cause == "unknown" and seen["faults"]), (target, seen)
    for source, true in zip(seen["sources"], intact["sources"], strict=True):
        assert source == true or (true and source == "task_cancelled"), (target, seen)
    if any(seen[key] != intact[key] for key in ("causes", "sources", "retries", "faults")):
        assert "degraded" in seen["states"], (target, seen)


def test_of_the_clients_asyncio_anyio_and_the_sdk(server):
    server.default = reply_for
    intact, renamed = runs("clients", server)
    assert intact["causes"] == ["max_tokens"] * 6 + ["cancelled"] * 5
    assert intact["sources"][6:] == ["deadline", "deadline", "sibling_failed", "deadline", "sibling_failed"]
    for target, seen in renamed.items():
        assert_fails_safe(target, seen, intact)
    without_iterator = renamed["_iterator"]
    assert (without_iterator["causes"], without_iterator["states"]) == (
        intact["causes"],
        ["degraded", "patched"],
    )
    assert "unsupported" in renamed["_base_client"]["states"]
    assert renamed.keys() >= UNMARKED
    assert renamed["task_done"]["sources"] != intact["sources"] != renamed["exc"]["sources"]


def test_of_websockets(server):
    intact, renamed = runs("sockets", server)
    assert (intact["causes"], list(renamed)) == (["max_tokens"], ["_connection"])
    assert_fails_safe("_connection", renamed["_connection"], intact)


def test_of_aiohttp(server):
    server.default = reply_for
    intact, renamed = runs("aiohttp", server)
    assert intact["causes"] == ["max_tokens", "max_tokens", "prompt_too_long"]
    for target, seen in renamed.items():
        assert_fails_safe(target, seen, intact)
    assert "unsupported" in renamed["_request"]["states"]
    assert renamed["_buffer"]["causes"][-1] == "error"


def test_of_transformers(server):
    intact, renamed = runs("transformers", server)
    assert intact["causes"] == ["max_tokens"] * 4
    for target, seen in renamed.items():
        assert_fails_safe(target, seen, intact)
    assert "degraded" in renamed["_sample"]["states"]
