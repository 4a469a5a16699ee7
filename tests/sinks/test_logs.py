import re

import whystop
from tests.support.chat import ask, ask_and_be_cut
from tests.support.scripted import completion, whole
from whystop.sinks import logs


def test_a_suspect_ending_is_logged_with_its_span(captured, server):
    ask(server)
    ask_and_be_cut(server)
    (record,), span = captured.logs(), captured.spans()[1]
    assert (record.trace_id, record.span_id) == (span.context.trace_id, span.context.span_id)
    assert record.body == span.attributes["whystop.summary"]
    assert (record.severity_text, record.attributes["whystop.cause"]) == ("WARN", "max_tokens")


def test_a_flood_of_one_cause_is_limited_and_hides_no_other(captured, server, monkeypatch):
    for _ in range(13):
        ask_and_be_cut(server)
    ask(server, completion(reason="content_filter"))
    assert [r.attributes["whystop.cause"] for r in captured.logs()] == ["max_tokens"] * 10 + [
        "content_filter"
    ]
    monkeypatch.setattr(logs, "_WINDOW_SECONDS", 0)
    ask_and_be_cut(server)
    assert captured.logs()[-1].attributes["whystop.log.suppressed"] == 3


def test_with_nothing_configured_it_is_one_line_on_the_whystop_logger(server, caplog):
    whystop.instrument()
    ask_and_be_cut(server, model="two\nlines\x1b[2J")
    ask_and_be_cut(server)
    (record,) = [record for record in caplog.records if record.name == "whystop"]
    assert record.getMessage().startswith("whystop: truncated (max_tokens): ")
    assert record.getMessage().isprintable()


def cell(number, server):
    """A notebook's cell, as IPython compiles it."""
    code = compile("client.chat.completions.create(model='m', messages=[])", f"/cells/{number}.py", "exec")
    exec(code, {"__name__": "__main__", "client": server.client})


def test_a_new_line_or_cause_is_warned_of_at_once(server, caplog):
    whystop.instrument()
    ask(server)
    server.default = whole(completion("It was a", "length", 3))
    for number in (1, 2, 1, 2):
        cell(number, server)
    server.will_send(whole(completion(reason="content_filter")))
    cell(1, server)
    seen = [re.match(r'whystop: (\w+) .* at="(.*?)"', message).groups() for message in caplog.messages]
    assert seen == [
        ("truncated", "/cells/1.py:1"),
        ("truncated", "/cells/2.py:1"),
        ("filtered", "/cells/1.py:1"),
    ]


def test_ever_new_lines_are_limited_too(server, caplog, monkeypatch):
    monkeypatch.setattr(logs, "_PROBLEMS_PER_WINDOW", 3)
    whystop.instrument()
    ask(server)
    server.default = whole(completion("It was a", "length", 3))
    for number in range(8):
        cell(number, server)
    ask(server, completion(reason="content_filter"))
    assert [message.split()[1] for message in caplog.messages] == ["truncated"] * 4 + ["filtered"]
