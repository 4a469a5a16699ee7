"""gevent and eventlet, patching before and after whystop has loaded: calls equal endings."""

import http.client
import signal
import ssl
from concurrent.futures import ThreadPoolExecutor
from urllib.request import urlopen

import pytest
import trustme

from tests.support.cancelling import SOURCE, drips
from tests.support.scripted import Script, ScriptedServer
from tests.support.services import serving, started_source

PATCH = {
    "gevent": "import gevent as green, gevent.monkey; green.monkey.patch_all(); wait = green.Greenlet.get",
    "eventlet": "import eventlet as green; green.monkey_patch(); wait = lambda each: each.wait()",
}
LOAD = "import whystop.auto"
CLIENT = """
    import gc, os, subprocess, time, openai, whystop
    ASK = {"model": "m", "messages": []}
    chat = openai.OpenAI(api_key="key").chat.completions
"""
# Where whystop has loaded first, its locks are from before the patch.
ORDERS = {"patch first": ("{}", LOAD), "whystop first": (LOAD, "{}")}


@pytest.fixture
def variables(server, receiver):
    server.default = drips
    return {"OPENAI_BASE_URL": server.url, "PYTHONWARNINGS": "ignore", **receiver.variables()}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("library", PATCH)
def test_calls_equal_endings_up_to_the_exit(variables, receiver, library, order):
    program = """
        def call(n):
            return chat.create(**ASK) if n % 2 else next(chat.create(**ASK, stream=True))

        for each in [green.spawn(call, n) for n in range(20)]:
            wait(each)
        gc.collect()
        while whystop.runtime.calls.unsettled:
            time.sleep(0.05)
        held = chat.create(**ASK, stream=True)
    """
    start = [part.format(PATCH[library]) for part in ORDERS[order]]
    with started_source(*start, CLIENT, program, **variables) as process:
        assert process.finish() == 0
    assert receiver.counts(SOURCE) == {None: 10, "abandoned": 10, "shutdown": 1}, process.log
    assert len(receiver.spans()) == 21


@pytest.mark.parametrize("library", PATCH)
def test_patching_after_the_first_generation(variables, receiver, library):
    again = 'openai.OpenAI(api_key="key").chat.completions.create(**ASK); time.sleep(0.6)'
    variables["OTEL_METRIC_EXPORT_INTERVAL"] = 100
    with started_source(LOAD, CLIENT, again, PATCH[library], again, again, **variables) as process:
        assert process.finish() == 0, process.log
    assert (receiver.counts(), len(receiver.spans())) == ({"end_of_turn": 3}, 3)


@pytest.mark.parametrize("order", ORDERS)
def test_a_subprocess_does_not_repeat_the_applications_work(variables, receiver, order):
    program = """
        def work(n):
            chat.create(**ASK)
            write = green.spawn(os.write, 1, b"written\\n")
            subprocess.run(["true"], check=True)
            wait(write)

        work(0)
        for each in [green.spawn(work, n) for n in range(4)]:
            wait(each)
    """
    start = [part.format(PATCH["gevent"]) for part in ORDERS[order]]
    with started_source(*start, CLIENT, program, **variables) as process:
        assert process.finish() == 0, process.log
        assert process.stdout.read() == "written\n" * 5
    assert receiver.counts() == {"end_of_turn": 5}


def test_gunicorn_with_gevent_workers(variables, receiver):
    def get(path):
        connection = http.client.HTTPConnection("127.0.0.1", service.port, timeout=120)
        connection.request("GET", path)
        with connection.getresponse() as response:
            assert (response.status, bool(response.read())) == (200, True)
        connection.close()

    gunicorn = (
        "-m",
        "gunicorn",
        "--bind",
        "fd://{fd}",
        "--no-control-socket",
        "-k",
        "gevent",
        "--timeout",
        120,
    )
    application = "tests.hosts.service:flask_application()"
    with serving(*gunicorn, application, WHYSTOP_ENABLED=1, **variables) as service:
        with ThreadPoolExecutor(20) as callers:
            list(callers.map(get, ["/", "/enough"] * 10))
        assert service.finish(signal.SIGTERM) == 0
    assert receiver.counts(SOURCE) == {None: 10, "consumer_closed": 10}


APPLICATION = """
import os, openai

chat = openai.OpenAI(api_key="key").chat.completions
if os.environ["WARMS_UP"] == "True":
    chat.create(model="m", messages=[])


def application(environ, start_response):
    import requests

    chat.create(model="m", messages=[])
    start_response("200 OK", [])
    return [requests.get(os.environ["SECURE_URL"], verify=os.environ["AUTHORITY"]).content]
"""


@pytest.fixture
def secure(tmp_path):
    """Variables that name an HTTPS server of the application's own."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    server = ScriptedServer(Script([b"secure"]))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        yield {"SECURE_URL": server.url.replace("http", "https"), "AUTHORITY": tmp_path / "authority.pem"}


@pytest.mark.parametrize("warms_up", [False, True])
def test_the_applications_own_https_after_a_preload(tmp_path, variables, receiver, secure, warms_up):
    (tmp_path / "shop.py").write_text(APPLICATION)
    gunicorn = ("-m", "gunicorn", "--bind", "fd://{fd}", "--no-control-socket", "--preload", "-k", "gevent")
    options = {"WHYSTOP_ENABLED": 1, "WARMS_UP": warms_up, "PYTHONPATH": tmp_path, **variables, **secure}
    with serving(*gunicorn, "shop:application", **options) as service:
        assert urlopen(f"http://127.0.0.1:{service.port}", timeout=120).read() == b"secure"
        assert service.finish(signal.SIGTERM) == 0
    assert len(receiver.spans()) == 1 + warms_up


@pytest.mark.parametrize("library", PATCH)
def test_the_applications_own_https_where_whystop_loaded_first(variables, receiver, secure, library):
    program = """
        import os, requests
        assert requests.get(os.environ["SECURE_URL"], verify=os.environ["AUTHORITY"]).text == "secure"
    """
    logs = []
    for switch in ("off", "on"):
        options = {**variables, **secure, "WHYSTOP_ENABLED": switch, "PYTHONWARNINGS": "default:Monkey"}
        with started_source(LOAD, PATCH[library], program, **options) as process:
            assert process.finish() == 0, process.log
        logs.append(process.log)
    assert logs[0] == logs[1]
