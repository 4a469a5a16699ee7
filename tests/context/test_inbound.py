import pytest

from whystop.context.inbound import Inbound


class Request(Inbound):
    def __init__(self, headers):
        self.headers = headers.items


@pytest.mark.parametrize(
    ("headers", "caller"),
    [
        ({"l5d-client-id": "mesh", "x-calling-service": " shop "}, "shop"),
        ({"baggage": "user=1, service.name=my%20shop;ttl=3"}, "my shop"),
        ({"x-calling-service": "ann@example.com", "baggage": "peer.service=shop"}, "shop"),
        ({"x-calling-service": "sk-abc"}, None),
        ({"x-calling-service": "shop\x1b[2J"}, None),
        ({"x-calling-service": "a-" * 65}, None),
    ],
)
def test_the_caller_is_the_first_plain_name(headers, caller):
    assert Request(headers).caller() == caller


def test_work_that_outlives_a_request_has_neither_its_caller_nor_its_route():
    request = Request({"x-calling-service": "shop"})
    request.route = "POST /chat"
    assert (request.caller(), request.origin()) == ("shop", "POST /chat")
    request.end()
    assert (request.caller(), request.origin()) == (None, None)
