import pytest

from whystop.model.history import RecentTurns
from whystop.runtime import attempts

SECOND = 10**9
ASKED = RecentTurns(checksum=7)


def attempt(start, history=ASKED, suspect=True):
    """The attempt of a call that starts at this second, and takes one."""
    return attempts.attempt_of(history, lambda: "sender", suspect, start * SECOND, (start + 1) * SECOND)


@pytest.mark.parametrize(("start", "expected"), [(0, 1), (1, 2), (60, 2), (61, 1)])
def test_a_retry_begins_within_a_minute_after_the_suspect_call_has_ended(start, expected):
    assert (attempt(0), attempt(start)) == (1, expected)


def test_a_sound_ending_closes_the_chain():
    assert [attempt(0), attempt(1, suspect=False), attempt(2)] == [1, 2, 1]


def test_each_correction_in_the_conversation_is_an_attempt():
    assert attempt(0, RecentTurns(7, corrections=2)) == 3


def test_requests_with_no_text_are_never_taken_for_each_other():
    assert [attempt(start, RecentTurns()) for start in (0, 1)] == [1, 1]
