import json
import os
from pathlib import Path

import pytest

import whystop
from whystop.cli.main import main
from whystop.offline.kept import read_kept
from whystop.process import background

VERSION_1 = json.loads((Path(__file__).parents[1] / "offline" / "data" / "kept-1.json").read_text())


@pytest.fixture(autouse=True)
def _no_keys(monkeypatch):
    for name in [name for name in os.environ if name.endswith(("_API_KEY", "_BASE_URL", "_AUTH_TOKEN"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def keep(tmp_path, server):
    """Writes kept calls that went to the scripted server and were cut at 5 tokens."""
    written = []

    def keep(count=1, request=(), ending=(), **members):
        for _ in range(count):
            written.append(number := len(written))
            call = (
                VERSION_1
                | {"version": 2, "url": f"{server.url}/chat/completions", "end_ns": number}
                | members
            )
            call |= {
                "request": VERSION_1["request"] | dict(request),
                "ending": VERSION_1["ending"] | dict(ending),
            }
            (tmp_path / f"00000000-{number}-00000000.json").write_text(json.dumps(call))
        return tmp_path

    return keep


@pytest.fixture
def replay(tmp_path, capsys):
    def replay(*options, status=0):
        assert main(["replay", str(tmp_path), "--yes", *map(str, options)]) == status
        return "".join(capsys.readouterr())

    return replay


@pytest.fixture
def keeping(monkeypatch, tmp_path, server):
    def keeping(call, reply, **more):
        monkeypatch.setenv("WHYSTOP_KEEP", str(tmp_path))
        whystop.instrument()
        server.default = reply
        call(server.url, **more)
        background.wait(30)
        whystop.uninstrument()
        return read_kept(tmp_path)[0]

    return keeping
