"""A library that generates, and that whystop does not observe, is named. Empty packages stand in for them."""

import sys

import pytest

from tests.cli.test_checkup import text
from tests.support.programs import run_python, run_whystop
from whystop.integrations.unobserved import LIBRARIES


@pytest.fixture
def installed(tmp_path):
    for library in LIBRARIES:
        *packages, module = library.module.split(".")
        tmp_path.joinpath(*packages).mkdir(exist_ok=True)
        tmp_path.joinpath(*packages, f"{module}.py").touch()
    return {"PYTHONPATH": tmp_path}


def test_run_names_each_as_the_reason_for_no_generations(installed):
    program = f"import {', '.join(library.module for library in LIBRARIES)}"
    said = run_whystop("run", sys.executable, "-c", program, **installed).stderr
    assert said.startswith("whystop: no generations were observed: the program imports")
    assert [each for each in LIBRARIES if f"imports {each.module}, and {each.consequence}" not in said] == []


def test_a_service_is_warned_once(installed):
    done = run_python("import whystop.auto, xai_sdk", **installed)
    assert done.stderr.count("its gRPC calls are not observed") == 1


def test_doctor_says_so(installed):
    program = """
        from whystop import integrations
        from whystop.cli import main
        integrations.known()[:] = [each for each in integrations.known() if not each.patches]
        main.main(["doctor"])
    """
    assert "note sglang what it generates in this process is not observed" in text(
        run_python(program, **installed)
    )


@pytest.mark.parametrize(
    ("program", "status", "reason"),
    [("import ollama", 0, "imports ollama, but made no call"), ("1 / 0", 1, "exited with status 1")],
)
def test_other_reasons_for_no_generations(tmp_path, program, status, reason):
    (tmp_path / "ollama.py").touch()
    done = run_whystop("run", sys.executable, "-c", program, status=status, PYTHONPATH=tmp_path)
    assert reason in done.stderr
