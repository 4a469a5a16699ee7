from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from stack.backends import Backends, free_ports
from tests.stack.drill import running_drill
from tests.stack.paths import Paths

_IN_REAL_TIME = {"drill", "paths"}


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
