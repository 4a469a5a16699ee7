import whystop
from tests.support.chat import ask, ask_and_be_cut
from tests.support.scripted import completion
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
