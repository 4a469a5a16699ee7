"""Real gunicorn and uvicorn with several workers: the counts that arrive equal the calls made."""

import contextlib
import http.client
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.cancelling import SOURCE, drips
from tests.support.services import serving

GUNICORN = ("-m", "gunicorn", "--bind", "fd://{fd}", "--no-control-socket")
FLASK = "tests.hosts.service:flask_application()"
UVICORN = ("-m", "uvicorn", "--fd", "{fd}", "--factory", "tests.hosts.service:fastapi_application")


@contextlib.contextmanager
def calling(service, path="/", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", service.port, timeout=120)) as connection:
        connection.request("GET", path, headers={"connection": "close", **headers})
        with connection.getresponse() as response:
            assert response.status == 200
            yield response


def get(service, path="/"):
    with calling(service, path) as response:
        return response.read()


def assert_arrived_once(receiver, calls, processes):
    assert receiver.counts() == {"end_of_turn": calls}
    assert len(receiver.spans()) == len({span.proto.span_id for span in receiver.spans()}) == calls
    instances = {point.resource["service.instance.id"] for point in receiver.points("whystop.generations")}
    assert len(instances) == processes
    assert {span.resource["service.instance.id"] for span in receiver.spans()} == instances


@pytest.mark.parametrize(("protocol", "own"), [("grpc", ""), ("http/protobuf", "1")])
def test_gunicorn_preloads_and_recycles_four_workers(server, receiver, protocol, own):
    with serving(
        *GUNICORN,
        *("--preload", "--workers", 4, "--max-requests", 2, FLASK),
        OPENAI_BASE_URL=server.url,
        GENERATE_AT_START=1,
        OWN_PROVIDERS=own,
        # So often that the master is exporting at some of its forks, which the SDK alone does not survive.
        OTEL_METRIC_EXPORT_INTERVAL=600_000 if own else 100,
        # The SDK's exporter would hand its open connection on to every later worker.
        OTEL_BSP_SCHEDULE_DELAY=600_000 if own else 5_000,
        OTEL_RESOURCE_ATTRIBUTES="service.instance.id=pod-1",
        **receiver.variables(protocol),
    ) as service:
        with ThreadPoolExecutor(4) as callers:
            workers = set(callers.map(get, [service] * 16))
        assert service.finish(signal.SIGTERM) == 0
    assert len(workers) >= 8
    assert "whystop" not in service.log.replace("/whystop", "")
    assert_arrived_once(receiver, 17, len(workers) + 1)


def test_uvicorn_with_two_workers(server, receiver):
    options = ("--workers", 2, "--timeout-worker-healthcheck", 120)
    variables = {"OPENAI_BASE_URL": server.url, "OTEL_RESOURCE_ATTRIBUTES": "service.instance.id=pod-1"}
    with serving(*UVICORN, *options, **variables, **receiver.variables("grpc")) as service:
        workers = []
        with ThreadPoolExecutor(4) as callers:
            while len(set(workers)) < 2:
                workers += callers.map(get, [service] * 8)
        assert service.finish(signal.SIGTERM) == 0
    assert_arrived_once(receiver, len(workers), 2)


def test_uvicorn_raises_sigterm_again_after_loading_the_application_under_its_own_handler(server, receiver):
    with serving(*UVICORN, OPENAI_BASE_URL=server.url, **receiver.variables()) as service:
        get(service)
        assert service.finish(signal.SIGTERM) == -signal.SIGTERM
    assert "Application shutdown complete" in service.log
    assert_arrived_once(receiver, 1, 1)


@pytest.mark.parametrize("worker", ["sync", "gthread"])
def test_flask_under_gunicorn(server, receiver, worker):
    server.default = drips
    options = ("--worker-class", worker, FLASK)
    with serving(*GUNICORN, *options, OPENAI_BASE_URL=server.url, **receiver.variables()) as service:
        for body in ("dropping", "keeping", "inside_with"):
            with calling(service, f"/{body}", **{"x-calling-service": body}) as response:
                assert response.read(1) == b"x"
        with calling(service, "/enough", baggage="service.name=enough") as response:
            assert response.read() == b"x"
        with (
            calling(service, "/failing", baggage="service.name=failing") as response,
            pytest.raises(http.client.IncompleteRead),
        ):
            response.read()
        assert get(service, "/file") == Path(__file__).with_name("service.py").read_bytes()
        assert service.finish(signal.SIGTERM) == 0
    assert {span.attributes["whystop.caller"]: span.attributes[SOURCE] for span in receiver.spans()} == {
        "dropping": "caller_disconnect",
        "keeping": "caller_disconnect",
        "inside_with": "caller_disconnect",
        "enough": "consumer_closed",
        "failing": "consumer_error",
    }


def test_gunicorn_quits_in_mid_stream(server, receiver):
    server.default = drips
    with (
        serving(*GUNICORN, FLASK, OPENAI_BASE_URL=server.url, **receiver.variables()) as service,
        calling(service, "/too_slow") as response,
    ):
        assert response.read(1) == b"x"
        service.send_signal(signal.SIGQUIT)
        with contextlib.suppress(http.client.IncompleteRead):
            response.read()
        response.close()
        assert service.finish() == 0
    assert receiver.counts(SOURCE) == {"shutdown": 1}
