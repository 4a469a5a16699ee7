"""The shipped rules under `promtool test rules`, on Prometheus 3 and on 2.42."""

import json
import re
import subprocess
from urllib.parse import quote_plus

import pytest
import yaml

from stack.paths import RULES, RUNBOOKS, tool
from tests.stack.replay import shipped_rules
from tests.stack.stories import AFTER, CASES, PAST
from tests.support.programs import run

PROMTOOLS = ["promtool", "promtool-2.42"]
ALERTS = [rule for rule in shipped_rules() if "alert" in rule]
FILES = sorted(map(str, RULES.glob("*.yaml")))


def input_series(labels, values):
    before = [None, *values]
    spelled = [
        str(value) if value is not None else "_" if earlier is None else "stale"
        for value, earlier in zip(values, before, strict=False)
    ]
    pairs = ",".join(f"{name}={json.dumps(value)}" for name, value in labels)
    return {"series": f"{{{pairs}}}", "values": " ".join(spelled)}


def expect(expr, minute, samples):
    found = [{"labels": labels, "value": value} for labels, value in samples.items()]
    return {"expr": expr, "eval_time": f"{PAST + minute}m", "exp_samples": found}


def labels_of(alert):
    name, severity = alert.split()
    return f'alertname="{name}", severity="{severity}"'


def expectations(case):
    firing = f'alertstate="firing", {case.selector}'
    ever = f"group by (alertname, severity) (count_over_time(ALERTS{{{firing}}}[1d]))"
    yield expect(ever, AFTER, {f"{{{labels_of(alert)}}}": 1 for alert in case.fires})
    for alert, (first, last) in case.fires.items():
        one = f"ALERTS{{{firing}, {labels_of(alert)}}}"
        minutes = last - first + 1
        # The half minute keeps the range's ends clear of samples, where Prometheus 2 and 3 differ.
        yield expect(f"min(count_over_time({one}[{minutes - 1}m30s]))", last, {"{}": minutes})
        if first > 0:
            yield expect(f"count_over_time({one}[1d])", 0, {})
    if case.over_by is not None:
        yield expect(f"count_over_time(ALERTS{{{firing}}}[{AFTER - case.over_by}m])", AFTER, {})


def exact_counts():
    """Nothing is lost or invented: 100 a minute, but for the 18 minutes of a gap too long to bridge."""
    counted = 'sum(sum_over_time(whystop:generations:1m{{job="{}"}}[1d]))'
    minutes = PAST + AFTER
    for job, total in {
        "workers": 60,
        "scrape-gap": minutes,
        "restarted": minutes - 3,
        "restarted-in-place": minutes,
        "long-gap": minutes - 19,
        "counted-twice": minutes,
    }.items():
        yield expect(counted.format(job), AFTER, {"{}": 100 * total})


def page_in_full():
    tags = '{"whystop.outcome":"truncated","gen_ai.request.model":"next","whystop.workload":"default"}'
    labels = {"job": "swapped", "gen_ai_request_model": "next", "whystop_workload": "default"}
    return {
        "exp_labels": {**labels, "severity": "page", "signal": "truncated"},
        "exp_annotations": {
            "summary": "swapped: replies are being truncated",
            "description": "Service swapped, model next, workload default: 25% now, usually 2%. "
            "Mostly by max_tokens.",
            "settings": "Now: limit 64, stops [] on next. Before: limit 512, stops [] on swapped-model.",
            "dashboard_url": "http://localhost:3000/d/whystop-service"
            "?var-job=swapped&var-model=next&var-workload=default",
            "traces_url": f"http://localhost:16686/search?service=swapped&tags={quote_plus(tags)}&lookback=2h",
            "runbook_url": "http://localhost:9090/user/WhystopTruncationSpike.md",
        },
    }


def promtool_test(promtool, directory, **test):
    path = directory / "test.yaml"
    order = ["whystop.tunables", "whystop.detection", "whystop.baseline", "whystop.alerts"]
    suite = {"rule_files": FILES, "group_eval_order": order, "tests": [{"interval": "1m", **test}]}
    path.write_text(yaml.safe_dump(suite))
    done = subprocess.run([tool(promtool), "test", "rules", path], capture_output=True, text=True)
    if done.returncode:
        pytest.fail(done.stdout + done.stderr, pytrace=False)


def inputs(cases):
    return [input_series(*one) for case in cases for one in case.series.items()]


@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_rules_are_valid(promtool):
    assert "SUCCESS" in run(tool(promtool), "check", "rules", "--lint-fatal", *FILES).stdout


@pytest.mark.timeout(1800)  # a minute or two of CPU, which a busy machine stretches
@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_each_story_raises_its_alerts_and_no_others(promtool, tmp_path):
    expected = [one for case in CASES for one in expectations(case)] + list(exact_counts())
    promtool_test(promtool, tmp_path, input_series=inputs(CASES), promql_expr_test=expected)


@pytest.mark.parametrize("promtool", PROMTOOLS)
def test_a_page_says_what_changed(promtool, tmp_path):
    page = {
        "eval_time": f"{PAST + 10}m",
        "alertname": "WhystopTruncationSpike",
        "exp_alerts": [page_in_full()],
    }
    swapped = [case for case in CASES if case.selector == 'job="swapped"']
    promtool_test(promtool, tmp_path, input_series=inputs(swapped), alert_rule_test=[page])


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
    rules = shipped_rules()
    defined = {
        rule["labels"]["name"]: rule["expr"] for rule in rules if rule.get("record") == "whystop:tunable"
    }
    read = {name for rule in rules for name in re.findall(r'whystop:tunable\{name="(\w+)"', rule["expr"])}
    assert read == set(defined)
    page = (RUNBOOKS.parent / "alerts.md").read_text()
    assert dict(re.findall(r"^\| `([a-z_]+)` \| ([\d.]+) \|", page, re.MULTILINE)) == defined
