import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.apis import Api
from tests.support.texts import characters, prose
from whystop.model import Request
from whystop.scan import ChoiceScanner
from whystop.scan.json_text import PARSED_BYTES, JsonText

STOPS = ("\nUser:", "用户：", "END")
REQUEST = Request(Api.CHAT, "openai", "local", stops=STOPS)
PARTS = [
    *(*STOPS, "\nuser:", "。用户:", "<|im_end|>", "`<|im_end|>`", "\n```python\n", "\n```\n", "<think>"),
    *("</think>", '{"a": [', '"', "\\", "]}", "请稍等" * 40, "\n" * 30, " 3", ":", "🙂", "\ud83d"),
    *(prose(size, size) for size in (7, 300, 1020, 2030, 2350, 9000)),
]
texts = st.lists(st.sampled_from(PARTS), max_size=8).map("".join)


def pieces(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def scan(text, size=10**9, request=REQUEST):
    scanner = ChoiceScanner(request)
    for piece in pieces(text, size):
        scanner.text(piece)
    return scanner.finish()


@settings(max_examples=300)
@given(texts, texts, st.lists(texts, max_size=2), st.sampled_from([1, 3, 50, 2048]), st.booleans(), st.data())
def test_any_split_and_any_look_on_the_way_give_the_same(text, reasoning, calls, size, wants_json, data):
    request = REQUEST._replace(wants_json=wants_json)
    whole, split = ChoiceScanner(request), ChoiceScanner(request)
    whole.text(text)
    whole.reasoning(reasoning)
    for call, arguments in enumerate(calls):
        whole.arguments(call, arguments)
    steps = [(split.reasoning, piece) for piece in pieces(reasoning, size)]
    steps += [(split.text, piece) for piece in pieces(text, size)]
    steps += [
        (split.arguments, call, piece) for call, each in enumerate(calls) for piece in pieces(each, size)
    ]
    look = data.draw(st.integers(0, len(steps)))
    for at, (feed, *arguments) in enumerate(steps):
        feed(*arguments)
        if at == look:
            split.finish()
    assert split.finish() == whole.finish()


@pytest.mark.parametrize(
    ("inserted", "field", "value"),
    [
        ("\nUser: hi", "missed_stop", "\nUser:"),
        ("。用户：你好", "missed_stop", "用户："),
        ("\nuser: hi", "near_miss", ("\nUser:", "case")),
        (".<|im_end|>\n", "control_token", "<|im_end|>"),
        (" `<|im_end|>` ", "control_token", None),
        ("\n```\n<|im_end|>\n```\n", "control_token", None),
        ("\n````md\n```\n", "unclosed", "fence"),
        ("\n```py\nx\n```\n", "unclosed", None),
    ],
)
def test_marks_are_found_across_every_edge_of_a_block(inserted, field, value):
    for at in (*range(2020, 2060), *range(2345, 2375), *range(4075, 4100)):
        for after in (20, 3000):
            assert getattr(scan(prose(at) + inserted + prose(after, 1), 7), field) == value, at


def test_stop_that_is_longer_than_a_block():
    stop = prose(5000, 3)
    request = REQUEST._replace(stops=(stop,))
    assert scan("Hello. " + stop, 11, request).ending_stop == stop
    assert scan("Hello. " + stop + " and on", 11, request).missed_stop == stop


json_values = st.recursive(
    st.none() | st.integers() | st.text('{}[]"\\ a汉'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('{["\\'), inner, max_size=3),
    max_leaves=8,
)


@given(json_values, st.integers(1, 9), st.data())
def test_balance_agrees_with_the_parser(value, size, data):
    text = json.dumps([value], ensure_ascii=False)
    end = data.draw(st.integers(1, len(text)))
    parsed, counted = JsonText(), JsonText()
    counted.let_go()
    for piece in pieces(text[:end], size):
        parsed.feed(piece)
        counted.feed(piece)
    assert parsed.state() == counted.state() == ("valid" if end == len(text) else "open")


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ('{"a": "' + "x" * (PARSED_BYTES - 10) + '",}', True),
        ('{"a": "' + "x" * PARSED_BYTES + '",}', False),  # balanced, which is all that is checked
        ('{"a": "' + "x" * PARSED_BYTES, True),
        ("Here it is: " + "x" * PARSED_BYTES, True),
        ("[" * 20_000 + "]" * 20_000, False),
        ("[" + "9" * 5000 + "]", False),
    ],
    ids=range(6),
)
def test_large_json(text, broken):
    assert scan(text, 1000, REQUEST._replace(wants_json=True)).broken_text is broken


def test_calls_that_come_in_turn_are_kept_apart():
    scanner = ChoiceScanner(REQUEST)
    for call, piece in [(0, '{"a": {}'), (1, '{"b":'), (0, ', "c": 1'), (1, " 2}"), (0, "}")]:
        scanner.arguments(call, piece)
    assert (scanner.finish().broken_arguments, scanner.finish().finished) == (False, True)


@pytest.mark.parametrize("first", [0x41, 0x4E00, 0x1F300], ids=["latin", "chinese", "emoji"])
@pytest.mark.parametrize("calls", ["one", "many", "many unclosed"])
def test_memory_is_bounded(first, calls):
    blocks = pieces(characters(90_000, first, 26), 400)
    request = REQUEST._replace(wants_json=True)
    scan(blocks[0] * 9, request=request)  # compiles the patterns
    tracemalloc.start()
    try:
        scanner, most = ChoiceScanner(request), 0
        for channel in ("reasoning", "text", "arguments"):
            for at, block in enumerate(blocks):
                if channel != "arguments":
                    getattr(scanner, channel)(block)
                elif calls == "one":
                    scanner.arguments(0, block)
                else:
                    scanner.arguments(at, '["' + block + '"]' * (calls == "many"))
                most = max(most, tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert most < 120 * 1024
