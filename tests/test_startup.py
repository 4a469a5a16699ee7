import sys

import pytest

from tests.support.programs import run_python
from tests.support.ways_in import PROGRAM
from whystop import integrations


@pytest.mark.parametrize(
    ("value", "on"),
    [("true", True), ("True", True), ("1", True), ("yes", True), (" on ", True), ("0", False), ("", False)],
)
def test_spellings(value, on):
    done = run_python(
        "import urllib3; from whystop.runtime import core; print(bool(core.active))", WHYSTOP_ENABLED=value
    )
    assert (done.stdout, done.stderr) == (f"{on}\n", "")


def test_unset_imports_nothing():
    run_python(
        "import sys; assert not [m for m in sys.modules if m.startswith(('whystop', 'opentelemetry.'))]"
    )


def test_a_process_that_imports_nothing_that_is_patched_loads_almost_nothing():
    count = "import asyncio, concurrent.futures, sys; print(len(sys.modules))"
    for program in (count, "import sys; print(len(sys.modules))"):
        off, on = (int(run_python(program, WHYSTOP_ENABLED=value).stdout) for value in ("", "1"))
        assert 0 < on - off < 10


def test_start_up_waits_for_every_library_that_is_patched():
    modules = {each.module for each in integrations.known()}
    packages = {name if name.startswith("google.") else name.partition(".")[0] for name in modules}
    waited_for = run_python("from whystop.startup import LIBRARIES; print(*LIBRARIES)").stdout.split()
    assert set(waited_for) == packages - sys.stdlib_module_names


def test_the_first_library_is_patched_and_keeps_its_own_loader():
    program = """
        import importlib.util, sys
        assert importlib.util.find_spec("urllib3") and "wrapt" not in sys.modules
        import urllib3
        assert urllib3.__loader__ is urllib3.__spec__.loader
        assert type(urllib3.__loader__).__name__ == "SourceFileLoader"
        assert hasattr(urllib3.HTTPConnectionPool.urlopen, "__wrapped__")
    """
    assert run_python(program, WHYSTOP_ENABLED=1).stderr == ""


def test_turned_off_before_the_first_import_it_stays_off(cut):
    assert (
        run_python(f"import whystop; whystop.uninstrument()\n{PROGRAM}", WHYSTOP_ENABLED=1, **cut).stderr
        == ""
    )
