import pytest

from whystop.model.errors import UserError
from whystop.report import checks


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("truncated>100%", "expected a name, or a name and a percentage"),
        ("regression>5%", "expected a name, or a name and a percentage"),
        ("truncatd>5%", "truncatd: no such name; did you mean truncated"),
        ("zzz", "zzz: no such name; use suspect"),
    ],
)
def test_a_rule_that_could_never_fail_is_refused(text, message):
    with pytest.raises(UserError, match=message):
        checks.parse([text], comparing=True)


def test_a_feature_that_vanished_beside_a_new_one_may_only_be_renamed():
    gone, new = {"state": "vanished"}, {"state": "new"}
    assert checks.missing_features({"unmatched": [gone]}) == [gone]
    assert checks.missing_features({"unmatched": [gone, new]}) == []
