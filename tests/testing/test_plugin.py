"""The plugin, in a pytest of its own."""

import sys

from tests.support.pages import example
from tests.support.programs import run
from tests.support.scripted import completion, whole

TESTS = """
import threading, openai, pytest

client = openai.OpenAI(api_key="key")

def answer(question, limit):
    return client.chat.completions.create(model="m", messages=[], max_tokens=limit)

@pytest.fixture
def cut_at_the_end():
    yield
    answer("", 3)

def test_whole():
    answer("", 100)

def test_cut():
    answer("", 100), answer("", 3), answer("", 3)

def test_cut_on_a_thread():
    thread = threading.Thread(target=answer, args=("", 3))
    thread.start()
    thread.join()

def test_cut_in_teardown(cut_at_the_end):
    pass

def test_fails_by_itself():
    assert answer("", 3).choices[0].message.content.endswith(".")

@pytest.mark.whystop_expect
def test_expects_anything():
    answer("", 3)

@pytest.mark.whystop_expect(expect=["filtered", "refusal"])
def test_expects_another():
    answer("", 3)

"""
WITHOUT = """
import sys

def test_nothing_is_loaded():
    loaded = {name for name in sys.modules if name.startswith(("whystop", "opentelemetry", "wrapt"))}
    assert loaded == {"whystop", "whystop.testing", "whystop.testing.plugin"}
"""


def run_pytest(folder, source, *options, **more):
    (folder / "test_shop.py").write_text(source)
    plugins = ("-p", "whystop", "--strict-markers", "-W", "error::pytest.PytestWarning")
    command = (sys.executable, "-m", "pytest", *plugins, *options)
    return run(*command, cwd=folder, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **more)


def test_each_test_answers_for_its_own_generations_under_xdist(tmp_path, server):
    cut, fine = whole(completion("It was a", "length", 3)), whole(completion())
    server.default = lambda request: fine if b"100" in request.body else cut
    source = TESTS + example("testing.md", "Fail a test whose reply was cut")
    options = ("-p", "xdist", "-n", "1", "--whystop-fail-on=truncated", "-rfE")
    printed = run_pytest(tmp_path, source, *options, status=1, OPENAI_BASE_URL=server.url).stdout
    verdicts = [line.split()[:2] for line in printed.splitlines() if line.startswith(("FAILED", "ERROR"))]
    assert [(word, name.partition("::")[2]) for word, name in verdicts] == [
        ("FAILED", "test_cut"),
        ("FAILED", "test_cut_on_a_thread"),
        ("FAILED", "test_fails_by_itself"),
        ("FAILED", "test_expects_another"),
        ("ERROR", "test_cut_in_teardown"),
    ]
    assert "whystop: truncated in 2 of this test's 3 generation(s)" in printed
    assert "limit of 3 tokens" in printed
    assert f"at {tmp_path / 'test_shop.py'}:7, test test_shop.py::test_fails_by_itself, m" in printed
    assert "whystop: 10 generations judged" in printed


def test_without_its_flag_it_loads_nothing(tmp_path):
    assert "whystop:" not in run_pytest(tmp_path, WITHOUT).stdout


def test_a_check_that_cannot_work_is_refused(tmp_path):
    misspelt = run_pytest(tmp_path, WITHOUT, "--whystop-fail-on=truncate", status=4)
    assert "--whystop-fail-on truncate: no such name; did you mean truncated?" in misspelt.stderr
    off = run_pytest(tmp_path, WITHOUT, "--whystop-fail-on=suspect", status=4, WHYSTOP_ENABLED=0)
    assert "turns whystop off" in off.stderr


def test_an_internal_error_fails_the_test(tmp_path, server):
    breaks = """
import openai, whystop.formats.chat

def test_unseen(monkeypatch):
    monkeypatch.setattr(whystop.formats.chat.ChatReader, "feed", None)
    openai.OpenAI(api_key="key").chat.completions.create(model="m", messages=[])
"""
    options = {"status": 1, "faults_allowed": True, "OPENAI_BASE_URL": server.url}
    assert "may have missed" in run_pytest(tmp_path, breaks, "--whystop-fail-on=suspect", **options).stdout
