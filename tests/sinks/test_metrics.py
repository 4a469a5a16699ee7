import openai
import pytest
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF

import whystop
from tests.support.captured import Captured
from tests.support.chat import ask, ask_and_be_cut
from tests.support.scripted import HANG, chunk, completion, sse, whole
from whystop.context import origins
from whystop.sinks import sent_settings

WHO = {
    "gen_ai.provider.name": "openai",
    "gen_ai.request.model": "asked-model",
    "whystop.workload": "default",
    "whystop.origin": "tests.support.chat.ask",
}
STANDARD = ("operation.duration", "operation.time_to_first_chunk", "token.usage")


@pytest.fixture
def outside_a_test(monkeypatch):
    monkeypatch.setattr(origins, "_test", lambda: None)


pytestmark = pytest.mark.usefixtures("outside_a_test")


def test_generation_labels(captured, server):
    ask(server, completion('One.\n"Q"'), stop=['\n"Q"'])
    (point,) = captured.points("whystop.generations")
    assert dict(point.attributes) == {
        **WHO,
        "whystop.outcome": "complete",
        "whystop.cause": "stop_sequence",
        "whystop.finish_reason": "stop",
        "whystop.stop.sequence": r'"\n\"Q\""',
        "server.address": "127.0.0.1",
        "gen_ai.request.stream": False,
    }


def test_a_failure_is_counted_by_its_status(captured, server):
    ask(server)
    with pytest.raises(openai.AuthenticationError):
        ask(server, whole({"error": {"code": "invalid_api_key"}}, 401))
    points = captured.points("whystop.generations")
    assert [point.attributes.get("error.type") for point in points] == [None, "401"]


def test_a_finding_has_the_cause_of_an_ending_that_was_not_complete(captured, server):
    for reason in ("stop", "length"):
        ask(server, completion("Hi.<|im_end|>", reason))
    points = captured.points("whystop.findings")
    assert [point.attributes.get("whystop.cause") for point in points] == [None, "server_limit"]


def test_token_histograms_and_findings(captured, server):
    ask(server, completion(tokens=95), max_tokens=100)
    ask(server, completion(tokens=20), max_tokens=100)
    (remaining,), (generated,) = (captured.points(f"whystop.token.{n}") for n in ("remaining", "generated"))
    assert (remaining.sum, generated.sum, dict(generated.attributes)) == (85, 115, WHO)
    assert captured.counts("whystop.finding.name", "whystop.findings") == {"low_headroom": 1}


def test_metrics_do_not_depend_on_sampling(server):
    captured = Captured(sampler=ALWAYS_OFF).instrument()
    ask_and_be_cut(server)
    assert (captured.spans(), captured.counts()) == ([], {"max_tokens": 1})


def test_settings_gauge_shows_what_was_sent_lately(captured, server, monkeypatch):
    ask(server, max_tokens=50, stop=["\n", "用户："])
    ask(server)
    sent = [dict(point.attributes) for point in captured.points("whystop.request.settings")]
    assert sent == [
        {**WHO, "whystop.token.limit": "50", "whystop.request.stops": r'["\n", "用户："]'},
        {**WHO, "whystop.token.limit": "none", "whystop.request.stops": "[]"},
    ]
    monkeypatch.setattr(sent_settings, "_KEPT_SECONDS", -1)
    assert captured.points("whystop.request.settings") == []


@pytest.mark.parametrize(("setting", "present"), [("auto", True), ("on", True), ("off", False)])
def test_standard_metrics(monkeypatch, server, setting, present):
    monkeypatch.setenv("WHYSTOP_STANDARD_METRICS", setting)
    captured = Captured().instrument()
    ask(server)
    ask(server, sse(chunk("Hi.", "stop")), stream=True)
    assert [bool(captured.points(f"gen_ai.client.{name}")) for name in STANDARD] == [present] * 3
    assert captured.counts() == {"end_of_turn": 2}


def test_past_the_cap_a_label_is_other_and_nothing_goes_uncounted(monkeypatch, server):
    monkeypatch.setenv("WHYSTOP_MAX_LABEL_VALUES", "2")
    captured = Captured().instrument()
    for model in "abcda":
        ask(server, model=model)
    assert captured.counts("gen_ai.request.model") == {"a": 2, "b": 1, "other": 2}
    assert [span.attributes["gen_ai.request.model"] for span in captured.spans()] == list("abcda")


def test_past_the_series_cap_the_cause_survives(monkeypatch, server):
    monkeypatch.setenv("WHYSTOP_MAX_SERIES", "2")
    captured = Captured().instrument()
    for name in "abcd":
        with whystop.workload(name):
            ask_and_be_cut(server)
    assert captured.counts("whystop.workload") == {"a": 1, "b": 1, "other": 2}
    assert captured.counts() == {"max_tokens": 4}


def test_a_workload_with_ever_new_limits_crowds_out_no_other(captured, server):
    for limit in range(100, 115):
        ask(server, max_tokens=limit)
    with whystop.workload("steady"):
        ask(server, max_tokens=64)
    limits = [
        point.attributes["whystop.token.limit"] for point in captured.points("whystop.request.settings")
    ]
    assert limits == [*map(str, range(100, 110)), "other", "64"]


def test_a_new_model_workload_and_stop_on_every_call_stay_under_the_caps(monkeypatch, server):
    monkeypatch.setenv("WHYSTOP_MAX_LABEL_VALUES", "20")
    monkeypatch.setenv("WHYSTOP_MAX_SERIES", "30")
    captured, calls = Captured().instrument(), 300
    for number in range(calls):
        # Old names in new pairs too, which no cap on one label's values would catch.
        model, name = (number, number) if number % 2 else (number % 19, number % 17)
        with whystop.workload(f"w{name}"):
            reply = {**completion(f"Done. <{number}>", tokens=95), "model": f"served{number}"}
            ask(server, reply, model=f"m{model}", stop=[f"<{number}>"], max_tokens=96 + number % 5)
    assert captured.counts() == {"stop_sequence": calls}
    for metric in captured.reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics:
        labels = [point.attributes for point in metric.data.data_points]
        assert len([each for each in labels if each.get("gen_ai.request.model") != "other"]) <= 30, (
            metric.name
        )
        assert len(labels) <= 32, metric.name
        assert len({each.get("whystop.workload") for each in labels} - {"other"}) <= 20, metric.name


def test_wasted_tokens_are_counted_by_cause(captured, server):
    ask(server, completion(tokens=1000))
    ask(server, completion("It was a", "length", 30), max_tokens=30)
    with whystop.workload("titles", expect_truncation=True):
        ask(server, completion("It was a", "length", 7), max_tokens=7)
    ask(server, completion("I am sorry. " * 400, "stop", 1600))
    ask(server, sse(chunk("One"), chunk(" two"), done=False), stream=True)
    server.will_send(sse(chunk("One"), HANG))
    with server.client.chat.completions.create(model="asked-model", messages=[], stream=True) as stream:
        next(stream)
    assert captured.counts(metric="whystop.token.wasted") == {
        "max_tokens": 30,
        "end_of_turn": 1600,
        "stream_cut": 2,
        "cancelled": 1,
    }
    assert dict(captured.points("whystop.token.wasted")[0].attributes) == {
        **WHO,
        "whystop.cause": "max_tokens",
    }


def test_of_several_choices_only_the_cut_ones_are_wasted(captured, server):
    reasons = ["stop", "length", "length"]
    choices = [{**completion(reason=reason)["choices"][0], "index": i} for i, reason in enumerate(reasons)]
    ask(server, {**completion(tokens=25), "choices": choices}, n=3, max_tokens=10)
    assert captured.counts(metric="whystop.token.wasted") == {"max_tokens": 20}


def test_many_origins_crowd_out_no_workload(monkeypatch, server):
    monkeypatch.setenv("WHYSTOP_MAX_SERIES", "6")
    captured = Captured().instrument()
    for name in "abcdefgha":
        origins.enter(name, server)
        ask(server)
        origins.leave(server)
    with whystop.workload("late"):
        ask(server)
    assert captured.counts("whystop.origin") == {"a": 2, "b": 1, "c": 1, "other": 6}
    assert captured.counts("whystop.workload") == {"default": 9, "late": 1}
