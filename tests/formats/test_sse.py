import pytest
from hypothesis import given
from hypothesis import strategies as st

from whystop.formats.sse import Event, SseDecoder

STREAM = "\ufeffdata: 1\n\n: comment\nevent: e\ndata:2\ndata: 请\n\n\nid: 3\n\ndata: [DONE]\n\n"


def decode(pieces, **options):
    decoder = SseDecoder(**options)
    return [event for piece in pieces for event in decoder.feed(piece)], decoder.finish(), decoder.oversized


@given(st.sampled_from(["\n", "\r\n", "\r"]), st.lists(st.integers(0, 90)))
def test_any_line_ending_and_any_split(ending, cuts):
    body = STREAM.replace("\n", ending).encode()
    edges = [0, *sorted(cuts), len(body)]
    events = [Event(b"1", 1), Event("2\n请".encode(), 5), Event(b"[DONE]", 11)]
    assert decode(map(body.__getitem__, map(slice, edges, edges[1:]))) == (events, None, 0)


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_it_says_where_a_stream_broke_off(end):
    assert decode([b'data: 1\n\nevent: e\ndata: {"a' + end]) == ([Event(b"1", 1)], Event(b'{"a', 4), 0)


def test_an_oversized_event_is_dropped_and_the_next_is_read():
    pieces = [b"data: ", *[b"x" * 50] * 100, b"\n\ndata: 2\n\n"]
    assert decode(pieces, largest=100) == ([Event(b"2", 3)], None, 1)
