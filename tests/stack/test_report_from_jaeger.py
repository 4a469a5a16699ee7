"""`whystop report` on what a real Jaeger and a real Collector make of the same spans.

With WHYSTOP_RECORD=1, the first test also remakes the recordings in tests/report/data.
"""

import gzip
import json
import os
import time

import pytest

from stack.backends import Backends, free_ports
from tests.report.inputs.test_documents import DATA, RELEASED_RUN
from tests.report.record_peers import RECORDING
from tests.report.spans import START_NS, fleet_lines, write
from tests.stack.queries import get, post, until
from tests.support.programs import free_port
from whystop.cli.main import main
from whystop.report.inputs import jaeger

ALL_TIME = ("--since", "2001-01-01", "--until", "2100-01-01")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Backends(tmp_path_factory.mktemp("jaeger"), free_ports()) as backends:
        backends.start("jaeger", "otelcol")
        yield backends


@pytest.fixture
def report(capsys):
    def run(*arguments):
        status = main(["report", *map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        return json.loads(out) if status == 0 else err

    return run


def store(stack, lines):
    """Sends the spans through the Collector, and returns the services' downloads once Jaeger has them all."""
    batches = [batch for text in lines for batch in json.loads(text)["resourceSpans"]]
    post(f"{stack.url('COLLECTOR_HTTP_PORT')}/v1/traces", {"resourceSpans": batches})
    pairs = (pair for batch in batches for pair in batch["resource"]["attributes"])
    services = sorted({pair["value"]["stringValue"] for pair in pairs if pair["key"] == "service.name"})
    sent = sum(len(scope["spans"]) for batch in batches for scope in batch["scopeSpans"])

    def from_the_page():
        url = f"{stack.url('JAEGER_PORT')}/api/traces"
        found = [get(url, service=service, start=1, end=4 * 10**15, limit=sent) for service in services]
        assert sum(len(trace["spans"]) for each in found for trace in each["data"] or ()) == sent
        return found

    return services, until(from_the_page)


def from_api_v3(stack, service):
    query = {
        "service_name": service,
        "start_time_min": "2001-01-01T00:00:00Z",
        "start_time_max": "2100-01-01T00:00:00Z",
    }
    return get(f"{stack.url('JAEGER_PORT')}/api/v3/traces", **{f"query.{k}": v for k, v in query.items()})


@pytest.mark.parametrize(
    "original", [RELEASED_RUN, RECORDING], ids=["a run file", "six peers beside whystop"]
)
def test_every_download_gives_the_report_of_the_original(stack, report, tmp_path, original):
    services, pages = store(stack, gzip.decompress(original.read_bytes()).splitlines())
    downloads = {"page": pages, "v3": [from_api_v3(stack, service) for service in services]}
    expected = report(original)
    assert expected["calls"] >= 10
    for name, documents in downloads.items():
        path = write(tmp_path / name, *map(json.dumps, documents))
        assert report(path) == expected
        if original is RELEASED_RUN and os.environ.get("WHYSTOP_RECORD"):
            (DATA / f"jaeger-{name}.json.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    chosen = [option for service in services for option in ("--service", service)]
    assert report("--jaeger", stack.url("JAEGER_PORT"), *chosen, *ALL_TIME) == expected


def test_the_command_in_a_page_fetches_more_than_one_answer_holds(stack, report, tmp_path, monkeypatch):
    monkeypatch.setattr(jaeger, "TRACES_A_REQUEST", 40)
    shift_ns = time.time_ns() - START_NS - 4 * 3600 * 10**9
    exports = [json.loads(text) for text in fleet_lines(900, hours=4)]
    for export in exports:
        (batch,) = export["resourceSpans"]
        batch["resource"]["attributes"].append({"key": "service.namespace", "value": {"stringValue": "eu"}})
        (span,) = batch["scopeSpans"][0]["spans"]
        span.update(
            {name: str(int(span[name]) + shift_ns) for name in ("startTimeUnixNano", "endTimeUnixNano")}
        )
    lines = [json.dumps(export) + "\n" for export in exports]
    store(stack, lines)

    page = tmp_path / "report.html"
    url = stack.url("JAEGER_PORT")
    fetched = report(
        "--jaeger", f"{url}/search?service=digest", "--service", "eu/digest", "--since", "2h", "--html", page
    )
    expected = report(write(tmp_path / "sent", *lines), "--service", "eu/digest", "--since", fetched["start"])
    assert 150 < fetched["calls"] < 250
    assert (fetched["groups"], fetched["problems"]) == (expected["groups"], expected["problems"])
    trace_id = fetched["problems"][0]["trace_ids"][0]
    assert f'href="{url}/trace/{trace_id}"' in page.read_text()
    assert get(f"{url}/api/traces/{trace_id}")["data"]

    assert report("--jaeger", url, "--service", "digest", "--since", "9h", "--until", "8h")["calls"] == 0
    assert "Jaeger has no service digets; it has chat, digest" in report(
        "--jaeger", url, "--service", "digets"
    )


def test_what_is_not_jaeger_is_named(stack, report):
    assert "does not answer as Jaeger's" in report("--jaeger", stack.url("COLLECTOR_HTTP_PORT"))
    assert "does not answer as Jaeger's" in report("--jaeger", stack.url("JAEGER_PORT") + "/elsewhere")
    assert "cannot reach Jaeger" in report("--jaeger", f"127.0.0.1:{free_port()}")
