"""`--keep` and WHYSTOP_KEEP: the text of suspect calls, on one disk and nowhere else."""

import re
import stat
import sys
from types import SimpleNamespace

import pytest

from tests.support.programs import run_python, run_whystop
from tests.support.scripted import completion, whole
from tests.support.verdicts import read
from whystop.context import callsite
from whystop.diagnosis import judge
from whystop.model.exchange import Exchange
from whystop.offline.kept import read_kept
from whystop.sinks import kept
from whystop.sinks.settled import SentRequest, SettledCall, Shown

CUT = completion("The lamp went dark at about", "length", 5)
PROGRAM = """
import sys, openai
client = openai.OpenAI(api_key="sk-header-secret")
def story(**more):
    messages = [{"role": "user", "content": "a private prompt, https://host/?sortkey=name"}]
    client.chat.completions.create(model="m", messages=messages, max_tokens=5, **more)
for _ in range(int(sys.argv[-1]) if sys.argv[1:] else 1):
    story(extra_body={"api_key": "body-secret", "mcp": [{"headers": {"x": "tool-secret"}}]})
"""


@pytest.fixture
def run_kept(server, tmp_path):
    def run(*options, calls=1):
        server.default = whole(CUT)
        command = ("--", sys.executable, "-c", PROGRAM, calls)
        return run_whystop(
            "run", "--keep", "kept", *options, *command, cwd=tmp_path, OPENAI_BASE_URL=server.url
        )

    return run


def test_the_last_words_are_shown_but_reach_no_run_file(run_kept, tmp_path):
    done = run_kept("--out", "run.jsonl", "--live")
    last_words = 'ends: "The lamp went dark at about"'
    assert done.stderr.count(last_words) == 2
    assert last_words in run_whystop("report", "run.jsonl", "--keep", "kept", cwd=tmp_path).stdout
    assert last_words in run_whystop("explain", "kept", cwd=tmp_path, status=1).stdout
    assert not {"lamp", "private"} & set((tmp_path / "run.jsonl").read_text().split())


def test_only_its_owner_can_read_it_and_no_secret_is_kept(run_kept, tmp_path):
    run_kept()
    (file,) = (tmp_path / "kept").iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (file.parent, file)] == [0o700, 0o600]
    assert "a private prompt, https://host/?sortkey=name" in file.read_text()
    assert "secret" not in file.read_text()


def test_each_problem_is_bounded_across_runs(run_kept, tmp_path):
    run_kept(calls=30), run_kept(calls=5)
    assert len(list((tmp_path / "kept").iterdir())) == kept.MOST_OF_A_PROBLEM


def test_the_kept_calls_are_a_sample_of_the_run_and_not_its_start(run_kept, tmp_path):
    run_kept("--out", "run.jsonl", calls=60)
    ends = sorted(map(int, re.findall(r'"endTimeUnixNano":"(\d+)"', (tmp_path / "run.jsonl").read_text())))
    assert {ends.index(call.end_ns) // 20 for call in read_kept(tmp_path / "kept")} == {0, 1, 2}


def test_the_whole_folder_is_bounded_and_other_files_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "MOST_FILES", 3)
    for name in ("notes.json", *(f"{n:08x}-{n}-00000000.json" for n in range(9))):
        (tmp_path / name).write_text("{}")
    kept._prune(str(tmp_path))
    assert sorted(file.name[:8] for file in tmp_path.iterdir()) == [
        "00000006",
        "00000007",
        "00000008",
        "notes.js",
    ]


def test_a_service_keeps_suspect_and_doubtful_calls_and_exports_no_text(server, receiver, tmp_path):
    server.will_send(whole(CUT), whole(completion()), whole(completion()))
    variables = {"WHYSTOP_ENABLED": 1, "WHYSTOP_KEEP": tmp_path, "OPENAI_BASE_URL": server.url}
    run_python(PROGRAM + "story(); story(stop=['END'])", **variables, **receiver.variables())
    assert [call.ending.cause for call in read_kept(tmp_path)] == ["end_or_stop", "max_tokens"]
    assert len(receiver.spans()) == 3
    assert "lamp" not in repr(receiver.spans())


def test_a_folder_that_cannot_be_written_harms_no_call(server):
    server.default = whole(CUT)
    variables = {"WHYSTOP_ENABLED": 1, "WHYSTOP_KEEP": "/dev/full/kept", "OPENAI_BASE_URL": server.url}
    done = run_python(PROGRAM + "story(); print('answered')", **variables)
    assert (done.stdout, done.stderr.count("cannot keep calls")) == ("answered\n", 1)


def test_one_damaged_file_gets_a_note_and_the_rest_are_used(run_kept, tmp_path):
    run_kept()
    (tmp_path / "kept" / "00000000-1-00000000.json").write_text('{"version": 2, "end')
    done = run_whystop("explain", "kept", cwd=tmp_path, status=1)
    assert ("Passed over: kept/00000000-1-00000000.json" in done.stderr, "The lamp" in done.stdout) == (
        True,
        True,
    )


MINUTE = 60 * 10**9


@pytest.fixture
def keep(tmp_path):
    """Keeps a cut call that ended at this time, and gives all that the folder then holds, newest first."""
    routes = SimpleNamespace(resource=lambda: SimpleNamespace(attributes={"service.name": "shop"}))
    keeper, verdict = (
        kept.Keeper(str(tmp_path), routes, "notes"),
        judge(Exchange(*read("chat", CUT, max_tokens=5))),
    )

    def keep(end_ns, **members):
        keeper.keep(SettledCall(verdict, Shown(verdict.request), 0, end_ns, **members))
        return read_kept(tmp_path)

    return keep


def test_a_full_problem_is_renewed_ever_less_but_each_minute_and_crowds_out_no_other(keep):
    for end_ns in range(MINUTE, MINUTE + 25):
        ends = [call.end_ns - MINUTE for call in keep(end_ns)]
    assert ends == [24, 22, *range(20, 2, -1)]
    assert len(keep(MINUTE + 26, workload="another")) == 21
    ends = [call.end_ns - MINUTE for call in keep(2 * MINUTE + 24) if call.ending.workload == "default"]
    assert ends == [MINUTE + 24, 24, 22, *range(20, 3, -1)]


def test_the_folder_is_bounded_in_bytes(keep, monkeypatch, tmp_path):
    keep(1)
    monkeypatch.setattr(kept, "_MOST_BYTES", 2 * next(tmp_path.iterdir()).stat().st_size)
    assert [call.end_ns for call in [keep(end_ns) for end_ns in (2, 3, 4)][-1]] == [4, 3]


def test_a_call_names_its_service_and_its_callers(keep):
    site, caller = (callsite.of_function(each) for each in (run_python, run_whystop))
    (call,) = keep(1, site=site, callers=(caller,))
    assert (call.service, call.callers, call.lines) == (
        "shop",
        (caller.function,),
        (site.place, caller.place),
    )
    assert keep(2, relayed_for="search")[0].service == "search"


def test_each_caller_has_an_allowance_of_its_own(keep):
    site, caller = (callsite.of_function(each) for each in (run_python, run_whystop))
    for end_ns in range(20):
        keep(end_ns, site=site, callers=())
    assert len(keep(20, site=site, callers=(caller,))) == 21


def test_a_request_that_is_too_large_or_of_no_known_api_keeps_no_secret(keep):
    large = keep(1, sent=SentRequest("http://host/v1/chat/completions", {}, b""))[0]
    assert (large.url, large.request) == ("http://host/v1/chat/completions", None)
    unknown = keep(2, sent=SentRequest("http://host/other", {}, b'{"key":"a"}'))[0]
    assert (unknown.request, unknown.left_out) == ({"key": None}, ("key",))


def test_of_an_api_that_replay_does_not_speak_the_prompt_is_kept_and_no_secret(keep):
    sent = SentRequest("http://host/v1beta/interactions", {}, b'{"input":["x9Y8z7W6v5"],"api_key":"a"}')
    assert keep(1, sent=sent)[0].request == {"input": ["x9Y8z7W6v5"], "api_key": None}
