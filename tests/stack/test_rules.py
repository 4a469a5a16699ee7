"""The rules tell each story rightly. The shipped files also run in `promtool`, of Prometheus 3 and 2.42."""

import json
import re
import subprocess
from collections import defaultdict
from urllib.parse import quote_plus

import pytest
import yaml

from stack.paths import RULES, RUNBOOKS, tool
from tests.stack.inhibition import heard_minutes, stretches
from tests.stack.replay import groups_of, replay, rule_steps, series_steps
from tests.stack.stories import (
    AFTER,
    CASES,
    FAILING,
    HARM,
    LASTING,
    PAST,
    SPIKE,
    Case,
    down,
    nothing,
    spike,
    usual,
)
from tests.stack.traffic import Phase, key, story
from tests.support.programs import run
from whystop.deploy.rules.tunables import TUNABLES
from whystop.deploy.site import Site

PROMTOOLS = ["promtool", "promtool-2.42"]
ALERTS = [rule for group in groups_of() for rule in group["rules"] if "alert" in rule]
FILES = sorted(map(str, RULES.glob("*.yaml")))
COUNTED = "sum by (job) (sum_over_time(whystop:generations:1m[1d]))"


def told(cases, site=None):
    """The firings but for inhibited followers, in minutes after the past, and the counts of generations."""
    series = {labels: values for case in cases for labels, values in case.series.items()}
    steps = [*series_steps(series, 0), *rule_steps(groups_of(site), 0), {"query": COUNTED}]
    found = replay(steps, 60 * (PAST + AFTER))
    fired = [one for one in found if "start" in one]
    firings = [
        (one["labels"], start - PAST, end - PAST)
        for one in fired
        for start, end in stretches(heard_minutes(one, fired if "whystop_follows" in one["labels"] else ()))
    ]
    return firings, {one["labels"]["job"]: one["value"] for one in found if "query" in one}


def cases_of(*jobs):
    return [case for case in CASES if case.about.get("job") in jobs]


def severity(rule):
    """In production."""
    return "page" if "page" in rule["labels"]["severity"] else "ticket"


def named(labels):
    return f"{labels['alertname']} {labels['severity']}"


@pytest.fixture(scope="module")
def stories():
    return told(CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case.about.values()).strip())
def test_each_story_raises_its_alerts_and_no_others(stories, case):
    minutes = defaultdict(set)
    for labels, start, end in stories[0]:
        if all(labels.get(name, "") == value for name, value in case.about.items()) and end >= case.since:
            minutes[named(labels)] |= set(range(start, end + 1))
    own = [(alert, *stretch) for alert, its in minutes.items() for stretch in stretches(its)]
    assert {alert for alert, *_ in own} == set(case.fires)
    for alert, start, end in own:  # each must fire once, or the second firing would begin too late
        first, last = case.fires[alert]
        assert start <= first, alert
        assert start >= 0 or first == 0, alert
        assert last <= end < (case.over_by or AFTER + 1), alert


def test_no_generation_is_lost_or_invented(stories):
    """100 a minute, but for a gap too long to bridge."""
    minutes = PAST + AFTER + 1
    expected = {
        "workers": minutes,
        "scrape-gap": minutes,
        "restarted": minutes - 3,
        "restarted-in-place": minutes,
        "long-gap": minutes - 19,
        "counted-twice": minutes,
        "caller-0": minutes,
        "shop/seen-twice": minutes,
        "traced": minutes,
        "sidecar": minutes,
    }
    assert {job: stories[1][job] / 100 for job in expected} == expected
    assert not {"gateway", "seen-twice", "shop/traced"} & stories[1].keys()


def paged(firings):
    return {labels["job"] for labels, *_ in firings if named(labels) == SPIKE}


def test_a_service_can_have_thresholds_of_its_own():
    own = {"mended": {"page_share": 0.15}, "tiny-rise": {"page_share": 0.005}}
    site = Site(thresholds={"page_share": 0.5}, service_thresholds=own)
    assert paged(told(cases_of("mended", "tiny-rise", "from-zero"), site)[0]) == {"mended", "tiny-rise"}


@pytest.mark.parametrize("job", ["", "mended"])
def test_a_second_tunable_with_one_more_label_is_harmless(job):
    copies = {
        key("whystop:tunable", name=name, environment=place, **({"job": job} if job else {})): [one.default]
        * (PAST + AFTER)
        for name, one in TUNABLES.items()
        for place in ("a", "b")
    }
    assert paged(told([*cases_of("mended"), Case({}, copies)])[0]) == {"mended"}


def test_a_site_can_have_pages_from_staging():
    firings, _ = told(cases_of("twin"), Site(ticket_environments=("live",)))
    places = {labels["environment"] for labels, *_ in firings if named(labels) == SPIKE}
    assert places == {"devon", "Staging-EU"}


@pytest.mark.parametrize("lost", ["tunables.yaml", "counting.yaml", "detection.yaml"])
def test_rules_that_yield_nothing_for_a_service_that_generates_page(lost):
    [case] = cases_of("tripled")
    steps = [*series_steps(case.series, 0), *rule_steps(groups_of(without=[lost]), 0)]
    assert "WhystopRulesFailing" in {one["labels"]["alertname"] for one in replay(steps, 3600)}


def test_an_incident_stands_for_days_and_is_then_learned_and_left_to_a_ticket():
    failing = Phase(6 * 24 * 60, causes={"max_tokens": 0.25, "error": 0.4})
    series = story("long", usual(24 * 60), spike(6 * 24 * 60), bounds=[]) | story(
        "failing", usual(24 * 60), failing, bounds=[]
    )
    end = 7 * 86400 - 60
    firings = replay([*series_steps(series, 0), *rule_steps(groups_of(), 0)], end)
    ends = {(one["labels"]["job"], named(one["labels"])): one["end"] for one in firings}
    assert 3 * 86400 < ends["long", SPIKE] < 6 * 86400
    assert 3 * 86400 < ends["failing", FAILING] < end - 3600
    assert ends["failing", LASTING] > end - 300
    assert ("failing", HARM) not in ends


def test_a_service_that_scales_to_zero_each_night_gets_one_ticket_and_another_for_an_unusual_stop():
    days = [usual(12 * 60), nothing(12 * 60)] * 3
    series = story("nightly", *days, usual(3 * 60), nothing(3 * 60), bounds=[])
    firings = replay([*series_steps(series, 0), *rule_steps(groups_of(), 0)], 78 * 3600 - 60)
    assert sorted((one["start"] // 3600, one["labels"]["alertname"]) for one in firings) == [
        (12, "WhystopTelemetryStopped"),
        (75, "WhystopTelemetryStopped"),
    ]


def test_a_team_leaves_shadow_mode_by_itself_and_makes_a_kind_or_a_workload_a_ticket():
    both = Phase(20, causes={"error": 0.3}, cancelled={"deadline": 0.6})
    features = {
        ("search", "a", "default"): down(20),
        ("search", "b", "digest"): down(20),
        ("search", "c", "default"): Phase(20, cancelled={"deadline": 0.6}),
        ("search", "d", "default"): both,
        ("ads", "e", "default"): down(20),
    }
    cases = [
        Case(
            {},
            story(
                job,
                usual(PAST),
                *[both(5, causes={})] * (job == "d"),
                fault,
                workload=workload,
                place={"team": team},
                bounds=[],
            ),
        )
        for (team, job, workload), fault in features.items()
    ]
    tickets = {"job": "b", "whystop_workload": "digest"}, {"team": "search", "signal": "timed_out"}
    firings, _ = told(cases, Site(shadow=True, pages=({"team": "search"},), tickets=tickets))
    sent = {
        (one["job"], one["signal"], one["severity"], one.get("shadow"))
        for one, start, _ in firings
        if start < 15
    }
    assert sent == {
        ("a", "failed", "page", None),
        ("b", "failed", "ticket", "page"),
        ("c", "timed_out", "ticket", "page"),
        ("d", "timed_out", "ticket", "page"),
        ("d", "failed", "page", None),  # the ticket that it follows must not hide it
        ("e", "failed", "ticket", "page"),
    }


def test_a_shared_page_has_an_alert_for_each_team_whose_page_it_hides():
    teams = {"a": "search", "b": "search", "c": "ads"}
    cases = [
        Case({}, story(job, usual(PAST), down(20), server="one.test", place={"team": team}, bounds=[]))
        for job, team in teams.items()
    ]
    pages = [(one["alertname"], one["team"]) for one, start, _ in told(cases)[0] if start < 20]
    assert sorted(pages) == [("WhystopProviderFailing", "ads"), ("WhystopProviderFailing", "search")]


def test_the_rules_stay_small():
    recording = [
        rule for group in groups_of(without=["tunables.yaml"]) for rule in group["rules"] if "record" in rule
    ]
    assert len(recording) <= 49
    assert sum(path.stat().st_size for path in RULES.glob("*.yaml")) <= 70_000


def test_a_service_of_ten_routes_has_few_recorded_series():
    phase = Phase(
        PAST,
        causes={"max_tokens": 0.02, "stop_sequence": 0.3, "stream_cut": 0.01},
        cancelled={"deadline": 0.02},
        findings={"stop_missed": 0.01},
        lengths={40: 0.5, 200: 0.5},
    )
    series = {}
    for number in range(10):
        series |= story("shop", phase, origin=f"GET /{number}")
    names = {
        rule["record"]
        for group in groups_of(without=["tunables.yaml"])
        for rule in group["rules"]
        if "record" in rule
    }
    queries = [{"query": f"last_over_time({name}[20m])"} for name in names]
    found = replay([*series_steps(series, 0), *rule_steps(groups_of(), 0), *queries], 60 * (PAST - 1))
    assert 100 < sum("query" in one for one in found) <= 400


def test_in_shadow_mode_every_page_is_a_ticket_that_says_what_it_would_be():
    site = Site(shadow=True, page_severity="critical", ticket_severity="warning")
    firings, _ = told(cases_of("shop/three-hours", "new-model"), site)
    assert {(labels["alertname"], labels["severity"], labels.get("shadow")) for labels, *_ in firings} == {
        ("WhystopTruncationSpike", "warning", "page"),
        ("WhystopOutputCollapse", "warning", "page"),
        ("WhystopTruncationChronic", "warning", None),
    }


def test_no_group_is_too_long_for_mimir_however_many_services_have_thresholds():
    site = Site(service_thresholds={f"service-{number}": {"page_ratio": 9} for number in range(45)})
    groups = groups_of(site)
    assert max(len(group["rules"]) for group in groups) <= 20
    assert len({group["name"] for group in groups}) == len(groups)


@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_rules_are_valid(promtool):
    assert "SUCCESS" in run(tool(promtool), "check", "rules", "--lint-fatal", *FILES).stdout


def input_series(labels, values):
    before = [None, *values]
    spelled = [
        str(value) if value is not None else "_" if earlier is None else "stale"
        for value, earlier in zip(values, before, strict=False)
    ]
    pairs = ",".join(f"{name}={json.dumps(value)}" for name, value in labels)
    return {"series": f"{{{pairs}}}", "values": " ".join(spelled)}


def page_in_full():
    tags = '{"whystop.outcome":"truncated","gen_ai.request.model":"next","whystop.workload":"default"}'
    labels = {"job": "swapped", "gen_ai_request_model": "next", "whystop_workload": "default"}
    # The new limit halves the least count, so the incident opens in its third minute.
    start, end = 60 * (PAST + 2 - 60) + 2, 60 * (PAST + 70)
    return {
        "exp_labels": {**labels, "severity": "page", "signal": "truncated"},
        "exp_annotations": {
            "summary": "swapped: replies are being truncated (max_tokens): 25% on next",
            "description": "Model next, workload default: 25% of calls in the last 8m, usually 2%.",
            "settings": "Changed: limit 64 at 05:00Z (was 512); model next at 05:00Z (was swapped-model)",
            "command": "whystop report --jaeger http://localhost:16686 --service='swapped' "
            "--since 1970-01-01T04:02Z",
            "dashboard_url": f"http://localhost:3000/d/whystop-service?var-datasource=prometheus&from={start}000"
            "&to=now&var-model=next&var-job=swapped&var-workload=default",
            "traces_url": f"http://localhost:16686/search?service=swapped&tags={quote_plus(tags)}"
            f"&lookback=custom&start={start}000000&end={end}000000",
            "runbook_url": "http://localhost:9090/user/WhystopTruncationSpike.md",
        },
    }


@pytest.mark.timeout(600)
@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_the_shipped_files_page_under_the_real_rule_manager(promtool, tmp_path):
    """Which, unlike the replay, takes one minute at a time. Its ranges hold one sample more in 2.42."""
    cases = cases_of("swapped", "stop-dropped", "new-model", "tripled", "retries-10-30-10")
    firing = 'group by (job, alertname, severity) (last_over_time(ALERTS{alertstate="firing"}[1d]))'
    expected = [
        {
            "labels": '{{job="{}", alertname="{}", severity="{}"}}'.format(case.about["job"], *alert.split()),
            "value": 1,
        }
        for case in cases
        for alert, (first, _) in case.fires.items()
        if first <= 20
    ]
    test = {
        "interval": "1m",
        "input_series": [input_series(*one) for case in cases for one in case.series.items()],
        "promql_expr_test": [{"expr": firing, "eval_time": f"{PAST + 20}m", "exp_samples": expected}],
    }
    if promtool == "promtool":
        page = {"alertname": "WhystopTruncationSpike", "exp_alerts": [page_in_full()]}
        test["alert_rule_test"] = [{"eval_time": f"{PAST + 10}m", **page}]
    order = [group["name"] for group in groups_of()]
    path = tmp_path / "test.yaml"
    path.write_text(yaml.safe_dump({"rule_files": FILES, "group_eval_order": order, "tests": [test]}))
    done = subprocess.run([tool(promtool), "test", "rules", path], capture_output=True, text=True)
    if done.returncode:
        pytest.fail(done.stdout + done.stderr, pytrace=False)


@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_the_shipped_examples_hold(promtool):
    assert "SUCCESS" in run(tool(promtool), "test", "rules", RULES.parent / "rule-tests.yaml").stdout


def test_every_alert_fires_in_some_story():
    shipped = {f"{rule['alert']} {severity(rule)}" for rule in ALERTS} | {"WhystopTruncationSpike ticket"}
    assert shipped == {alert for case in CASES for alert in case.fires}


def test_every_alert_links_to_its_runbook():
    assert {path.stem for path in RUNBOOKS.iterdir()} == {rule["alert"] for rule in ALERTS}
    for rule in ALERTS:
        assert rule["annotations"]["runbook_url"].endswith(f"/{rule['alert']}.md")
        headings = re.findall(r"^## (.*)", (RUNBOOKS / f"{rule['alert']}.md").read_text(), re.MULTILINE)
        assert headings == ["Meaning", "Impact", "Diagnosis", "Mitigation"]


def test_tunables_are_those_that_the_rules_read_and_the_docs_list():
    exprs = " ".join(
        rule["expr"]
        for group in groups_of()
        for rule in group["rules"]
        if rule.get("record") != "whystop:tuned"
    )
    assert set(re.findall(r'whystop:(?:tunable|tuned)\{name="(\w+)"', exprs)) == set(TUNABLES)
    page = (RUNBOOKS.parent / "alerts.md").read_text()
    listed = re.findall(r"^\| `([a-z_]+)` \| ([\d.]+) \|", page, re.MULTILINE)
    assert {name: float(value) for name, value in listed} == {n: one.default for n, one in TUNABLES.items()}
