"""The sampling overlay, with a short wait so that a generation can outlast it."""

from collections import Counter

import pytest

from stack.backends import Backends, direct, free_ports
from tests.stack.otlp_json import send, span
from tests.stack.queries import search, until
from whystop.model.vocabulary import SUSPECT_FINDINGS, Finding

SUSPECT = {"whystop.suspect": True, "whystop.outcome": "truncated"}
# The other two are never on a span: only `check` and `explain` read the prompt.
QUIET_FINDINGS = set(Finding) - SUSPECT_FINDINGS - {Finding.STOP_IN_PROMPT, Finding.PROMPT_INVISIBLE}


@pytest.fixture(scope="module")
def sampling(tmp_path_factory):
    with Backends(tmp_path_factory.mktemp("sampling"), free_ports(), ["sampling"]) as backends:
        backends.variables["SAMPLING_WAIT"] = "1s"
        backends.start("jaeger", "otelcol")
        yield backends


def kept(backends, service, spans):
    """Sends the spans, and counts by name those that are stored once a later one that must be kept is."""
    send(backends, service, spans)
    marker = span("marker", error=True)
    send(backends, service, [marker])
    until(
        lambda: (
            marker["traceId"].lstrip("0")
            in {one["trace"].lstrip("0") for one in search(backends, service=service)}
        )
    )
    return Counter(one["name"] for one in search(backends, service=service))


def test_ordinary_traces_are_thinned_after_they_are_counted(sampling):
    call = {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": ["stop"]}
    assert 50 < kept(sampling, "ordinary", [span("call", call) for _ in range(1000)])["call"] < 160

    def counted():
        with direct.open(f"{sampling.url('COLLECTOR_METRICS_PORT')}/metrics") as response:
            lines = response.read().decode().splitlines()
        return [line.split()[-1] for line in lines if line.startswith("whystop_derived_generations_total")]

    until(lambda: counted() == ["1000"])


def test_a_suspect_span_is_kept_once_with_its_trace(sampling):
    parents = [span("parent") for _ in range(100)]
    children = [span("cut", SUSPECT, trace=parent["traceId"]) for parent in parents]
    assert kept(sampling, "prompt", parents + children) == {"parent": 100, "cut": 100, "marker": 1}


def test_a_suspect_span_is_kept_after_its_trace_was_dropped(sampling):
    early = [span("early") for _ in range(100)]
    assert kept(sampling, "slow", early)["early"] < 40
    assert (
        kept(sampling, "slow", [span("late", SUSPECT, trace=one["traceId"]) for one in early])["late"] == 100
    )


def test_a_common_finding_is_thinned_and_does_not_crowd_out_the_rare(sampling):
    common = Finding.LOW_HEADROOM
    names = [common] * 1000 + sorted(QUIET_FINDINGS - {common}) * 5
    counts = kept(
        sampling, "findings", [span(str(name), {f"whystop.finding.{name}": True}) for name in names]
    )
    assert 200 <= counts[str(common)] < 450
    assert {counts[str(name)] for name in QUIET_FINDINGS - {common}} == {5}
