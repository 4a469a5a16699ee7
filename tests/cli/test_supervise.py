import os
import signal
import subprocess
import sys

import pytest

from tests.cli.observed_app import RUN
from tests.support.programs import environment, run_whystop

# Reports each signal as it comes, and leaves on SIGUSR2.
LISTENER = """
import signal, sys
heard = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print("ready", flush=True)
while (number := signal.sigwait(heard)) != signal.SIGUSR2:
    print(signal.Signals(number).name, flush=True)
sys.exit(7)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to whystop alone", "to the whole group"])
def test_each_signal_arrives_once(send):
    command = [*RUN, sys.executable, "-S", "-c", LISTENER]
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert process.stdout.readline() == "ready\n"
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            send(process.pid, number)
            assert process.stdout.readline() == f"{number.name}\n"
        # It is passed on after any second copy would have been.
        process.send_signal(signal.SIGUSR2)
        assert process.stdout.read() == ""
    assert process.returncode == 7


def test_ctrl_c_at_a_terminal_arrives_once():
    keyboard, terminal = os.openpty()
    # The first terminal that a session's leader opens becomes its controlling terminal.
    command = [
        "sh",
        "-c",
        f'exec "$@" <{os.ttyname(terminal)}',
        "sh",
        *RUN,
        sys.executable,
        "-S",
        "-c",
        LISTENER,
    ]
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        assert process.stdout.readline() == "ready\n"
        os.write(keyboard, b"\x03")
        assert process.stdout.readline() == "SIGINT\n"
        process.send_signal(signal.SIGUSR2)
        assert process.stdout.read() == ""
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 7


def test_death_by_signal_is_reported_as_a_shell_would():
    run_whystop("run", "--", "sh", "-c", "kill -TERM $$", status=128 + signal.SIGTERM)


def test_an_ignored_signal_stays_ignored():
    done = subprocess.run(["nohup", *RUN, "sh", "-c", "kill -HUP $$; echo alive"], capture_output=True)
    assert done.stdout == b"alive\n"
