"""What `whystop report` concludes: limits to set, parts of a group, comparisons and gates."""

import html

import pytest
from markdown_it import MarkdownIt

from tests.report.calls import calls
from tests.report.spans import ending, line, report_of, span
from whystop.cli.main import main


def test_shorter_replies_after_a_new_stop_are_a_regression(says):
    def run(stop, tokens):
        return [ending("end_or_stop", tokens + n, gen_ai__request__stop_sequences=[stop]) for n in range(12)]

    said = says(run("\n\n", 20), "--fail-on", "regression", baseline=run("Question:", 70), status=1)
    assert "Failed: mean output tokens fell" in said
    assert 'Changed: the stops from ["Question:"] to ["\\n\\n"]' in said
    says(run("Question:", 20), "--fail-on", "regression", baseline=run("Question:", 70))
    says(run("Question:", 20), "--fail-on", "regression", baseline=calls(12, 0))


def test_a_change_of_mix_alone_is_no_regression(says):
    before = calls(30, 70, workload="long") + calls(9, 891, workload="short")
    after = calls(270, 630, workload="long") + calls(1, 99, workload="short")
    assert "No regression, since only the mix" in says(after, "--fail-on", "regression", baseline=before)


def test_a_filter_that_matches_nothing_says_what_there_is(says):
    said = says(calls(1, 2), "--service", "shpo")
    assert "The filter matched nothing. The input has 3 calls of shop, from 2026-09-21T" in said
    assert "Record a program" not in said
    assert "matched nothing" in says(calls(1, 2), "--since", "1s", "--fail-on", "suspect", status=2)


def test_a_helper_is_split_by_its_callers_however_their_calls_ended(says):
    def through_ask(caller, cut, whole):
        return calls(
            cut, whole, whystop__origin="app.ask", whystop__callers=f"app.retry app.{caller} app.main"
        )

    run = through_ask("summarise", 3, 1) + through_ask("title", 0, 100)
    chain = "from app.retry, from app.summarise, from app.main"
    assert f"{chain}: 3 of 4. Set the limit to" in says(run, "--fail-on", "truncated>5%")
    gate = ("--fail-on", "truncated>5%", "--per-feature")
    assert f"75.0% (3) in app.ask ({chain})" in says(run, *gate, status=1)
    says(run, *gate, "--exempt", "summarise")
    assert chain in says(through_ask("summarise", 5, 45) + through_ask("title", 4, 46))


def test_calls_with_different_limits_get_different_advice(tmp_path):
    report = report_of(tmp_path, *calls(0, 30, limit=16), *calls(10, 10, limit=100))
    assert [(part["part"], bool(part["advice"])) for part in report["groups"][0]["parts"]] == [
        ("limit 100", True),
        ("limit 16", False),
    ]


def test_no_advice_where_the_server_cut_or_the_group_is_healthy(tmp_path):
    for entries in ([ending("server_limit", 503, 4096)] * 9, [ending(tokens=8)] * 20):
        assert (
            report_of(tmp_path, *entries, ending(limit=entries[0]["whystop.token.limit"]))["groups"][0][
                "advice"
            ]
            is None
        )


@pytest.mark.parametrize(("provider", "told"), [("aws.bedrock", True), ("anthropic", False)])
def test_a_limit_that_reserves_far_more_than_is_needed(says, provider, told):
    said = says([ending(tokens=99, limit=32_000, gen_ai__provider__name=provider)] * 300)
    assert ("lower it to 150" in said) is told


def test_calls_without_a_limit_are_counted(says):
    assert "none (95.0%) / 50 (5.0%)" in says(
        [ending(limit=None, workload="w")] * 380 + [ending(limit=50, workload="w")] * 20
    )


def test_every_choice_counts_in_every_table(tmp_path):
    three = {
        "whystop__causes": "max_tokens,max_tokens,max_tokens",
        "gen_ai__request__stop_sequences": ["END"],
    }
    (group,) = report_of(tmp_path, *[ending("max_tokens", 100, **three)] * 4)["groups"]
    counts = group["generations"], group["stops"][0]["sent"], group["limits"][0]["count"]
    assert (*counts, group["output_tokens"]["count"]) == (12, 12, 12, 12)


def test_a_stuck_agents_prompts_count_in_the_ranking_and_in_money(tmp_path):
    seller = {"model": "gpt-4o", "gen_ai__provider__name": "openai"}
    stuck = ending(
        "tool_call", 7, findings=["repeated_tool_call"], gen_ai__usage__input_tokens=10_000, **seller
    )
    first = report_of(tmp_path, *[stuck] * 10, *calls(20, 0, **seller))["problems"][0]
    assert (first["cause"], first["wasted_input_tokens"], first["wasted_input_usd"]) == (
        "tool_call",
        100_000,
        0.25,
    )


def test_no_made_up_trace_id_repeated_table_or_long_path(says):
    site = {"code__file__path": "/srv/venv/lib/python3.12/site-packages/tool/ask.py", "code__line__number": 7}
    said = says([ending("max_tokens", whystop__untraced=True, **site)])
    assert ("at tool/ask.py:7" in said, "trace " in said, "Worst call sites" in said) == (True, False, False)


def test_a_later_choice_with_an_unknown_cause_is_a_listed_problem(tmp_path):
    report = report_of(tmp_path, ending(whystop__causes="end_of_turn,newly_added"))
    assert [(problem["cause"], problem["count"]) for problem in report["problems"]] == [("newly_added", 1)]


def test_advice_is_above_the_limit_that_cut_or_there_is_none(says):
    rare = [ending("max_tokens", 500, 500)] * 3 + [ending(tokens=100 + n % 60, limit=500) for n in range(997)]
    assert "limit to" not in says(rare)
    assert "Token limits" not in says(rare)
    assert "(a guess, since every reply was cut)" in says(calls(9, 0))


def test_two_lines_that_a_span_cannot_tell_apart_get_no_advice(says):
    lines = [calls(5, 5, workload="w", code__file__path="app.py", code__line__number=at) for at in (1, 2)]
    assert "limit to" in says(lines[0])
    assert "limit to" not in says(lines[0] + lines[1])


def test_a_rule_fails_on_too_few_to_tell(says):
    assert "Failed: too few to tell" in says(
        calls(0, 5), "--fail-on", "inconclusive", baseline=calls(0, 5), status=1
    )
    assert "Passed: no regression" in says(calls(0, 500), "--fail-on", "inconclusive", baseline=calls(0, 500))


def test_a_gate_heeds_an_internal_error_in_the_file(says):
    said = says([*calls(0, 5), {"whystop.stage": "read"}], "--fail-on", "truncated", status=2)
    assert ("Passed" in said, "internal error (read)" in said) == (False, True)


@pytest.mark.parametrize("linked_by", ["response", "parent"])
def test_of_a_clients_and_a_gateways_view_the_one_that_saw_more_counts(tmp_path, linked_by):
    def views(number, of_client, of_gateway):
        ids = (f"r{number}", f"r{number}" if linked_by == "response" else f"other{number}")
        client = span(ending(of_client, whystop__origin="app.story", gen_ai__response__id=ids[0]))
        parent = (
            {"traceId": client["traceId"], "parentSpanId": client["spanId"]} if linked_by == "parent" else {}
        )
        relayed = ending(of_gateway, whystop__origin="model m", gen_ai__response__id=ids[1])
        return line(client), line(span(relayed, **parent), service__name="gateway")

    pairs = [("end_of_turn", "stream_cut"), ("end_of_turn", "end_of_turn"), ("cancelled", "stream_cut")]
    report = report_of(
        tmp_path, *(each for number, pair in enumerate(pairs) for each in views(number, *pair))
    )
    (group,) = report["groups"]
    assert (group["service"], group["origin"], report["duplicate_spans"]) == ("shop", "app.story", 3)
    assert sorted(each["cause"] for each in group["causes"]) == ["cancelled", "end_of_turn", "stream_cut"]


def test_a_gateways_calls_count_for_the_service_that_called(says):
    relayed = [
        each for n in range(10) for each in calls(9 * (n == 3), 9 * (n != 3), whystop__relayed_for=f"s{n}")
    ]
    assert "Failed: truncated is 100.0% (9) in s3 · default" in says(
        relayed, "--per-feature", "--fail-on", "truncated>20%", status=1
    )


def test_a_gateways_name_selects_the_calls_that_it_relayed(tmp_path, capsys):
    spans = [span(each) for each in calls(2, 1, whystop__relayed_for="caller")]
    (tmp_path / "run.jsonl").write_text(line(*spans, service__name="gateway"))
    for name in ("gateway", "caller"):
        main(["report", str(tmp_path / "run.jsonl"), "--service", name])
        assert "3 generations" in capsys.readouterr().out


def test_the_markdown_summary_keeps_users_text_as_text(says, tmp_path):
    name = "<b>|*x* @team [a](http://b.test) #1"
    says(
        calls(20, 0, workload=name),
        "--fail-on",
        "regression",
        "--markdown",
        str(tmp_path / "summary.md"),
        baseline=calls(0, 20, workload=name),
        status=1,
    )
    written = (tmp_path / "summary.md").read_text()
    page = MarkdownIt("commonmark").enable("table").render(written)
    assert "<strong>Failed: truncated (max_tokens) rose from 0.0% to 100.0%" in page
    assert html.escape(name) in page.replace("\u2060", "")
    assert [each for each in ("<b>", "<a ", "<em>", "@team", "://") if each in page] == []


def test_joiners_and_ideographic_spaces_show_as_text(says):
    said = says(calls(1, 0, workload="👩\u200d💻 می\u200cخواهم", model="a\u200bb\u3000c") + calls(1, 0))
    assert ("👩\u200d💻 می\u200cخواهم" in said, "a\\u200bb c" in said) == (True, True)


def test_a_rule_after_a_comparison_is_judged_too(says):
    run = calls(50, 150)
    says(run, "--fail-on", "regression", baseline=run)
    says(run, "--fail-on", "regression,truncated", baseline=run, status=1)


def test_exempting_all_of_one_run_leaves_nothing_to_compare(says):
    before, after = calls(0, 50, workload="old"), calls(50, 0, workload="new")
    said = says(after, "--fail-on", "regression", "--exempt", "old", baseline=before, status=2)
    assert "--exempt leaves nothing to compare" in said


def test_only_an_exemption_that_matches_nothing_is_pointed_out(says):
    run = calls(5, 0, workload="preview") + calls(0, 5, workload="chat")
    said = says(run, "--fail-on", "truncated", "--exempt", "preview", "--exempt", "prevue")
    assert ("--exempt prevue matches no feature" in said, "--exempt preview" in said) == (True, False)


def test_one_workload_in_two_services_is_two_features(says):
    run = calls(5, 0, workload="w", whystop__relayed_for="broken") + calls(
        0, 500, workload="w", whystop__relayed_for="sound"
    )
    assert "broken · w" in says(run, "--fail-on", "truncated>5%", "--per-feature", status=1)


def test_a_named_workload_is_one_feature_whoever_calls_it(says):
    run = calls(2, 0, workload="w", whystop__callers="app.rare") + calls(0, 98, workload="w")
    says(run, "--fail-on", "truncated>5%", "--per-feature")


def test_no_rule_passes_where_every_call_failed(says):
    said = says([ending("error")] * 20, "--fail-on", "truncated>5%", status=2)
    assert ("every call failed" in said, "Passed" in said) == (True, False)
    says([ending("error")] * 20, "--fail-on", "suspect", status=1)


def test_what_a_gate_leaves_out_is_said(says):
    run = calls(2, 0, workload="a") + calls(0, 5, workload="b")
    said = says(run, "--fail-on", "suspect", "--exempt", "a", "--service", "shop", "--service", "shpo")
    assert "--exempt leaves out: 2." in said
    assert ("--service shpo matches no call" in said, "--service shop " in said) == (True, False)


def test_a_ladder_of_retries_is_advised_the_limit_that_it_ended_under(tmp_path):
    ladder = [
        *[ending("max_tokens", 20, limit=20)] * 5,
        *[ending("max_tokens", 40, limit=40, whystop__attempt=2)] * 5,
        *[ending("end_of_turn", 400, limit=2000, whystop__attempt=3)] * 5,
    ]
    (problem,) = report_of(tmp_path, *ladder)["problems"]
    assert 400 < problem["suggested"] < 2000
