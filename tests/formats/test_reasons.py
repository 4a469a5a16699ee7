import pytest

from whystop.formats.reasons import prefer_native, read_reason


@pytest.mark.parametrize("word", ["max_tokens", "MAX_TOKENS", "maxTokens", "max-tokens"])
def test_a_known_word_in_any_style(word):
    assert read_reason(word) == (word, "max_tokens", False)


def test_a_new_word_is_inferred_from_its_parts():
    assert read_reason("upstreamErrorSeen") == ("upstreamErrorSeen", "error", True)


@pytest.mark.parametrize(
    ("said", "exported"),
    [
        ("Alice asked too much", "other"),
        ("content_filter: about Alice", "content_filter"),
        ({"a": 1}, "other"),
    ],
)
def test_free_text_does_not_get_through(said, exported):
    assert read_reason(said).word == exported


def test_a_null_in_quotes_is_no_reason():
    assert [read_reason(word) for word in ("null", "None", "")] == [None] * 3


def test_the_more_specific_of_two_reasons_wins():
    stop, length = read_reason("stop"), read_reason("length")
    assert prefer_native(stop, length) == prefer_native(length, stop) == length
