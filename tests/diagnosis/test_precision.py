import pytest

from benchmarks.findings import TRUE, judge_recordings
from tests.support.recordings import FOLDER


@pytest.mark.skipif(not FOLDER.is_dir(), reason="the recordings are kept outside the project")
def test_real_replies_have_their_true_findings_and_no_other():
    ordinary, true, false = judge_recordings()
    assert (true, false) == (set(TRUE.items()), set())
    assert ordinary > 300
