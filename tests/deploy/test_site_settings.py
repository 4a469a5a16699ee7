import pytest

from tests.support.initialised import LINKS, SETTINGS, by_flags, contents, init, rules
from whystop.cli.main import main


@pytest.mark.parametrize("target", ["kubernetes", "own"])
def test_links_to_localhost_are_refused_away_from_compose(tmp_path, capsys, target):
    assert main(["init", str(tmp_path), f"--target={target}", LINKS[2]]) == 2
    assert "link to localhost: give --grafana-url, --jaeger-url." in capsys.readouterr().err
    assert contents(tmp_path) == {}


def test_flags_win_over_the_file_and_keep_its_other_thresholds(tmp_path):
    (tmp_path / "site.yaml").write_text(SETTINGS + "shadow: no\n")
    flags = "--shadow", "--threshold=shop/checkout:page_ratio=9"
    every = rules(init(tmp_path / "out", "--settings", tmp_path / "site.yaml", *flags))
    assert any("shadow" in rule["labels"] for rule in every if "alert" in rule)
    own = [rule["labels"]["name"] for rule in every if rule.get("labels", {}).get("job") == "shop/checkout"]
    assert own == ["page_share", "page_ratio"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("grafana: https://g.example", "did you mean grafana_url?"),
        ("grafana_url: g.example", "must be an http:// or https:// address"),
        ("grafana_url: 'https://g.example/{{ . }}'", "must be an http:// or https:// address"),
        ("jaeger_url: https://me:secret@j.example", "no query or password"),
        ("traces: zipkin", "one of jaeger, tempo"),
        ("labels: [k8s.cluster.name]", "letters, digits and underscores"),
        ("labels: job", "cannot have job"),
        ("page_severity: ticket", "must differ"),
        ("shadow: maybe", "must be true or false"),
        ("thresholds: {page_ration: 3}", "did you mean page_ratio?"),
        ("thresholds: {page_share: '0,05'}", "a number such as"),
        ("thresholds: {page_share: 5%}", "a number such as"),
        ("thresholds: {page_share: 15}", "must be from 0.0001 to 1, not 15: did you mean 0.15?"),
        ("service_thresholds: {shop: {chronic_share: 5}}", "did you mean 0.05?"),
        ("thresholds: {least_count: 0}", "must be from 1 to 1000, not 0: its default is 60"),
        ("thresholds: {page_ratio: nan}", "must be from 1 to"),
        ("thresholds: {page_share: {a: 1}}", "a number such as"),
        ("tickets: [{workload: digest}]", "did you mean whystop_workload?"),
        ("tickets: [{signal: timeout}]", "did you mean timed_out?"),
        ("tickets: [{}]", "would choose every page"),
        ("pages: search", "a list such as [{team: search}]"),
        ("service_thresholds: {shop: {fleet_services: 2}}", "cannot have its own"),
        ("shadow: yes\nshadow: no", "shadow is set twice"),
        ("shadow = true", "`name: value`"),
        ("labels: [a", "not valid YAML"),
        pytest.param("#" * 1_000_001, "the limit is 1 MB", id="large"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(tmp_path, capsys, text, said):
    (tmp_path / "site.yaml").write_text(text)
    assert main(["init", str(tmp_path / "out"), "--settings", str(tmp_path / "site.yaml")]) == 2
    assert said in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_threshold_that_has_gone_is_named_and_the_rest_is_read(tmp_path, capsys):
    released = SETTINGS.replace("thresholds:\n  page", "thresholds:\n  rise_z: 8\n  page")
    (tmp_path / "site.yaml").write_text(released.replace("{page_share", "{rpc_events: 9, page_share"))
    assert init(tmp_path / "out", "--settings", tmp_path / "site.yaml") == by_flags()
    first, second = capsys.readouterr().err.splitlines()
    assert "rise_z is gone and was ignored; the nearest is least_count" in first
    assert "rpc_events is gone" in second
