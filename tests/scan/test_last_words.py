import pytest

from whystop.scan.last_words import is_finished, runs_on, unclosed


@pytest.mark.parametrize(
    "text", ['He said "no."', "好的。", "Done! 🎉", "```\nx\n```", '{"a": 1}', "<p>Hi</p>"]
)
def test_finished(text):
    assert is_finished(text, None)


@pytest.mark.parametrize("text", ["and then", "one,", "Steps:\n1. Mix\n2.", "Like this:\n```", '{"a": [1]'])
def test_not_finished(text):
    assert not is_finished(text, None)


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ("It costs 3", "number"),
        ("It was in 1999", None),
        ("It costs 3.50", None),
        ("Here are the steps:", "lead_in"),
        ("Action: search\nAction Input:", "field"),
        ("Well done :tada:", None),
    ],
)
def test_what_a_text_ends_inside(text, inside):
    assert unclosed(text) == inside


def test_the_rest_of_the_stops_own_token_does_not_run_on():
    assert not runs_on("end", "ing")
    assert runs_on("end", "ing and more")
    assert runs_on("\n", "The")
