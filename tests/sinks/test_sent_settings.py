from whystop.model import Request
from whystop.process.settings import Settings
from whystop.sinks.sent_settings import SentSettings


def test_a_limit_that_is_worked_out_for_each_call(monkeypatch):
    sent, ever_shown, now = SentSettings(Settings()), set(), 0
    monkeypatch.setattr("whystop.sinks.sent_settings.time_ns", lambda: now)

    def send(workload, limit):
        sent.note({"whystop.workload": workload}, Request("chat", "openai", "m", limit=limit), now)

    def shown(workload):
        return {each["whystop.token.limit"] for each in sent.lately() if each["whystop.workload"] == workload}

    for minute in range(300):
        now = minute * 60 * 10**9
        for call in range(10):
            send("varying", 1000 + minute * 10 + call)
        send("steady", 256 if minute < 200 else 64)
        ever_shown |= shown("varying")
    assert len(ever_shown) == 11
    assert (shown("varying"), shown("steady")) == ({"other"}, {"64"})
    for _ in range(20):
        send("varying", 7)
    assert "7" in shown("varying")


def test_many_varying_workloads_stay_under_the_sdks_limit_and_leave_room_for_a_new_one():
    sent = SentSettings(Settings())
    for workload, limit in [*((w, n) for w in range(300) for n in range(1, 20)), ("new", 5)]:
        sent.note({"whystop.workload": workload}, Request("chat", "openai", "m", limit=limit), 2**62)
    assert len(sent.lately()) < 2000
    assert sent.lately()[-1]["whystop.token.limit"] == "5"
