import pytest

import whystop
from tests.support.native import OLLAMA


def test_a_stop_outside_ollamas_options_is_one_that_it_ignores():
    assert whystop.check(OLLAMA.ask(limit=500) | {"stop": ["END"]}) == ("stop_invalid",)


def test_lines_of_json_are_a_stream_only_where_one_was_asked_for():
    with pytest.raises(ValueError, match="give one at a time"):
        whystop.explain(OLLAMA.ask(False), b"".join(OLLAMA.script(True).steps))
