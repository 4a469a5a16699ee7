import json

import pytest

from tests.support.programs import run_whystop
from tests.support.replies import message
from tests.support.scripted import chunk, completion, sse
from whystop.cli.main import main

REQUEST = {"model": "local", "messages": [], "max_tokens": 90}


@pytest.fixture
def explain(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(response, *options, status, **request):
        (tmp_path / "request.json").write_text(json.dumps(REQUEST | request))
        data = response if isinstance(response, bytes) else json.dumps(response).encode()
        (tmp_path / "response.txt").write_bytes(data)
        assert main(["explain", "request.json", "response.txt", *options]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if options else out + err

    return run


def test_sound_reply(explain):
    reply = message("Paris.", "stop_sequence", stop_sequence="\nUser:")
    assert explain(reply, stop_sequences=["\nUser:"], status=0).splitlines() == [
        "messages reply, model local",
        "",
        "complete: stop_sequence (reported)",
        "  finish reason: stop_sequence",
        '  stop: "\\nUser:"',
        "  tokens: 3 of 90",
    ]


def test_loop_in_the_reasoning_never_advises_a_higher_limit(explain):
    reply = completion(None, "length", 90)
    reply["choices"][0]["message"]["reasoning"] = "请稍等" * 30
    assert "raise" not in explain(reply, status=1).lower()
    (ending,) = explain(reply, "--json", status=1)["endings"]
    assert [finding["name"] for finding in ending["findings"]] == ["reasoning_exhausted", "repetition_loop"]
    assert (ending["cause"], ending["tokens_remaining"]) == ("max_tokens", 0)


def test_says_where_a_stream_breaks_off(explain):
    text = b"HTTP/1.1 200 OK\r\n\r\n" + b"".join(sse(chunk("It"), chunk(" was"), done=False).steps)[:-20]
    out = explain(text, status=1)
    assert "The stream breaks off in mid-event, at response.txt:5." in out
    assert "failed: stream_cut" in out
    assert explain(text, "--json", status=1)["break_line"] == 5


def test_bad_input_names_its_file(explain):
    assert (
        explain(b"\n<html>", status=2)
        == "whystop: response.txt:2: neither JSON nor a stream of `data:` lines\n"
    )
    assert explain(completion(), stop=5, status=2).startswith('whystop: request.json: "stop" takes')


def test_words_of_the_server_are_never_markup_or_an_escape(tmp_path):
    (tmp_path / "request.json").write_text(json.dumps(REQUEST | {"model": "[blink]\x1b[2J"}))
    reply = json.dumps(completion("Hi", "[/]\x1b[31m"))
    out = run_whystop("explain", tmp_path / "request.json", "-", stdin=reply, status=1).stdout
    assert "model [blink]\\x1b[2J" in out
    assert out.replace("\n", "").isprintable()
