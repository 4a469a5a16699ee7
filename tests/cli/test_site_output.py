import yaml

from tests.support.initialised import RECORD, by_flags, contents, init, rules
from whystop import __version__
from whystop.cli.main import main
from whystop.deploy.site import Site


def test_the_record_has_the_version_and_gives_the_same_files_again(tmp_path):
    record = yaml.safe_load(by_flags()[RECORD])
    assert record.pop("written")["version"] == __version__
    assert record.keys() == vars(Site()).keys()
    (tmp_path / RECORD).write_text(by_flags()[RECORD])
    assert init(tmp_path) == by_flags()


def test_a_second_run_replaces_its_own_files_and_keeps_the_users_edits(tmp_path, capsys):
    first = init(tmp_path)
    assert init(tmp_path) == first
    routes = "collector-config/alertmanager.yaml"
    (tmp_path / routes).write_text("mine")
    (tmp_path / "collector-config" / "secrets" / "webhook_url").write_text("secret")
    (tmp_path / "dashboards" / "whystop-fleet.json").unlink()
    second = init(tmp_path, "--threshold=page_ratio=9")
    assert (second[routes], second["dashboards/whystop-fleet.json"]) == (
        "mine",
        first["dashboards/whystop-fleet.json"],
    )
    assert "9" in [rule["expr"] for rule in rules(second)]

    assert main(["init", str(tmp_path), "--page-severity=critical"]) == 2
    assert "alertmanager.yaml. --force replaces" in capsys.readouterr().err
    assert contents(tmp_path) == second
    assert init(tmp_path, "--force") == second | {routes: first[routes]}


def test_with_no_record_it_overwrites_nothing_unasked(tmp_path, capsys):
    init(tmp_path)
    (tmp_path / RECORD).unlink()
    assert main(["init", str(tmp_path), "--shadow"]) == 2
    assert "alerts.yaml. --force replaces" in capsys.readouterr().err
