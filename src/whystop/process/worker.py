"""One thread for jobs that may hang, such as exports. However often it is asked, it stays one thread.

It waits on bare locks. Releasing one is safe in a signal handler, and gevent and eventlet patch them whenever
they patch threads.
"""

import inspect
import signal
import threading
from contextlib import suppress
from functools import partial

from whystop.process import background, faults
from whystop.process.background import Job


class Errand:
    """One run of a job, which any number of callers may wait for."""

    result: object = False

    def __init__(self) -> None:
        self._running = threading.Lock()
        self._running.acquire()

    def run(self, job: Job) -> None:
        try:
            self.result = job()
        except Exception:
            faults.report("background")
        finally:
            self._running.release()

    def wait(self, seconds: float) -> bool:
        """Whether it has ended within that time."""
        if has_ended := self._running.acquire(timeout=min(max(seconds, 0), threading.TIMEOUT_MAX)):
            self._running.release()
        return has_ended


class Worker:
    def __init__(self, name: str) -> None:
        self._name = f"{background.THREAD_NAME}-{name}"
        self._started_in: object = None
        self._waiting: dict[Job, Errand] = {}
        self._asleep = threading.Lock()

    def ask(self, job: Job) -> Errand:
        """Have the job run from its start. One that is still waiting for its turn serves this caller too."""
        if self._started_in != (now := background.process_and_threading()):
            self._started_in, self._waiting, self._asleep = now, {}, threading.Lock()
            if not background.spawn(partial(self._work, self._waiting, self._asleep), self._name):
                self._started_in = None
                background.submit(partial((errand := Errand()).run, job))
                return errand
        errand = self._waiting.setdefault(job, Errand())
        _wake(self._asleep)
        return errand

    def stop(self) -> None:
        """Let the thread end after the jobs that wait."""
        self._started_in, self._waiting = None, {}
        _wake(self._asleep)

    def _work(self, waiting: dict[Job, Errand], asleep: threading.Lock) -> None:
        _block_sigpipe()
        while waiting or waiting is self._waiting:
            asleep.acquire()
            while waiting:
                job = next(iter(waiting.copy()))
                waiting.pop(job).run(job)


def _wake(asleep: threading.Lock) -> None:
    with suppress(RuntimeError):  # it is awake already
        asleep.release()


def _block_sigpipe() -> None:
    """Block SIGPIPE on this thread."""
    # Many programs let SIGPIPE kill them, and a write to a Collector that has hung up raises it.
    is_real_thread = inspect.isbuiltin(threading.get_ident)  # a greenlet would block it for the program too
    if is_real_thread and hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPIPE])
