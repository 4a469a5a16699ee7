"""A chat chunk is read the same on the short way, as the client's model or as JSON, and on the long way."""

from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk

from tests.support.programs import run_python
from tests.support.scripted import chunk, usage
from tests.support.verdicts import read
from whystop.formats import chat, dialects

ERROR = {"code": "overloaded"}
VALUES = [
    None,
    "length",
    "END",
    7,
    ERROR,
    usage(9),
    {"error": ERROR},
    {"usage": usage(9)},
    {"predicted_n": 4},
]
VALUES += [{"type": "max_tokens"}, {"native_finish_reason": "abort"}, [{"id": "a"}]]


def members(*names):
    return st.dictionaries(st.sampled_from(sorted(names)), st.sampled_from(VALUES), max_size=1)


def text_chunk(top=(), choice=(), delta=()):
    return {
        **chunk(),
        **dict(top),
        "choices": [
            {"index": 0, "delta": {"content": "a ", **dict(delta)}, "finish_reason": None, **dict(choice)}
        ],
    }


def read_both_ways(chunks, model=ChatCompletionChunk):
    with mock.patch.object(chat, "_is_usual", return_value=False):
        the_long_way = read("chat", chunks, stop=["END"])
    assert read("chat", chunks, stop=["END"]) == the_long_way
    assert read("chat", [model.construct(**each) for each in chunks], stop=["END"]) == the_long_way
    return the_long_way[1].generations[0]


@pytest.mark.parametrize("make", [dict, ChatCompletionChunk.construct])
def test_plain_text_takes_the_short_way(make):
    with mock.patch.object(
        chat.ChatReader, "_read", autospec=True, side_effect=chat.ChatReader._read
    ) as long:
        read("chat", [make(**text_chunk()) for _ in range(5)])
    assert long.call_count == 1


@settings(max_examples=300)
@given(
    st.lists(
        st.builds(
            text_chunk,
            members(*chat._CHUNK_EXTRAS, "usage", "obfuscation"),
            members(*chat._CHOICE_EXTRAS, "finish_reason"),
            members(*chat._MESSAGE_EXTRAS, *dialects.REASONING_FIELDS, "refusal"),
        ),
        max_size=3,
    )
)
def test_whatever_comes_beside_the_text(chunks):
    read_both_ways([text_chunk(), *chunks])


@pytest.mark.parametrize(
    ("eventful", "claim"),
    [
        (text_chunk(top={"error": ERROR}), "error"),
        (text_chunk(top={"x_groq": {"error": ERROR}}), "error"),
        (text_chunk(choice={"finish_details": {"type": "max_tokens"}}), "max_tokens"),
    ],
)
def test_an_ending_beside_the_text_is_kept(eventful, claim):
    assert read_both_ways([text_chunk(), text_chunk(), eventful]).claim == claim


def test_a_client_that_comes_to_declare_such_a_field():
    class Newer(ChatCompletionChunk):
        error: object = None

    assert read_both_ways([text_chunk(), text_chunk(top={"error": ERROR})], Newer).claim == "error"


def test_a_third_field_for_reasoning():
    run_python("""
        import importlib, whystop
        from whystop.formats import chat, dialects
        dialects.REASONING_FIELDS += ("musing",)
        importlib.reload(chat)
        choice = {"message": {"content": "", "musing": "Hm"}, "finish_reason": "length"}
        (ending,) = whystop.explain({"model": "m", "max_tokens": 9}, {"choices": [choice]})
        assert "reasoning_exhausted" in ending.findings
    """)
