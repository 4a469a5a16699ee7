"""`--jaeger` on a store that limits spans. tests/stack has the real Jaeger, which stores in memory."""

import json
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit

from tests.report.spans import ending, line, span
from tests.support.scripted import ScriptedServer, whole
from whystop.cli.main import main

START_NS, SPANS_A_TRACE = 1_790_000_000 * 10**9, 6


def test_every_call_is_fetched_from_a_store_that_limits_spans_as_cassandra_does(capsys):
    def trace(number):
        start = START_NS + number * 10**9
        place = {"traceId": f"{number + 1:032x}", "startTimeUnixNano": start, "endTimeUnixNano": start + 1}
        return [span(ending(), **place), *(span({}, **place) for _ in range(SPANS_A_TRACE - 1))]

    spans = [each for number in range(1200) for each in trace(number)]

    def answer(request):
        address = urlsplit(request.path)
        if address.path.endswith("/services"):
            return whole({"services": ["shop"]})
        query = dict(parse_qsl(address.query))
        since, until = (
            datetime.fromisoformat(query[f"query.start_time_{side}"]).timestamp() * 1e9
            for side in ("min", "max")
        )
        found = [each for each in spans if since <= each["startTimeUnixNano"] <= until]
        return whole({"result": json.loads(line(*found[: 3 * int(query["query.num_traces"])]))})

    with ScriptedServer(answer) as jaeger:
        url = f"http://127.0.0.1:{jaeger.server_port}"
        assert main(["report", "--jaeger", url, "--since", "2026-09-01T00:00", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["calls"] == 1200
