import json

import pytest
import yaml

from tests.support.initialised import LINKS, RECORD, SETTINGS, by_flags, init, rules
from whystop.cli.main import main


def test_files_of_another_target_are_named(tmp_path, capsys):
    init(tmp_path, "--target=kubernetes", *LINKS)
    init(tmp_path, "--target=compose")
    assert "did not update, collector-config/kubernetes/alertmanagerconfig.yaml" in capsys.readouterr().err


def test_pages_and_tickets_become_series_and_are_recorded(tmp_path):
    (tmp_path / "site.yaml").write_text("pages: [{team: search}]\ntickets:\n- {job: 'no', signal: cancelled}")
    written = init(tmp_path / "out", "--settings", tmp_path / "site.yaml")
    paging = [
        (rule["labels"], rule["expr"]) for rule in rules(written) if rule.get("record") == "whystop:paging"
    ]
    assert paging == [({"team": "search"}, "1"), ({"job": "no", "signal": "cancelled"}, "0")]
    assert init(tmp_path / "out") == written


def test_settings_reach_the_rules_routes_collector_and_dashboards():
    every = rules(by_flags())
    severities = {rule["labels"]["severity"].rpartition("$quiet) }}")[2] for rule in every if "alert" in rule}
    assert severities == {"warning", "critical{{ else }}warning{{ end }}"}
    set_to = {(rule["expr"].strip(), *rule.get("labels", {}).values()) for rule in every}
    assert {("8", "page_ratio"), ("0.1", "page_share", "shop/checkout")} <= set_to
    says = next(rule["annotations"] for rule in every if rule.get("alert") == "WhystopCallsFailing")
    assert says["runbook_url"] == "https://wiki.example/whystop/WhystopCallsFailing.md"
    assert "https://grafana.example/api/datasources/proxy/uid/traces-1/" in says["command"]
    route = yaml.safe_load(by_flags()["collector-config/alertmanager.yaml"])["route"]
    assert route["group_by"] == ["alertname", "job", "environment", "region"]
    assert route["routes"][0]["matchers"] == ['severity = "critical"']
    assert 'set(datapoint.attributes["region"]' in by_flags()["collector-config/collector.yaml"]
    variables = json.loads(by_flags()["dashboards/whystop-fleet.json"])["templating"]["list"]
    assert [one["name"] for one in variables] == [
        "datasource",
        "environment",
        "region",
        "model",
        "server",
        "origin",
    ]
    local = [
        name for name, text in by_flags().items() if "localhost:16686" in text or "localhost:3000" in text
    ]
    assert local == [RECORD]  # Jaeger's address, which Tempo leaves unused


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_gives_the_same_as_flags(tmp_path, encoding):
    (tmp_path / "site.yaml").write_text(SETTINGS, encoding=encoding, newline="\r\n")
    assert init(tmp_path / "out", "--settings", tmp_path / "site.yaml") == by_flags()


def test_a_file_in_the_folders_place_is_named(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert main(["init", str(tmp_path / "taken")]) == 2
    assert "cannot write" in capsys.readouterr().err


def test_the_dashboards_and_the_links_name_the_data_source(tmp_path):
    written = init(tmp_path, "--prometheus-datasource=mimir")
    source, *_ = json.loads(written["dashboards/whystop-service.json"])["templating"]["list"]
    assert source["current"]["value"] == "mimir"
    assert "var-datasource=mimir" in written["collector-config/rules/alerts.yaml"]


def test_a_settings_file_says_which_recorded_settings_it_resets(tmp_path, capsys):
    init(tmp_path / "out", "--shadow")
    (tmp_path / "site.yaml").write_text("page_severity: urgent")
    init(tmp_path / "out", "--settings", tmp_path / "site.yaml")
    assert "leaves out, and so resets: shadow\n" in capsys.readouterr().err
    init(tmp_path / "out", "--settings", tmp_path / "site.yaml")
    assert "resets" not in capsys.readouterr().err


def test_labels_without_the_environment_warn_that_staging_pages(tmp_path, capsys):
    init(tmp_path / "usual")
    assert "staging" not in capsys.readouterr().err
    init(tmp_path / "own", "--labels=region")
    assert "labels lacks environment, so staging and the like will page too" in capsys.readouterr().err


def test_a_pattern_that_would_match_no_alert_is_refused(tmp_path, capsys):
    (tmp_path / "site.yaml").write_text("tickets: [{job: 'batch-*'}]")
    assert main(["init", str(tmp_path / "out"), "--settings", str(tmp_path / "site.yaml")]) == 2
    assert "no pattern such as 'batch-*'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
