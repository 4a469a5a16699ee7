import json

import pytest

from tests.replay.sent import (
    CLIENTS,
)


def test_a_change_that_the_api_cannot_take_is_refused(keeping, replay, tmp_path):
    keeping(*CLIENTS["responses"])
    assert "the responses API has no field for a stop" in replay("--stop", "END", status=2)
    next(tmp_path.iterdir()).unlink()
    keeping(*CLIENTS["messages"], max_tokens=2000, thinking={"type": "enabled", "budget_tokens": 1500})
    assert "above the thinking budget of 1,500 tokens" in replay("--max-tokens", 1500, status=2)


@pytest.mark.parametrize(("limit", "streams"), [(21_333, False), (21_334, True)])
def test_a_long_reply_is_streamed_where_the_vendor_requires_it(keeping, replay, server, limit, streams):
    keeping(*CLIENTS["messages"])
    replay("--max-tokens", limit)
    assert json.loads(server.received[1].body).get("stream", False) is streams
