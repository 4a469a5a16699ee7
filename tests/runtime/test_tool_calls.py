import json

from tests.support.chat import ask
from tests.support.scripted import completion
from whystop.runtime import tool_calls


def call_tools(server, *queries):
    for query in queries:
        reply = completion(None, "tool_calls")
        function = {"name": "search", "arguments": json.dumps({"query": query})}
        reply["choices"][0]["message"]["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
        ask(server, reply)


def flagged(captured):
    spans = captured.spans()
    return [at for at, span in enumerate(spans) if "whystop.finding.repeated_tool_call" in span.attributes]


def test_the_fourth_in_a_trace_is_a_finding(captured, server):
    with captured.tracer.start_as_current_span("agent"):
        call_tools(server, *["a secret"] * 5)
    assert flagged(captured) == [3, 4]
    assert "a secret" not in captured.everything()


def test_two_calls_in_turn_are_a_loop_too(captured, server):
    with captured.tracer.start_as_current_span("agent"):
        call_tools(server, *"ababababa")
    assert flagged(captured) == [7, 8]


def test_the_same_check_after_each_new_step_is_none(captured, server):
    with captured.tracer.start_as_current_span("agent"):
        call_tools(server, *"1t2t3t4t5t")
    assert flagged(captured) == []


def test_traces_are_apart_and_few_are_kept(captured, server, monkeypatch):
    monkeypatch.setattr(tool_calls, "_MOST_TRACES", 2)
    monkeypatch.setattr(tool_calls, "_traces", type(tool_calls._traces)())
    call_tools(server, *"aaaa")
    for _ in range(4):
        with captured.tracer.start_as_current_span("agent"):
            call_tools(server, "a")
    assert (flagged(captured), len(tool_calls._traces)) == ([], 2)
