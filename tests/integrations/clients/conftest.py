import pytest

from whystop.integrations.clients import deferred


@pytest.fixture(autouse=True)
def _no_response_is_remembered():
    deferred._known.clear()
