"""A wheel, and a git URL, each install into an empty environment and work on an unchanged program."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.otlp import Receiver
from tests.support.programs import run
from tests.support.scripted import completion, whole

ROOT = Path(__file__).parents[1]
PROGRAM = (
    "import openai; openai.OpenAI(api_key='k').chat.completions.create(model='m', messages=[], max_tokens=3)"
)


def uv(*arguments):
    program = os.environ.get("UV") or shutil.which("uv")
    assert program, "this test needs uv, which `make test` provides"
    run(program, *arguments)


def wheel(folder):
    uv("build", "--out-dir", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


@pytest.mark.parametrize("source", [wheel, lambda folder: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_installs_and_delivers(source, tmp_path, server):
    python = tmp_path / "env" / "bin" / "python"
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", python, source(tmp_path))
    assert "openai" not in run(python.with_name("whystop"), "doctor").stdout
    assert list(tmp_path.glob("env/lib/*/site-packages/whystop/py.typed"))

    uv("pip", "install", "--python", python, "openai")
    server.default = whole(completion("It was a", "length", 3))
    for protocol in ("grpc", "http/protobuf"):
        with Receiver() as receiver:
            variables = {"WHYSTOP_ENABLED": 1, "OPENAI_BASE_URL": server.url, **receiver.variables(protocol)}
            run(python, "-c", PROGRAM, cwd=tmp_path, **variables)
        assert [span.attributes["whystop.outcome"] for span in receiver.spans()] == ["truncated"]
        assert receiver.counts() == {"max_tokens": 1}
