import pytest

from tests.cli.observed_app import run_app
from tests.support.programs import run_whystop
from tests.support.scripted import chunk, completion, sse, whole


@pytest.mark.parametrize(
    ("rule", "status", "said"), [("truncated", 1, "Failed"), ("truncated>50%", 0, "Passed")]
)
def test_fail_on(tmp_path, server, rule, status, said):
    server.will_send(whole(completion("It was a", "length", 3)), whole(completion("Hi.", "stop", 2)))
    assert said in run_app(tmp_path, server, "ask(), ask()", "--fail-on", rule, status=status).stderr


@pytest.mark.parametrize(
    ("rule", "program", "status", "said"),
    [
        ("suspect", "true", 2, "no generations to judge"),
        ("suspect", "false", 1, "nothing was observed"),
        ("truncate", "true", 2, "did you mean truncated?"),
        ("regression", "true", 2, "add --baseline FILE"),
    ],
)
def test_fail_on_with_nothing_to_judge(rule, program, status, said):
    assert said in run_whystop("run", "--fail-on", rule, "--", program, status=status).stderr


def test_a_first_stream_that_is_left_at_its_finish_reason_fails_the_gate(tmp_path, server):
    server.will_send(sse(chunk("It was a"), chunk(None, "length")))
    leaves = """
        stream = client.chat.completions.create(model="m", messages=[], max_tokens=3, stream=True)
        for part in stream:
            if part.choices[0].finish_reason == "length":
                break
    """
    said = run_app(tmp_path, server, leaves, "--fail-on", "truncated", status=1).stderr
    assert "Failed" in said
    assert "internal error" not in said


def test_an_internal_error_never_passes_a_gate(tmp_path, server):
    breaks = """
        ask()
        import whystop.formats.chat
        whystop.formats.chat.ChatReader.feed = None
        ask()
    """
    done = run_app(tmp_path, server, breaks, "--fail-on", "truncated", status=2, faults_allowed=True)
    assert "cannot pass: whystop had an internal error" in " ".join(done.stderr.split())


def test_a_reply_that_could_not_be_read_never_passes_a_gate(tmp_path, server):
    server.will_send(whole(completion("x" * 2**24, "length")))
    raw = 'client.chat.completions.with_raw_response.create(model="m", messages=[], max_tokens=3)'
    assert (
        "--fail-on cannot pass" in run_app(tmp_path, server, raw, "--fail-on", "truncated", status=2).stderr
    )


@pytest.mark.parametrize(("program", "status"), [("pass", 2), ("ask(); raise SystemExit(3)", 3)])
def test_a_summary_never_says_passed_of_a_run_that_did_not(tmp_path, server, program, status):
    server.default = whole(completion("Hi.", "stop", 2))
    (summary := tmp_path / "summary.md").write_text("Passed")
    run_app(tmp_path, server, program, "--fail-on", "suspect", "--markdown", summary, status=status)
    assert "Passed" not in summary.read_text()


def test_a_judged_run_does_not_replace_its_own_baseline(tmp_path):
    files = ("--out", "run.jsonl", "--baseline", "./run.jsonl")
    done = run_whystop("run", *files, "--fail-on", "regression", "--", "true", cwd=tmp_path, status=2)
    assert "would replace the baseline" in done.stderr


def test_two_lines_that_change_places_are_no_regression(tmp_path, server):
    lines = ["for _ in range(12): ask()", "for turn in range(12): ask()"]
    replies = [[whole(completion("It was a", "length", 3))] * 12, [whole(completion("Hi.", "stop", 2))] * 12]
    server.will_send(*replies[0], *replies[1], *replies[1], *replies[0])
    run_app(tmp_path, server, "\n".join(lines), "--out", tmp_path / "before.jsonl")
    gate = ("--baseline", tmp_path / "before.jsonl", "--fail-on", "regression")
    run_app(tmp_path, server, "\n".join(reversed(lines)), *gate)
