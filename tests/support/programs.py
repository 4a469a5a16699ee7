"""Runs Python programs as users do, in a process of their own."""

import os
import socket
import subprocess
import sys
import textwrap

from stack.ports import free_ports


def environment(**variables):
    """This process's environment, without its telemetry settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("OTEL_", "WHYSTOP_"))}
    return {**kept, **{name: str(value) for name, value in variables.items()}}


def run(*command, status=0, stdin=None, cwd=None, faults_allowed=False, **variables):
    done = subprocess.run(
        [str(part) for part in command],
        env=environment(**variables),
        input=stdin,
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=500,
    )
    assert faults_allowed or "whystop: internal error" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def run_python(source, **options):
    return run(sys.executable, "-c", textwrap.dedent(source), **options)


def run_whystop(*arguments, **options):
    return run(sys.executable, "-m", "whystop", *arguments, **options)


def free_port():
    return free_ports(["any"])["any"]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
