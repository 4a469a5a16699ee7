import pydantic
import pytest

from whystop.model.fields import MISSING, at, count, fields, is_number, items


def test_a_models_undeclared_members_are_read():
    class Choice(pydantic.BaseModel, extra="allow"):
        index: int

    assert fields(Choice(index=0, stop_reason="END")) == {"index": 0, "stop_reason": "END"}


def test_null_is_not_missing():
    assert at({"a": {"b": None}}, ("a", "b")) is None
    assert at({"a": 3}, ("a", "b")) is MISSING


def test_the_callers_iterator_is_left_unread():
    messages = iter(["first"])
    assert items(messages) == ()
    assert next(messages) == "first"


@pytest.mark.parametrize("value", [True, -1, 2.5, "3", 2**53, float("nan"), float("inf"), None])
def test_what_is_no_count(value):
    assert count(value) is None


def test_numbers():
    assert (count(0), count(28.0)) == (0, 28)
    assert [is_number(value) for value in (0.7, True, float("nan"), 2**63)] == [True, False, False, False]
