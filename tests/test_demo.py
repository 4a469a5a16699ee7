"""What `make demo` and `make demo-transformers` run: a real model, directly and behind a server."""

import json
import re
import sys
from pathlib import Path

from tests.support.programs import run, run_whystop

EXAMPLES = Path(__file__).parents[1] / "examples"


def demo(name, folder):
    done = run_whystop("run", "--out", folder / "spans.jsonl", "--", sys.executable, EXAMPLES / name)
    endings = []
    for line in (folder / "spans.jsonl").read_text().splitlines():
        (span,) = json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]
        values = {pair["key"]: pair["value"].get("stringValue") for pair in span["attributes"]}
        detail = values.get("whystop.stop.sequence") or values.get("whystop.cancellation.source")
        endings.append((values["whystop.workload"], values["whystop.cause"], detail))
    assert "Paris" in done.stdout
    assert f"{name}:" in done.stderr
    return endings


def test_the_first_demo(tmp_path):
    assert [ending[1:] for ending in demo("demo.py", tmp_path)] == [
        ("end_of_turn", None),
        ("stop_sequence", "."),
        ("max_tokens", None),
        ("cancelled", "consumer_closed"),
    ]


def test_the_demo_goes_from_each_cause_to_a_proven_fix():
    done = run(sys.executable, EXAMPLES / "cause_to_fix.py")
    assert "(a guess, since every reply was cut)" in done.stderr
    assert "ends: " in done.stderr
    assert done.stdout.count("Healthy: 1 of 1 generation ended well") == 2
    limit = re.search(r"Set the limit to (\d+)", done.stderr)[1]
    assert f"Write max_tokens={limit} at examples/demo.py:30." in done.stdout
    assert 'Remove the stop "." at examples/demo.py:25.' in done.stdout
    assert '"." fires in 1 of 1, and throws away' in done.stdout


def test_the_transformers_demo(tmp_path):
    each_way = [("end_of_turn", None), ("stop_sequence", "Thursday"), ("max_tokens", None)]
    assert demo("transformers_demo.py", tmp_path) == [
        *[(workload, *ending) for workload in ("transformers", "openai") for ending in each_way],
        ("openai", "cancelled", "consumer_closed"),
    ]
