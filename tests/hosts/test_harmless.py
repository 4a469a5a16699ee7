"""The host behaves as it does without whystop. Each program runs with it off, and on and exporting."""

import json
import signal
import textwrap

import pytest

from tests.support.programs import free_port
from tests.support.scripted import Script, ScriptedServer, chunk, sse
from tests.support.services import started, started_source

CLIENT = """
    import os, signal, sys, threading, time, openai
    chat = openai.OpenAI(api_key="key").chat.completions

    def generate():
        chat.create(model="m", messages=[])
"""
STREAMS = 'held = chat.create(model="m", messages=[], stream=True)'


@pytest.fixture(params=["off", "on"])
def variables(request, server, receiver):
    return {"WHYSTOP_ENABLED": request.param, "OPENAI_BASE_URL": server.url, **receiver.variables()}


def run(*parts, status=0, **variables):
    with started_source(*parts, **variables) as process:
        printed = process.stdout.read()
        assert process.finish() == status, process.log
    return printed


def test_no_handler_no_gc_callback_and_no_patch_of_threads(variables, server):
    server.will_send(sse(chunk("Hi")))
    look = """
        import gc, multiprocessing.synchronize as locks, signal, threading
        def hooks():
            handlers = [signal.getsignal(number) for number in signal.valid_signals()]
            return handlers, gc.callbacks[:], threading.Thread.start, locks.SemLock.__enter__
        before = hooks()
    """
    run(look, CLIENT, STREAMS, "generate(); assert hooks() == before", **variables)


def test_a_handler_that_raises_while_many_objects_are_built(variables, server):
    server.will_send(sse(chunk("Hi")))
    program = """
        import json
        text = json.dumps([{"a": [n]} for n in range(300_000)])

        def time_limit(*arguments):
            raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, time_limit)
        for _ in range(10):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.005)
                json.loads(text)
                time.sleep(1)
            except KeyboardInterrupt:
                continue
            sys.exit("the interrupt was lost")
    """
    run(CLIENT, STREAMS, program, **variables)


@pytest.mark.parametrize(
    "in_c",
    [
        "import sqlite3; sqlite3.connect('').execute('with recursive n(i) as "
        "(select 1 union all select i from n) select count(*) from n')",
        "sum(range(10**15))",
        "os.system('sleep 600')",
    ],
    ids=["sqlite", "arithmetic", "os.system"],
)
def test_sigterm_kills_at_once_inside_c(variables, in_c):
    terminate = "import subprocess; subprocess.Popen(['sh', '-c', f'sleep 0.5; kill {os.getpid()}'])"
    with started_source(CLIENT, "generate()", terminate, in_c, **variables) as process:
        assert process.finish() == -signal.SIGTERM


def test_a_pool_whose_workers_are_inside_c_ends(variables):
    program = """
        import multiprocessing
        context = multiprocessing.get_context("fork")
        begun = context.Semaphore(0)

        def work(_):
            generate()
            begun.release()
            sum(range(10**15))

        with context.Pool(1) as pool:
            pool.apply_async(work, [0])
            begun.acquire()
    """
    run(CLIENT, program, **variables)


def test_a_handler_that_calls_the_one_before_it(variables):
    program = """
        def leave(number, frame):
            previous(number, frame) if callable(previous) else sys.exit(5)

        previous = signal.signal(signal.SIGTERM, leave)
        signal.raise_signal(signal.SIGTERM)
    """
    run(CLIENT, "generate()", program, status=5, **variables)


def test_os_exit_while_stderr_is_blocked_and_the_collector_is_down(variables):
    variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    program = """
        import logging
        logging.basicConfig()
        generate()
        never_read, pipe = os.pipe()
        os.dup2(pipe, 2)
        threading.Thread(target=logging.error, args=["x" * 10**6], daemon=True).start()
        time.sleep(0.2)
        os._exit(3)
    """
    run(CLIENT, program, status=3, **variables)


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_parent_that_has_not_generated_has_no_thread(variables, receiver, protocol):
    program = (
        "import whystop.auto; time.sleep(0.3); assert threading.enumerate() == [threading.main_thread()]"
    )
    run(CLIENT, program, **variables | receiver.variables(protocol))


@pytest.mark.parametrize("leave", ["os._exit", "sys.exit"])
def test_a_forked_job_waits_only_briefly_for_a_collector_that_hangs(server, receiver, leave):
    """It checks the deadline that is asked for. The benchmark has the time that it takes."""
    receiver.trouble = "hanging"
    program = f"""
        from whystop.process import background, worker

        def noting(wait):
            def noted(what, seconds):
                assert seconds < 0.75 or threading.current_thread() is not threading.main_thread(), seconds
                return wait(what, seconds)

            return noted

        if os.fork() == 0:
            generate()
            background.wait = lambda seconds: True
            background.until, worker.Errand.wait = noting(background.until), noting(worker.Errand.wait)
            {leave}(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
    """
    run(CLIENT, program, WHYSTOP_ENABLED=1, OPENAI_BASE_URL=server.url, **receiver.variables())


@pytest.mark.parametrize("loads_inside", [False, True], ids=["loaded before", "loaded inside"])
@pytest.mark.parametrize(
    ("mock", "intercepted"),
    [
        ("vcr.use_cassette(os.environ['CASSETTE'])", "[r for r in mock.requests if '/chat/' not in r.uri]"),
        ("responses.RequestsMock()", "list(mock.calls)"),
    ],
    ids=["vcrpy", "responses"],
)
def test_no_export_reaches_a_mock(tmp_path, server, receiver, mock, intercepted, loads_inside):
    cassette = tmp_path / "cassette.yaml"
    program = f"""
        import os, responses, vcr
        {"" if loads_inside else "import whystop.auto"}
        with {mock} as mock:
            import openai, whystop.auto
            openai.OpenAI(api_key="key").chat.completions.create(model="m", messages=[])
            assert whystop.flush(60)
            assert {intercepted} == []
    """
    token = {"OTEL_EXPORTER_OTLP_HEADERS": "authorization=s3cret"}
    run(program, CASSETTE=cassette, OPENAI_BASE_URL=server.url, **token, **receiver.variables())
    assert (receiver.counts(), len(receiver.spans())) == ({"end_of_turn": 1}, 1)
    assert not cassette.exists() or "s3cret" not in cassette.read_text()


def test_exports_go_through_the_proxy_of_the_environment(server):
    with ScriptedServer(Script([])) as proxy:
        address = f"127.0.0.1:{proxy.server_port}"
        variables = {
            "http_proxy": f"http://ana:pw@{address}",
            "no_proxy": "127.0.0.1",
            "NO_PROXY": "127.0.0.1",
        }
        endpoint = f"http://127.0.0.2:{free_port()}"
        options = {"OTEL_EXPORTER_OTLP_ENDPOINT": endpoint, "OPENAI_BASE_URL": server.url}
        run(CLIENT, "generate()", WHYSTOP_ENABLED=1, **variables, **options)
    assert {each.path for each in proxy.received} == {f"{endpoint}/v1/traces", f"{endpoint}/v1/metrics"}
    assert proxy.received[0].headers["proxy-authorization"] == "Basic YW5hOnB3"


CELERY = """
    import json, os, time, celery, celery.exceptions, openai

    folder = os.environ["FOLDER"]
    app = celery.Celery("jobs", broker="filesystem://", backend=f"file://{folder}/results")
    names = ("data_folder_in", "data_folder_out", "control_folder")
    app.conf.broker_transport_options = {name: f"{folder}/queue" for name in names}

    @app.task(name="build", soft_time_limit=1)
    def build():
        text = json.dumps([{"a": [n]} for n in range(200_000)])
        try:
            with openai.OpenAI(api_key="key") as client:
                held = client.chat.completions.create(model="m", messages=[], stream=True)
                ends = time.monotonic() + 20
                while time.monotonic() < ends:
                    json.loads(text)
        except celery.exceptions.SoftTimeLimitExceeded:
            return "limited"
        return "overran"

    @app.task(name="ask")
    def ask():
        openai.OpenAI(api_key="key").chat.completions.create(model="last", messages=[])

    if __name__ == "__main__":
        app.worker_main(["-q", "worker", "--concurrency=1", "--without-gossip", "--without-mingle"])
"""


def test_a_real_celery_worker_keeps_its_time_limit_and_flushes_at_a_warm_shutdown(tmp_path, server, receiver):
    for name in ("queue", "results"):
        (tmp_path / name).mkdir()
    (tmp_path / "jobs.py").write_text(textwrap.dedent(CELERY))
    server.default = sse(chunk("Hi", "stop"))
    variables = {"FOLDER": tmp_path, "OPENAI_BASE_URL": server.url}
    client = """
        import json, jobs
        print(json.dumps([jobs.build.delay().get(100) for _ in range(3)]))
        jobs.ask.delay().get(100)
    """
    # So that only the flush at shutdown can deliver the spans.
    exporting = {"WHYSTOP_ENABLED": 1, "OTEL_BSP_SCHEDULE_DELAY": 3_600_000, **receiver.variables()}
    with started(tmp_path / "jobs.py", **variables, **exporting) as worker:
        assert json.loads(run(client, PYTHONPATH=tmp_path, **variables)) == ["limited"] * 3
        assert worker.finish(signal.SIGTERM) == 0
    assert "last" in {span.attributes["gen_ai.request.model"] for span in receiver.spans()}
