import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from stack.backends import Backends, free_ports
from stack.paths import ROOT
from tests.stack.drill import running_drill
from tests.stack.paths import Paths
from tests.support.programs import environment

_IN_REAL_TIME = {"drill", "incident", "paths"}


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not _IN_REAL_TIME.isdisjoint(item.fixturenames))


@pytest.fixture(scope="session")
def drill(tmp_path_factory):
    with running_drill(tmp_path_factory.mktemp("drill")) as running:
        yield running


@pytest.fixture(scope="session")
def paths(tmp_path_factory):
    """A future."""
    with ExitStack() as running, ThreadPoolExecutor() as background:
        yield background.submit(Paths(tmp_path_factory.mktemp("paths"), running).play)


@pytest.fixture(scope="session")
def incident(tmp_path_factory):
    """A stack, and `make incident` running against it."""
    with Backends(tmp_path_factory.mktemp("incident"), free_ports()) as backends:
        backends.start()
        command, variables = [sys.executable, "-m", "stack.incident"], environment(**backends.ports)
        with subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, text=True) as running:
            yield backends, running
            running.send_signal(signal.SIGINT)


@pytest.fixture(scope="session", autouse=True)
def _start_the_slow_first(request):
    """They mostly wait for the rules' real minutes to pass, so the other tests run meanwhile."""
    for name in sorted(_IN_REAL_TIME):
        if any(name in item.fixturenames for item in request.session.items):
            request.getfixturevalue(name)


@pytest.fixture
def backends(tmp_path):
    """None is started yet."""
    with Backends(tmp_path, free_ports()) as unstarted:
        yield unstarted
