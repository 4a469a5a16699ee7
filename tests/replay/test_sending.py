import pytest

from tests.support.programs import run_whystop
from tests.support.scripted import whole
from whystop.replay import sending


def test_a_redirect_is_not_followed(server, keep):
    server.default = whole({}, 307, headers={"Location": f"{server.url}/elsewhere"})
    run_whystop("replay", keep(), "--base-url", server.url, "--yes", status=1)
    assert len(server.received) == 1


@pytest.mark.parametrize(
    ("busy", "waits"),
    [
        (whole({}, 429, headers={"Retry-After": "0.1"}), "0.1"),
        (whole({}, 503, headers={"retry-after-ms": "20"}), "0.02"),
        (whole({}, 503, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), "0"),
        (whole({"error": {"details": [{"retryDelay": "0.05s"}]}}, 429), "0.05"),
        (whole({}, 500), "0.5"),
    ],
)
def test_the_cap_and_a_server_that_is_busy(server, keep, replay, busy, waits):
    keep(5)
    server.will_send(busy)
    said = replay("--max-calls", 2)
    assert (f"Waiting {waits} s" in said, "Left out 3 calls" in said, len(server.received)) == (True, True, 3)


@pytest.mark.parametrize(
    ("refusal", "requests", "said"),
    [
        (whole({}, 401), 1, "wants a key; name its variable with --key-env"),
        (whole({"error": {"code": "insufficient_quota"}}, 429), 1, "still answers 429"),
        (whole({}, 503), 3, "still answers 503"),
        (whole({}, 503, headers={"x-should-retry": "false"}), 1, "still answers 503"),
    ],
)
def test_a_server_that_goes_on_refusing_gets_no_more(
    server, keep, replay, monkeypatch, refusal, requests, said
):
    monkeypatch.setattr(sending, "_FIRST_PAUSE", 0)
    keep(3)
    server.default = refusal
    assert said in replay(status=1)
    assert len(server.received) == requests
