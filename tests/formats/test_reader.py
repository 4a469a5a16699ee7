"""No reply makes a reader raise, the split into chunks changes no verdict, and memory stays bounded."""

import copy
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk

from tests.support.apis import Api, read_request, reader_for
from tests.support.replies import REASONS, body, events
from tests.support.scripted import chunk
from tests.support.verdicts import ending, endings, read
from whystop.formats import read_error

APIS = list(REASONS)
NAMES = """
    choices index delta message content text finish_reason native_finish_reason stop_reason matched_stop
    stop_sequence finish_details provider_specific_fields tool_calls function_call function name arguments
    refusal reasoning audio logprobs tokens token_logprobs usage completion_tokens output_tokens total_tokens
    iterations timings predicted_n x_groq error code type value response status incomplete_details reason
    output summary thinking content_block partial_json input output_index id model custom
    stop stop_sequences stop_token_ids n best_of max_tokens prompt response_format temperature seed tools
""".split()  # noqa: SIM905
WORDS = ["stop", "length", "error", "text", "message", "reasoning", "function_call", "tool_use", "thinking"]
SCALARS = st.sampled_from([None, True, 0, 1, -1, 2**64, 1.5, float("nan"), "", "\ud800", "x" * 9000, *WORDS])
JUNK = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
    max_leaves=5,
)


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(member)


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=150)
@given(st.data(), st.booleans(), st.dictionaries(st.sampled_from(NAMES), JUNK, max_size=2))
def test_wrong_types_and_huge_values(api, data, streamed, asked):
    reply = copy.deepcopy(events(api) if streamed else body(api))
    for _ in range(3):
        target = data.draw(st.sampled_from(list(objects_in(reply))))
        name = data.draw(st.sampled_from(list(target) or NAMES) | st.sampled_from(NAMES))
        target[name] = data.draw(JUNK)
    assert endings(api, reply, **asked)


@pytest.mark.parametrize("api", APIS)
def test_any_member_of_a_reply_may_hold_any_type(api):
    for reply in (events(api), body(api)):
        for target in list(objects_in(reply)):
            for name in {*target, *NAMES}:
                original = dict(target)
                for wrong in (7, "x", [{}], {"a": []}):
                    target[name] = wrong
                    assert read(api, reply)[1].generations
                target.clear()
                target.update(original)


@given(st.none() | st.integers(), JUNK)
def test_any_error_body(status, error):
    assert read_error(status, error).cause == "error"


TEXTS = st.lists(
    st.sampled_from(["Done.", " END", "请稍等" * 40, "<|im_end|>", '{"a": ', " ", "word " * 900])
)


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=40)
@given(TEXTS.map("".join), st.lists(st.floats(0, 1), max_size=30), st.sampled_from(["end", "limit"]))
def test_any_split_gives_the_verdict_of_the_whole_reply(api, text, cuts, reason):
    edges = [0, *sorted(int(cut * len(text)) for cut in cuts), len(text)]
    pieces = list(map(text.__getitem__, map(slice, edges, edges[1:])))
    asked = {"max_tokens": 3, "max_output_tokens": 3, "stop": ["END"], "stop_sequences": ["END"]}
    assert ending(api, events(api, pieces, reason), **asked) == ending(
        api, body(api, [text], reason), **asked
    )


def call(index, name, arguments):
    return {"tool_calls": [{"index": index, "id": name, "function": {"name": name, "arguments": arguments}}]}


DELTAS = [
    {"content": "It "},
    {"content": ""},
    {"content": "was", "reasoning": "so"},
    {"content": "", "reasoning_content": "Hm"},
    {"content": "No", "refusal": "No"},
    {"content": "a", **call(0, None, "1")},
    call(0, "f", "["),
    call(0, "g", "["),
    call(0, None, "]"),
    call(1, None, "2"),
    call(-1, None, "2"),
]


@given(st.lists(st.tuples(st.sampled_from(DELTAS), st.sampled_from([0, 0, 0, 1])), max_size=12))
def test_the_clients_models_are_read_as_their_json_is(deltas):
    chunks = [{**chunk(), "choices": [{"index": index, "delta": delta}]} for delta, index in deltas]
    assert read("chat", [ChatCompletionChunk.construct(**each) for each in chunks]) == read("chat", chunks)


@pytest.mark.parametrize(
    "delta",
    [
        lambda n: {"content": chr(0x4E00 + n % 5000)},
        lambda n: {"content": f"[{n}, " + "x" * 40},
        lambda n: {"reasoning": f" {n}"},
        lambda n: call(n // 3, "f", f"[{n}, "),
    ],
    ids=["CJK", "JSON", "reasoning", "calls"],
)
def test_an_open_stream_holds_under_128_kb(delta):
    asked = {"stream": True, "stop": ["END"], "response_format": {"type": "json_object"}}
    request = read_request(Api.CHAT, asked, "openai")
    ending("chat", [chunk("warm up " * 2000)], **asked)
    most = 0
    tracemalloc.start()
    try:
        reader = reader_for(request)
        for n in range(10_000):
            reader.feed({"model": "m", "choices": [{"index": 0, "delta": delta(n)}]})
            most = max(most, tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert most < 128 * 1024


def test_a_server_cannot_open_choices_without_end():
    assert len(endings("chat", [chunk("a", index=index) for index in range(1000)])) == 129
