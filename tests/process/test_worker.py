import threading

from tests.export.programs import START, run
from tests.support.captured import eventually
from whystop.process.worker import Worker


def test_a_collector_that_hangs_up_does_not_kill_a_program_that_heeds_sigpipe():
    program = """
        import os, signal, socket, threading
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        listener = socket.create_server(("127.0.0.1", 0))
        os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://127.0.0.1:{listener.getsockname()[1]}"
        os.environ["OTEL_METRICS_EXPORTER"] = os.environ["OTEL_LOGS_EXPORTER"] = "none"
        closed = threading.Semaphore(0)

        def answer_once_on_each_connection():
            while True:
                with listener.accept()[0] as connection, connection.makefile("rb") as request:
                    head = b"".join(iter(request.readline, b"\\r\\n")).lower()
                    request.read(int(head.partition(b"content-length: ")[2].split()[0]))
                    connection.sendall(b"HTTP/1.1 200 OK\\r\\nContent-Length: 0\\r\\n\\r\\n")
                closed.release()

        threading.Thread(target=answer_once_on_each_connection, daemon=True).start()
        for _ in range(3):
            generate()
            assert whystop.flush(60) and closed.acquire(timeout=60)
        assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
    """
    run(START, program)


def test_callers_of_a_job_that_hangs_share_one_thread_and_one_later_run():
    worker, release, runs = Worker("test"), threading.Event(), []

    def job():
        runs.append(threading.current_thread())
        return release.wait(60)

    first = worker.ask(job)
    eventually(lambda: runs)
    later = {worker.ask(job) for _ in range(50)}
    assert (len(later), first.wait(0)) == (1, False)
    release.set()
    assert later.pop().wait(60)
    worker.stop()
    assert (first.result, len(runs), len(set(runs))) == (True, 2, 1)
