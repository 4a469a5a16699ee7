"""Whatever goes wrong as whystop starts, by any way in: one warning, it stays off, and the program runs."""

import os
import sys
from pathlib import Path

import pytest

from tests.activation.broken_starts import WAYS, start
from tests.support.programs import run, run_whystop

LAUNCHER = Path(sys.executable).with_name("opentelemetry-instrument")


@pytest.mark.parametrize("way", WAYS)
def test_a_dependency_that_is_broken(tmp_path, way):
    (tmp_path / "wrapt.py").write_text("1 / 0")
    assert "ZeroDivisionError" in start(tmp_path, way)


@pytest.mark.parametrize("way", WAYS)
def test_an_older_opentelemetry_that_comes_first(tmp_path, way):
    """The matrix installs the real one. Elsewhere, only its version stands in for it."""
    older = os.environ.get("OLDER_OPENTELEMETRY")
    if older is None:
        (version := tmp_path / "opentelemetry" / "version").mkdir(parents=True)
        (version / "__init__.py").write_text("__version__ = '1.27.0'")
    assert "it needs OpenTelemetry 1.30" in start(tmp_path, way, PYTHONPATH=older or tmp_path)


def test_the_real_launcher_beside_a_fault_in_the_middle_of_the_start(tmp_path):
    program = "import urllib3; print(hasattr(urllib3.HTTPConnectionPool.urlopen, '__wrapped__'))"
    (tmp_path / "pkgutil.py").write_text("")
    done = run(LAUNCHER, sys.executable, "-c", program, PYTHONPATH=tmp_path)
    assert (done.stdout, done.stderr.count("whystop: could not start")) == ("False\n", 1)


def test_a_run_says_so_and_its_gate_does_not_pass(tmp_path):
    (tmp_path / "platform.py").write_text("")
    (tmp_path / "app.py").write_text("import urllib3")
    done = run_whystop("run", "--fail-on", "suspect", "--", sys.executable, tmp_path / "app.py", status=2)
    assert "whystop could not start inside the program" in done.stderr
