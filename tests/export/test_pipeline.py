import contextlib
import time

import pytest

from tests.export.programs import SDK, START, run
from tests.support.captured import eventually
from tests.support.programs import free_port
from tests.support.services import started_source
from whystop.export.routes import FLUSH_SECONDS

WATCH_IMPORTS = """
    import sys, threading
    imported = []
    sys.addaudithook(
        lambda event, args: event == "import"
        and threading.current_thread().name.startswith("whystop")
        and imported.append(args[0])
    )
"""


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_a_process_reports_active_once_it_has_generated_and_imports_nothing_in_the_background(
    receiver, protocol
):
    program = """
        generate()
        input()
        assert not imported, imported
    """
    with started_source(WATCH_IMPORTS, START, program, **receiver.variables(protocol)) as process:
        (point,) = eventually(lambda: receiver.points("whystop.active"), 120)
        print(file=process.stdin, flush=True)
        assert process.finish() == 0, process.log
    assert point.proto.as_int == 1


def test_a_short_process_that_never_generates_sends_nothing(receiver):
    run("import os", WHYSTOP_ENABLED=1, **receiver.variables())
    assert receiver.headers == []


@pytest.mark.parametrize("trouble", ["absent", "hanging", "refusing"])
def test_a_collector_in_trouble_does_not_hold_up_the_exit(receiver, trouble):
    receiver.trouble = trouble
    processes = []
    with contextlib.ExitStack() as stack:
        for protocol in ["grpc", "http/protobuf"]:
            # With no bound of ours, the exporters would go on for this many seconds.
            variables = {"OTEL_EXPORTER_OTLP_TIMEOUT": 600, **receiver.variables(protocol)}
            if trouble == "absent":
                variables["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
            program = started_source(START, "generate(); print('ready'); input()", **variables)
            processes.append(stack.enter_context(program))
        for process in processes:
            process.expect("ready")
        began = time.monotonic()
        for process in processes:
            print(file=process.stdin, flush=True)
        for process in processes:
            assert process.finish() == 0
            assert process.log.count("telemetry was not taken") == 1
    assert time.monotonic() - began < 5 * FLUSH_SECONDS


def test_the_console_exporters_need_no_endpoint_and_an_unknown_one_is_named():
    variables = {f"OTEL_{name}_EXPORTER": "Console" for name in ("TRACES", "METRICS")}
    with started_source(START, "generate()", OTEL_LOGS_EXPORTER="console,zipkin", **variables) as process:
        printed = process.stdout.read()
        assert process.finish() == 0
    assert all(each in printed for each in ('"name": "chat m"', '"whystop.generations"', '"WARN"'))
    assert process.log.count("'zipkin' in OTEL_LOGS_EXPORTER") == 1


def test_no_thread_starts_in_a_fork_hook_and_the_child_sets_itself_up(receiver):
    program = """
        import os, threading
        generate()
        started, start = [], threading.Thread.start
        threading.Thread.start = lambda thread: started.append(os.getpid()) or start(thread)
        if os.fork() == 0:
            early = started.count(os.getpid())
            generate()
            os._exit(early)
        assert os.wait()[1] == 0
    """
    run(START, program, **receiver.variables())
    assert receiver.counts() == {"max_tokens": 2}


def test_a_fork_in_the_middle_of_a_collection_does_not_hang_the_child(receiver):
    program = """
        import os, threading
        metrics.set_meter_provider(meters)
        generate()
        (storage,) = meters._measurement_consumer._reader_storages.values()
        lock = storage._lock
        holder = threading.Thread(target=lock.acquire)
        holder.start()
        holder.join()
        if os.fork() == 0:
            generate()
            whystop.uninstrument()
            os._exit(storage._lock is not lock)
        status = os.wait()[1]
        whystop.uninstrument()
        os._exit(status != 0)
    """
    run(START, SDK, program, **receiver.variables())
    assert receiver.counts() == {"max_tokens": 1}
