"""What `make demo` runs: a real model, through Transformers and through a real server."""

import json
import sys
from pathlib import Path

from tests.support.programs import run_whystop

DEMO = Path(__file__).parents[1] / "examples" / "demo.py"


def test_the_demo_shows_each_kind_of_ending(tmp_path):
    done = run_whystop("run", "--out", tmp_path / "spans.jsonl", "--", sys.executable, DEMO)
    endings = []
    for line in (tmp_path / "spans.jsonl").read_text().splitlines():
        (span,) = json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]
        values = {pair["key"]: pair["value"].get("stringValue") for pair in span["attributes"]}
        detail = values.get("whystop.stop.sequence") or values.get("whystop.cancellation.source")
        endings.append((values["whystop.workload"], values["whystop.cause"], detail))
    each_way = [("end_of_turn", None), ("stop_sequence", "Thursday"), ("max_tokens", None)]
    assert endings == [
        *[(workload, *ending) for workload in ("transformers", "openai") for ending in each_way],
        ("openai", "cancelled", "consumer_closed"),
    ]
    assert "Paris" in done.stdout
    assert "demo.py:" in done.stderr
