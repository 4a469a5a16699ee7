import io
import json
import shutil

import pytest
from huggingface_hub import hf_hub_download
from tiktoken import registry

from tests.support import gpt2_encoding
from tests.support.models import GPT2
from tests.support.programs import run_whystop
from whystop.cli.main import main
from whystop.model.vocabulary import Finding

REQUEST = {"model": "gpt-4o", "messages": [], "max_tokens": 50, "stop": ["User:", "\\n"]}


@pytest.fixture(autouse=True)
def _no_encodings(tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(registry, "ENCODINGS", {})
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def check(capsys, tmp_path):
    def run(*arguments, status, file=None):
        if file is not None:
            (tmp_path / arguments[0]).write_text(json.dumps(file))
        assert main(["check", *arguments]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in arguments else out + err

    return run


def test_finding_comes_with_its_remedy_and_a_missing_encoding_is_named(check):
    out = check("request.json", file=REQUEST, status=1)
    assert 'stop_escaped\n  The stop "\\\\n" holds a backslash' in out
    assert Finding.STOP_ESCAPED.remedy in out
    assert "the encoding o200k_base is not on disk; `whystop doctor --download` gets it" in out
    assert out.endswith("1 finding.\n")


def test_ignored_finding_does_not_fail(check):
    assert check("request.json", "--ignore", "stop_escaped", file=REQUEST, status=0).endswith(
        "No findings.\n"
    )


def test_flags_replace_the_values_of_the_file(check):
    file = {"model": "claude-sonnet-4-5", "messages": [], "max_tokens": 50, "stop_sequences": ["\\n"]}
    result = check("request.json", "--stop", "\n\n", "--max-tokens", "9", "--json", file=file, status=1)
    assert (result["api"], result["token_limit"], result["stops"][0]["text"]) == ("messages", 9, "\n\n")
    assert [finding["name"] for finding in result["findings"]] == ["stop_invalid"]


@pytest.mark.parametrize("tokenizer", ["gpt2", GPT2])
def test_token_ids_alone_and_after_a_space(check, tmp_path, tokenizer):
    gpt2_encoding.put_on_disk(tmp_path)
    stops = ["--stop", "User:", "--stop", "<|endoftext|>", "--tokenizer", tokenizer]
    assert check(*stops, "--json", status=0)["stops"] == [
        {"text": "User:", "token_ids": [12982, 25], "token_ids_after_space": [11787, 25]},
        {"text": "<|endoftext|>", "token_ids": [50256], "token_ids_after_space": None},
    ]
    assert '"User:"  [12982, 25], but [11787, 25] after a space' in check(*stops, status=0)


def test_generation_config_uses_the_tokenizer_beside_it(check, tmp_path):
    shutil.copy(hf_hub_download(GPT2, "tokenizer.json"), tmp_path / "tokenizer.json")
    file = {"max_length": 50, "stop_strings": ["\n\n", "\ud800"]}
    result = check("generation_config.json", "--json", file=file, status=1)
    assert result["stops"][0]["token_ids"] == [628]
    assert [finding["name"] for finding in result["findings"]] == ["limit_implicit", "eos_missing"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.json"], "absent.json: No such file"),
        (["."], ".: Is a directory"),
        (["--stop", "a", "--tokenizer", "cl100k_base"], "cl100k_base is not on disk"),
        (["--stop", "a", "--tokenizer", "."], "cannot load the tokenizer tokenizer.json"),
    ],
)
def test_what_cannot_be_read(check, arguments, message):
    assert message in check(*arguments, status=2)


def test_standard_input(check, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b'{"stop":\n ["a",]}')))
    assert check(status=2).startswith("whystop: standard input:2:")


def test_text_of_users_is_never_markup_or_an_escape():
    request = {"model": "[red]\x1b]0;x\x07", "stop": ["[bold]:smile:\x1b[2J\x9b\u202e"]}
    out = run_whystop("check", stdin=json.dumps(request), status=1).stdout
    assert '"[bold]:smile:\\u001b[2J\\u009b\\u202e"' in out
    assert "[red]" in out
    assert out.replace("\n", "").isprintable()
