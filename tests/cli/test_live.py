import subprocess
import sys

import pytest

from tests.cli.observed_app import APP, RUN
from tests.support.programs import environment
from tests.support.scripted import completion, whole


@pytest.mark.parametrize("out", ["spans.jsonl", "spans.jsonl.gz"])
def test_live_prints_suspect_endings_while_the_program_runs(tmp_path, server, out):
    server.will_send(whole(completion("Hi.", "stop", 2)), whole(completion("It was a", "length", 3)))
    (tmp_path / "app.py").write_text(APP + "ask(), ask(), input()")
    with subprocess.Popen(
        [*RUN[:-1], "--live", "--out", out, "--", sys.executable, "app.py"],
        cwd=tmp_path,
        env=environment(OPENAI_BASE_URL=server.url),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as running:
        first, second = running.stderr.readline(), running.stderr.readline()
        rest = running.communicate("\n")[1]
    assert first.endswith(" truncated (max_tokens) __main__.ask, [red]m, at app.py:6\n")
    assert "limit of 3 tokens" in second
    assert "2 generations, 1 suspect" in rest
