from hypothesis import given
from hypothesis import strategies as st

from whystop.formats import sse
from whystop.integrations.body_reader import BodyReader

STREAM = '\ufeffdata: 1\n\n: comment\nevent: e\ndata:[2,\nid: 3\ndata: "请"]\n\n\nid: 3\n\ndata: [DONE]\n\n'


@given(st.sampled_from(["\n", "\r\n", "\r"]), st.lists(st.integers(3, 99)))
def test_any_line_ending_and_any_split(ending, cuts):
    body, values = STREAM.replace("\n", ending).encode(), []
    reader, edges = BodyReader(values.append, streamed=True), [0, *sorted(cuts), len(body)]
    for piece in map(body.__getitem__, map(slice, edges, edges[1:])):
        reader.take(piece)
        reader.catch_up()
    reader.end()
    assert (values, reader.done) == ([1, [2, "请"]], True)


def test_each_event_says_where_it_starts():
    assert list(sse.events('data: 1\n\nevent: e\ndata: {"a')) == [("1", 0), ('{"a', 18)]


def test_events_with_no_blank_line_between_them():
    text = 'data: {"a": 1}\nevent: e\ndata: {"b": 2}\ndata: [DONE]\n'
    assert list(sse.events(text)) == [('{"a": 1}', 0), ('{"b": 2}', 24), ("[DONE]", 39)]
