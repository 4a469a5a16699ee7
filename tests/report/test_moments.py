import pytest

from whystop.model.errors import UserError
from whystop.report.moments import read

HOUR = 3600 * 10**9
NOW = 100 * HOUR


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2h", 98),
        ("1h 30m", 98.5),
        ("1.5d", 64),
        ("999w", 0),
        ("1970-01-01T14:00", 14),
        ("1970-01-01T14:00Z", 14),
        ("1970-01-01 14:00+02:00", 12),
    ],
)
def test_a_time_ago_or_a_date(text, hours):
    assert read("--since", text, NOW) == hours * HOUR


@pytest.mark.parametrize("text", ["", "2", "yesterday", "01/02/2026", "2h ago"])
def test_anything_else_is_refused_with_the_options_name(text):
    with pytest.raises(UserError, match=r"--since .*expected a time ago"):
        read("--since", text, NOW)
