import pytest

from stack.backends import Backends, free_ports
from tests.stack.drill import running_drill


def pytest_configure(config):
    # The dashboards keep to the classic format, which older Grafanas import too.
    config.addinivalue_line("filterwarnings", "ignore:Prefer using dashboardv2")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "drill" in item.fixturenames)


@pytest.fixture(scope="session")
def drill(tmp_path_factory):
    with running_drill(tmp_path_factory.mktemp("drill")) as running:
        yield running


@pytest.fixture(scope="session", autouse=True)
def _start_the_drill_first(request):
    """It mostly waits for the rules' real minutes to pass, so the other tests run meanwhile."""
    if any("drill" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("drill")


@pytest.fixture
def backends(tmp_path):
    """None is started yet."""
    with Backends(tmp_path, free_ports()) as unstarted:
        yield unstarted
