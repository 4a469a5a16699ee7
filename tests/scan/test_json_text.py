import pytest

from whystop.scan.json_text import PARSED_BYTES, JsonText, parse


@pytest.mark.parametrize(
    ("text", "state"),
    [
        (" \n", "blank"),
        ("{}", "empty"),
        ('{"a": [1]}', "valid"),
        ('{"a": "}', "open"),
        ('{"a": 1}{"a": 1}', "doubled"),
        ('{"a": 1,}', "malformed"),
        ("Sure! {", "malformed"),
        ("[" * 5000 + "]" * 5000, "valid"),
    ],
    ids=lambda value: value[:16],
)
def test_states(text, state):
    assert parse(text) == state


def test_past_the_parsed_size_an_escape_between_two_pieces_closes_no_string():
    text = JsonText()
    for piece in ('{"a": "', "x" * PARSED_BYTES, "\\", '"}'):
        text.feed(piece)
    assert text.state() == "open"
    text.feed('"}')
    assert text.state() == "valid"
