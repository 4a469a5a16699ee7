"""Runs long-lived programs, each in a process group of its own."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

from tests.support.programs import environment

ROOT = Path(__file__).parents[2]


class Running(subprocess.Popen):
    def finish(self, number=None):
        """Send the signal, wait for the end, and return the exit status. `log` is then its stderr."""
        if number is not None:
            self.send_signal(number)
        self.wait(120)
        self.errors_file.seek(0)
        self.log = self.errors_file.read()
        assert "whystop: internal error" not in self.log, self.log
        return self.returncode

    def expect(self, line):
        assert self.stdout.readline() == f"{line}\n", (self.finish(signal.SIGKILL), self.log)


@contextlib.contextmanager
def started(*arguments, pass_fds=(), **variables):
    """Python with these arguments."""
    # A signal that the test run ignores, as a background job does SIGINT, would be ignored there too.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryFile("w+") as errors:
        process = Running(
            [sys.executable, "-u", *map(str, arguments)],
            # Without bytecode, compiling the libraries takes most of each process's time.
            env=environment(PYTHONDONTWRITEBYTECODE="", **variables),
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        signal.signal(signal.SIGINT, previous)
        process.errors_file = errors
        with process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def started_source(*parts, **variables):
    return started("-c", "\n".join(map(textwrap.dedent, parts)), **variables)


@contextlib.contextmanager
def serving(*arguments, **variables):
    """A server on a socket that listens already, so that no test waits or polls. `{fd}` stands for it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        filled = [str(argument).format(fd=listener.fileno()) for argument in arguments]
        with started(*filled, pass_fds=[listener.fileno()], **variables) as process:
            process.port = listener.getsockname()[1]
            listener.close()
            yield process
