import pytest

from whystop.diagnosis import endings_of
from whystop.runtime.core import Runtime


@pytest.fixture
def rows(captured, monkeypatch):
    """Gives each row's `Ending` in the latest call, of which a span describes only one."""
    calls = []
    record = Runtime.record

    def keep(self, settled):
        calls.append(endings_of(settled.verdict))
        record(self, settled)

    monkeypatch.setattr(Runtime, "record", keep)
    return lambda: calls[-1]


@pytest.fixture
def endings(rows):
    """Gives each row's cause, matched stop and token count."""
    return lambda: [(row.cause.value, row.stop_sequence, row.tokens_generated) for row in rows()]
