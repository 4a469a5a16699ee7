import pytest

from whystop.formats.resending import in_both_cases, unlisted


def test_a_field_is_listed_in_both_of_googles_spellings():
    assert list(in_both_cases({"topK": None})) == ["topK", "top_k"]


@pytest.mark.parametrize(
    ("value", "is_named"), [(None, False), (False, False), ([], False), ("", False), (True, True), ({}, True)]
)
def test_an_unlisted_field_is_named_unless_it_is_switched_off(value, is_named):
    assert [each.name for each in unlisted({"search": value}, {})] == ["search"] * is_named
