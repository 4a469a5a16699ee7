"""What the fuzzers have found, and each of their seeds."""

import json

import pytest

from tests.formats.any_input import check_exchange, check_stream, values_of
from tests.support.native import WIRES


def test_events_with_no_blank_line_between_them_are_read_beside_a_damaged_one():
    data = b'data:\n\ndata: {"a": 1}\ndata: {"b": 2}\n\n'
    check_stream(data)
    assert values_of(data, 1) == '[{"a": 1}, {"b": 2}]'


@pytest.mark.parametrize("wire", WIRES, ids=str)
def test_each_format_in_pieces(wire):
    data = b"".join(wire.script(True).steps)
    assert values_of(data, 1) == values_of(data, 50) == json.dumps(wire.values(True))
    check_exchange(json.dumps([wire.paths[0], wire.ask(), wire.values(False)]))
