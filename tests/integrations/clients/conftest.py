import pytest

from whystop.integrations.clients import background_responses


@pytest.fixture(autouse=True)
def _no_response_is_remembered():
    background_responses._known.clear()
