import pytest

from whystop.sinks import Telemetry


@pytest.fixture
def rows(captured, monkeypatch):
    """Gives each row's `Ending` in the latest call, of which a span describes only one."""
    calls = []
    finish = Telemetry.finish

    def keep(self, call, reply, endings, *args, **kwargs):
        calls.append(endings)
        return finish(self, call, reply, endings, *args, **kwargs)

    monkeypatch.setattr(Telemetry, "finish", keep)
    return lambda: calls[-1]


@pytest.fixture
def endings(rows):
    """Gives each row's cause, matched stop and token count."""
    return lambda: [(row.cause.value, row.stop_sequence, row.tokens_generated) for row in rows()]
