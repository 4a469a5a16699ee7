import pytest

from tests.report.spans import write
from whystop.cli.main import main


@pytest.fixture
def says(tmp_path, capsys):
    def says(entries, *options, baseline=None, status=0):
        against = ["--baseline", str(write(tmp_path / "before.jsonl", *baseline))] if baseline else []
        assert main(["report", str(write(tmp_path / "run.jsonl", *entries)), *against, *options]) == status
        return " ".join("".join(capsys.readouterr()).split())

    return says
