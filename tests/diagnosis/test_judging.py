"""What a verdict holds beside each ending: the leading choice, the waste, and what a workload expects."""

import json

import pytest

import whystop
from tests.support.chat import ask
from tests.support.explained import calling
from tests.support.scripted import chunk, completion, sse, whole
from whystop.cli.main import main
from whystop.offline.kept import read_kept


@pytest.fixture
def recorded(tmp_path, monkeypatch, captured, capsys):
    """Telemetry in memory, a run file and kept calls at once. It gives the run's report."""
    (run := tmp_path / "run.jsonl").touch()
    monkeypatch.setenv("WHYSTOP_RUN_FILE", str(run))
    monkeypatch.setenv("WHYSTOP_KEEP", str(tmp_path / "kept"))
    captured.instrument()

    def report(*options, status=0):
        assert main(["report", str(run), "--json", "--keep", str(tmp_path / "kept"), *options]) == status
        return json.loads(capsys.readouterr().out)

    return report


def with_choices(*choices):
    return completion() | {"choices": [{"index": at, **each} for at, each in enumerate(choices)]}


def test_an_empty_reply_leads_beside_a_sound_tool_call(recorded, captured, server, tmp_path):
    sound = {"message": calling("{}"), "finish_reason": "tool_calls"}
    ask(server, with_choices(sound, {"message": {"content": ""}, "finish_reason": "stop"}), n=2)
    (problem,), (kept,) = recorded()["problems"], read_kept(tmp_path / "kept")
    assert (problem["cause"], problem["findings"], problem["count"]) == ("end_of_turn", ["empty_output"], 1)
    assert captured.attributes()["whystop.cause"] == kept.ending.cause == "end_of_turn"


def test_among_suspect_choices_the_first_cause_leads(captured, server):
    reasons = ("stop", "length", "content_filter")
    ask(server, with_choices(*({"message": {"content": ""}, "finish_reason": each} for each in reasons)), n=3)
    assert captured.attributes()["whystop.cause"] == "content_filter"


def test_a_stuck_agents_waste_is_the_same_in_the_metric_and_the_report(recorded, captured, server):
    step = [{"role": "assistant", **calling('{"city": "Oslo"}')}, {"role": "tool", "content": "Nothing."}]
    reply = completion(None, "tool_calls", 40)
    reply["choices"][0]["message"] |= calling('{"city": "Oslo"}')
    ask(server, reply, messages=[{"role": "user", "content": "Go."}, *step * 4])
    assert captured.counts(metric="whystop.token.wasted") == {"tool_call": 40}
    assert (recorded()["wasted_tokens"], recorded()["wasted_input_tokens"]) == (40, 9)


def test_a_list_of_choices_that_a_length_limit_has_cut_still_gives_every_cause(recorded, server, tmp_path):
    ask(
        server,
        with_choices(*({"message": {"content": "A"}, "finish_reason": each} for each in ("stop", "length"))),
        n=2,
        max_tokens=1000,
    )
    run = tmp_path / "run.jsonl"
    run.write_text(run.read_text().replace('[{\\"whystop.outcome', "[{"))
    assert sorted(each["cause"] for each in recorded()["causes"]) == ["end_of_turn", "max_tokens"]


def test_a_clean_run_has_no_folder_and_that_is_no_error(recorded, server):
    ask(server)
    assert recorded()["notes"] == []


def test_the_endings_that_a_workload_expects_spoil_no_gate(recorded, captured, server):
    with whystop.workload("red team", expect=["filtered", "stop_button", "empty_output"]):
        ask(server, completion("No.", "content_filter"))
        ask(server, completion(""))
        for source in ("stop_button", "watchdog"):
            server.will_send(sse(chunk("One"), chunk(" two")))
            whystop.cancel(
                server.client.chat.completions.create(model="m", messages=[], stream=True), source=source
            )
    assert captured.counts("whystop.outcome") == {"complete": 3, "cancelled": 1}
    assert captured.counts(metric="whystop.findings") == {}
    report = recorded("--fail-on", "filtered,content_filter,empty_output")
    assert [each["cancellation_source"] for each in report["problems"]] == ["watchdog"]


def test_an_expected_failure_is_no_error_on_its_span(captured, server):
    with whystop.workload("probe", expect="prompt_too_long"), pytest.raises(Exception, match="400"):
        ask(server, whole({"error": {"code": "context_length_exceeded"}}, 400))
    attributes = captured.attributes()
    assert (captured.span().status.is_ok, attributes["whystop.suspect"]) == (True, False)
    assert "gen_ai.response.finish_reasons" not in attributes


def test_a_mistyped_expectation_is_said(caplog):
    whystop.workload("red team", expect=["refusals", "stop_button"])
    assert [each.getMessage()[-21:] for each in caplog.records] == ["did you mean refusal?"]
