"""Calls that are missing, nameless, left as text or made over and over."""

import pytest

from tests.formats.test_dialects import as_stream, says
from tests.support.apis import Api
from tests.support.explained import calling, verdict
from tests.support.replies import body, events, message, response
from tests.support.texts import prose
from tests.support.verdicts import ending

TOOLS = {"tools": [{"type": "function", "name": "look_up"}]}
MISSING = ("tool_call_missing",)
JSON_CALL = '{"name": "look_up", "arguments": {"town": "Bergen"}}'


def replies_calling(*calls):
    """In each API that has tools; a call is a name and the text of its arguments."""
    functions = [{"name": name, "arguments": arguments} for name, arguments in calls]
    listed = [{"index": at, "id": f"c{at}", "function": each} for at, each in enumerate(functions)]
    chat = says("tool_calls", text=None, said={"tool_calls": listed})
    items = [{"type": "function_call", **each} for each in functions]
    done = [
        {"type": "response.output_item.done", "output_index": at, "item": it} for at, it in enumerate(items)
    ]
    blocks = []
    for at, (name, arguments) in enumerate(calls):
        block = {"type": "tool_use", "name": name, "input": {}}
        blocks.append({"type": "content_block_start", "index": at, "content_block": block})
        blocks.append({"type": "content_block_delta", "index": at, "delta": {"partial_json": arguments}})
    return [
        ("chat", chat),
        ("chat", as_stream(chat)),
        ("responses", response(output=items)),
        ("responses", [*done, {"type": "response.completed", "response": response(output=items)}]),
        ("responses", [*done, {"type": "response.completed", "response": response(output=[])}]),
        ("messages", [*blocks, *events(Api.MESSAGES, reason="tool_use")[-2:]]),
    ]


def findings_of(*calls):
    (only,) = {ending(api, reply, **TOOLS).findings for api, reply in replies_calling(*calls)}
    return only


def test_a_call_needs_a_name():
    assert findings_of(("look_up", "{}")) == ()
    assert findings_of(("", "{}")) == findings_of(("look_up", "{}"), (None, '{"a": 1}')) == MISSING


def test_a_few_calls_over_and_over_in_one_reply():
    assert findings_of(*[("now", "{}")] * 25) == ("repetition_loop",)
    assert findings_of(*[("now", "{}"), ("here", "")] * 15) == ("repetition_loop",)
    assert findings_of(*[(f"tool{n}", "{}") for n in range(70)]) == ()
    assert findings_of(*[("page", f'{{"n": {n}}}') for n in range(70)]) == ()


@pytest.mark.parametrize("form", [body, events])
@pytest.mark.parametrize(("api", "label"), [(Api.CHAT, "tool_calls"), (Api.MESSAGES, "tool_use")])
def test_a_label_with_no_call(api, label, form):
    result = ending(api, form(api, ["I will look."], label))
    assert (result.findings, result.suspect) == (MISSING, True)


@pytest.mark.parametrize("form", [body, events])
@pytest.mark.parametrize(
    ("api", "choice", "findings"),
    [
        (Api.CHAT, "required", MISSING),
        (Api.CHAT, {"type": "function", "function": {"name": "look_up"}}, MISSING),
        (Api.CHAT, {"type": "allowed_tools", "allowed_tools": {"mode": "required"}}, MISSING),
        (Api.CHAT, {"type": "allowed_tools", "allowed_tools": {"mode": "auto"}}, ()),
        (Api.CHAT, "none", ()),
        (Api.RESPONSES, {"type": "function", "name": "look_up"}, MISSING),
        (Api.RESPONSES, {"type": "allowed_tools", "mode": "auto"}, ()),
        (Api.MESSAGES, {"type": "any"}, MISSING),
        (Api.MESSAGES, {"type": "tool", "name": "look_up"}, MISSING),
        (Api.MESSAGES, {"type": "auto"}, ()),
    ],
)
def test_a_required_call(api, choice, findings, form):
    assert ending(api, form(api, ["Hello."]), tool_choice=choice, **TOOLS).findings == findings


def test_a_required_call_that_has_another_explanation():
    required = {"tool_choice": "required", **TOOLS}
    searched = response(output=[{"type": "web_search_call"}, *response()["output"]])
    assert ending("responses", searched, **required).findings == ()
    assert ending("messages", message(reason="max_tokens"), max_tokens=3, **required).findings == ()
    assert verdict(None, message=calling("{}"), **required).findings == ()


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>\n{JSON_CALL}\n</tool_call>",
        f"我来查一下。<tool_call>{JSON_CALL}</tool_call>",
        f"Let me check that <tool_call>{JSON_CALL}",
        prose(9000) + "\n<tool_call>look_up\n<arg_key>town</arg_key>",
        "<function=look_up>\n<parameter=town>Bergen</parameter>\n</function>",
        '<minimax:tool_call>\n<invoke name="look_up">',
        f"<TOOLCALL>[{JSON_CALL}]</TOOLCALL>",
        JSON_CALL,
    ],
    ids=lambda text: text[-30:],
)
def test_a_call_that_is_left_as_text(text):
    for api in (Api.CHAT, Api.RESPONSES, Api.MESSAGES):
        assert ending(api, events(api, [text[:-20], text[-20:]]), **TOOLS).findings == MISSING
    assert verdict(text).findings == verdict(text, tool_choice="none", **TOOLS).findings == ()


@pytest.mark.parametrize(
    "text",
    [
        "Qwen wraps each call in <tool_call> tags.",
        f"It writes `<tool_call>{JSON_CALL}`.",
        f"Like this:\n```xml\n<tool_call>\n{JSON_CALL}\n</tool_call>\n```",
        '{"name": "Ann", "town": "Bergen"}',
    ],
)
def test_markup_that_is_only_spoken_of(text):
    assert verdict(text, **TOOLS).findings == ()


def test_an_application_that_stops_at_the_markup_reads_it_itself():
    assert verdict(f"<tool_call>{JSON_CALL}", stop="</tool_call>", **TOOLS).findings == ()


@pytest.mark.parametrize(("last", "findings"), [("2]", ()), ("2", ("broken_json",))])
def test_inputs_that_come_in_turn(last, findings):
    opened = [
        {"type": "content_block_start", "index": at, "content_block": {"type": kind, "name": "f"}}
        for at, kind in enumerate(["tool_use", "server_tool_use", "tool_use"])
    ]
    pieces = [(0, "["), (2, "["), (1, "{"), (0, "1]"), (2, last)]
    deltas = [{"type": "content_block_delta", "index": at, "delta": {"partial_json": p}} for at, p in pieces]
    stream = [*opened, *deltas, *events(Api.MESSAGES, reason="tool_use")[-2:]]
    assert ending("messages", stream).findings == findings


@pytest.mark.parametrize(("whole", "findings"), [("[1, 2]", ()), ("[1, ", ("broken_json",))])
def test_whole_arguments_count_over_their_pieces(whole, findings):
    item = {"type": "function_call", "name": "f", "arguments": whole}
    piece = {"type": "response.function_call_arguments.delta", "output_index": 0, "delta": "[1"}
    done = {"type": "response.output_item.done", "output_index": 0, "item": item}
    for between, output in (([], [item]), ([done], [item]), ([done], [])):
        closing = {"type": "response.completed", "response": response(output=output)}
        assert ending("responses", [piece, *between, closing]).findings == findings
