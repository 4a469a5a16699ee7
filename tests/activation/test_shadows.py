import sys

import pytest

from tests.activation.broken_starts import WAYS, start
from tests.support.programs import run


@pytest.mark.parametrize("way", WAYS)
def test_a_module_of_the_programs_that_hides_one_of_pythons_is_never_run(tmp_path, way):
    (tmp_path / "platform.py").write_text("raise SystemExit('it ran')")
    assert "platform.py hides Python's own module platform" in start(tmp_path, way)


def test_a_hidden_module_that_whystop_does_not_need_leaves_it_on(tmp_path):
    (tmp_path / "turtle.py").write_text("print('mine')")
    (tmp_path / "app.py").write_text("import whystop.auto, turtle; print(whystop.flush())")
    done = run(sys.executable, tmp_path / "app.py")
    assert (done.stdout, done.stderr) == ("mine\nTrue\n", "")
