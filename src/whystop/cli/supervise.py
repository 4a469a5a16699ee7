"""Runs a program so that each signal reaches it exactly once.

The program stays in our process group, so the terminal, job control and a supervisor's `killpg` treat it as
they would without us. A signal to the group (Ctrl-C) therefore reaches it directly, and only one that was
sent to us alone needs passing on. No system call tells the two apart, so a witness process sits in the
group with those signals blocked, and says whether it got the same one.
"""

import os
import queue
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGWINCH")
_TICK_SECONDS = 0.2
_WITNESS = """
import os, signal
while asked := os.read(0, 1):
    os.write(1, b"y" if asked[0] in signal.sigpending() and signal.sigwait(asked) else b"n")
"""


def supervise(command: Sequence[str], environment: Mapping[str, str], meanwhile: Callable[[], None]) -> int:
    """The program's exit status, or 128 plus the signal that killed it, as a shell gives it.

    `meanwhile` is called several times a second while the program runs.
    """
    if sys.platform == "win32":
        with _caught([signal.SIGINT]):  # the console sends Ctrl-C to the program too
            program = subprocess.Popen(command, env=environment)
            while program.poll() is None:
                meanwhile()
                time.sleep(_TICK_SECONDS)
            return program.returncode
    # What we were told to ignore, as by nohup, the program inherits only if we leave it alone.
    numbers = [n for name in _PASSED_ON if signal.getsignal(n := getattr(signal, name)) != signal.SIG_IGN]
    with _caught([*numbers, signal.SIGCHLD]) as arrivals, _witness(numbers) as group_got:
        program = subprocess.Popen(command, env=environment, close_fds=False)
        while program.poll() is None:
            meanwhile()
            with suppress(queue.Empty, ProcessLookupError):
                number = arrivals.get(timeout=_TICK_SECONDS)
                if number in numbers and not (group_got(number) and os.getpgid(program.pid) == os.getpgrp()):
                    program.send_signal(number)
    return program.returncode if program.returncode >= 0 else 128 - program.returncode


@contextmanager
def _caught(numbers: Sequence[int]) -> Iterator[queue.SimpleQueue[int]]:
    arrivals: queue.SimpleQueue[int] = queue.SimpleQueue()
    before = {number: signal.signal(number, lambda number, _: arrivals.put(number)) for number in numbers}
    try:
        yield arrivals
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _witness(numbers: Sequence[int]) -> Iterator[Callable[[int], bool]]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)  # it inherits the mask
    try:
        command = [sys.executable, "-I", "-S", "-c", _WITNESS]
        witness = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def group_got(number: int) -> bool:
        assert witness.stdin
        assert witness.stdout
        with suppress(BrokenPipeError):
            witness.stdin.write(bytes([number]))
        return witness.stdout.read(1) == b"y"

    with witness:
        yield group_got
