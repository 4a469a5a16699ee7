"""Counting by the service that called. The real gateways are in `tests/proxy` and the matrix."""

import pytest
import requests

from tests.support.scripted import completion, whole
from whystop.context import inbound, relay
from whystop.model import names


class Headed(inbound.Inbound):
    def __init__(self, headers):
        self.headers = headers.items


@pytest.fixture
def answering(monkeypatch):
    monkeypatch.setattr(relay, "_admitted", set())

    def begin(headers):
        inbound.current.set(request := Headed(headers))
        return request

    yield begin
    inbound.current.set(None)


@pytest.mark.parametrize(
    "name",
    ["shop", "recommendationservice2", "s3uploader", "team/web-v2", "web.ns.serviceaccount.identity.linkerd"],
)
def test_a_services_name_passes(answering, name):
    request = answering({"x-calling-service": name})
    relay.note("an-alias")
    assert request.relayed_for == name


@pytest.mark.parametrize(
    "name",
    [
        "jane@example.test",
        "Jane Doe",
        "sk-1234",
        "gsk_" + "a1B2" * 13,
        "hf_" + "aBcD" * 9,
        "f47ac10b-58cc-4372-a567-0e02b2c3d479",
        "user-15551234567",
        'shop"} or {',
        "a" * 20 + "-a" * 60,
    ],
)
def test_a_key_a_person_or_markup_does_not(answering, name):
    request = answering({"x-calling-service": name})
    relay.note(name)
    assert request.relayed_for is None
    relay.note(name, "an-alias")
    assert request.relayed_for == "an-alias"


def test_the_span_and_every_point_have_the_same_capped_name(captured, server, answering, monkeypatch):
    monkeypatch.setenv("WHYSTOP_MAX_LABEL_VALUES", "2")
    captured.instrument()
    server.default = whole(completion("It was a", "stop", 3))
    for name in ("shop", "search", "third", "fourth", "shop"):
        answering({"baggage": f"service.name={name}"})
        relay.note()
        requests.post(
            f"{server.url}/chat/completions",
            json={"model": "m", "max_tokens": 3, "messages": [{"role": "user", "content": "Hi"}]},
        )
    expected = ["shop", "search", "other", "other", "shop"]
    assert [span.attributes[names.RELAYED_FOR] for span in captured.spans()] == expected
    not_of_a_call = (names.ACTIVE_METRIC, names.ERRORS_METRIC, names.FIRST_CHUNK_METRIC)
    for metric in {value for name, value in vars(names).items() if name.endswith("_METRIC")} - {
        *not_of_a_call
    }:
        assert {point.attributes[names.RELAYED_FOR] for point in captured.points(metric)} == {*expected}, (
            metric
        )


@pytest.mark.parametrize("name", ["sk-proj-abcDEF123", "AIzaSyA-made_up", "ann@example.com"])
def test_a_key_or_a_person_in_place_of_a_caller_is_exported_nowhere(captured, server, answering, name):
    answering({"x-calling-service": name})
    relay.note()
    requests.post(f"{server.url}/chat/completions", json={"model": "m", "messages": [{"content": "Hi"}]})
    assert captured.spans()
    assert name not in captured.everything()


def test_a_service_that_relays_nothing_keeps_its_own_name(captured, server, answering):
    answering({"x-calling-service": "shop"})
    requests.post(
        f"{server.url}/chat/completions", json={"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
    )
    assert captured.attributes()[names.CALLER] == "shop"
    assert names.RELAYED_FOR not in captured.everything()
