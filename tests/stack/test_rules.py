"""The rules tell each story rightly. The shipped files also run in `promtool`, of Prometheus 3 and 2.42."""

import json
import re
import subprocess
from urllib.parse import quote_plus

import pytest
import yaml

from stack.paths import RULES, RUNBOOKS, tool
from tests.stack.replay import groups_of, replay, rule_steps, series_steps
from tests.stack.stories import AFTER, CASES, PAST, SPIKE
from tests.support.programs import run
from whystop.deploy import rules
from whystop.deploy.site import Site

PROMTOOLS = ["promtool", "promtool-2.42"]
ALERTS = [rule for group in groups_of() for rule in group["rules"] if "alert" in rule]
FILES = sorted(map(str, RULES.glob("*.yaml")))
COUNTED = "sum by (job) (sum_over_time(whystop:generations:1m[1d]))"


def told(cases, site=None):
    """The firings, in minutes after the past, and each service's count of generations."""
    series = {labels: values for case in cases for labels, values in case.series.items()}
    steps = [*series_steps(series, 0), *rule_steps(groups_of(site), 0), {"query": COUNTED}]
    found = replay(steps, 60 * (PAST + AFTER))
    firings = [
        (one["labels"], one["start"] // 60 - PAST, one["end"] // 60 - PAST) for one in found if "start" in one
    ]
    return firings, {one["labels"]["job"]: one["value"] for one in found if "query" in one}


def cases_of(*jobs):
    return [case for case in CASES if case.about.get("job") in jobs]


def named(labels):
    return f"{labels['alertname']} {labels['severity']}"


@pytest.fixture(scope="module")
def stories():
    return told(CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda case: " ".join(case.about.values()).strip())
def test_each_story_raises_its_alerts_and_no_others(stories, case):
    own = [
        (named(labels), start, end)
        for labels, start, end in stories[0]
        if all(labels.get(name, "") == value for name, value in case.about.items())
    ]
    assert {alert for alert, *_ in own} == set(case.fires)
    for alert, start, end in own:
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
    }
    assert {job: stories[1][job] / 100 for job in expected} == expected


def test_a_service_can_have_thresholds_of_its_own():
    site = Site(
        thresholds={"rise_points": 0.5},
        service_thresholds={"mended": {"rise_points": 0.03}, "small-rise": {"rise_points": 0.001}},
    )
    firings, _ = told(cases_of("mended", "small-rise", "from-zero"), site)
    assert {labels["job"] for labels, *_ in firings if named(labels) == SPIKE} == {"mended", "small-rise"}


@pytest.mark.parametrize(
    ("site", "message"),
    [
        (Site(thresholds={"rise": 1}), "no threshold 'rise'; there are rise_odds"),
        (Site(service_thresholds={"chat": {"rise": 1}}), "no threshold 'rise'"),
        (Site(service_thresholds={"chat": {"fleet_services": 2}}), "'chat' cannot have its own"),
    ],
)
def test_a_threshold_that_cannot_be_set_is_refused(site, message):
    with pytest.raises(ValueError, match=message):
        rules.files(site)


def test_in_shadow_mode_every_page_is_a_ticket_that_says_what_it_would_be():
    groups = groups_of(Site(shadow=True, page_severity="critical", ticket_severity="warning"))
    shadowed = [rule["labels"] for group in groups for rule in group["rules"] if "alert" in rule]
    assert shadowed == [
        {"severity": "warning", **({"shadow": "page"} if rule["labels"]["severity"] == "page" else {})}
        for rule in ALERTS
    ]


def test_no_group_is_too_long_for_mimir_however_many_services_have_thresholds():
    site = Site(service_thresholds={f"service-{number}": {"rise_z": 9} for number in range(45)})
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
    start, end = 60 * (PAST - 31), 60 * (PAST + 70)
    return {
        "exp_labels": {**labels, "severity": "page", "signal": "truncated"},
        "exp_annotations": {
            "summary": "swapped: replies are being truncated",
            "description": "Service swapped, model next, workload default: 125 of 500 generations (25%) were "
            "truncated in the last 5 minutes, usually 2%. Since about Jan 1 04:59 UTC. Mostly by max_tokens.",
            "settings": "Changed: limit 64 (was 512); model next (was swapped-model).",
            "dashboard_url": f"http://localhost:3000/d/whystop-service?from={start}000&to={end}000"
            "&var-job=swapped&var-model=next&var-workload=default",
            "traces_url": f"http://localhost:16686/search?service=swapped&tags={quote_plus(tags)}"
            f"&lookback=custom&start={start}000000&end={end}000000",
            "runbook_url": "http://localhost:9090/user/WhystopTruncationSpike.md",
        },
    }


@pytest.mark.timeout(600)
@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_the_shipped_files_page_under_the_real_rule_manager(promtool, tmp_path):
    """Which, unlike the replay, takes one minute at a time. Its ranges hold one sample more in 2.42."""
    cases = cases_of("swapped", "stop-dropped", "collapsed", "tripled", "user-retries")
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


def test_every_alert_fires_in_some_story():
    shipped = {f"{rule['alert']} {rule['labels']['severity']}" for rule in ALERTS}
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
        if rule.get("record") != "whystop:threshold"
    )
    assert set(re.findall(r'whystop:(?:tunable|threshold)\{name="(\w+)"', exprs)) == set(rules.TUNABLES)
    page = (RUNBOOKS.parent / "alerts.md").read_text()
    listed = re.findall(r"^\| `([a-z_]+)` \| ([\d.]+) \|", page, re.MULTILINE)
    assert {name: float(value) for name, value in listed} == {
        n: one.default for n, one in rules.TUNABLES.items()
    }
