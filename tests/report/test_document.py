"""What the report counts."""

from tests.report.spans import causes, ending, fleet_lines, line, report_of, span
from whystop.model.vocabulary import Finding

SITE = {"code.file.path": "app.py", "code.line.number": 7, "code.function.name": "app.ask"}


def test_groups_come_worst_first_with_their_shares(tmp_path):
    report = report_of(
        tmp_path,
        *[ending(workload="calm")] * 6,
        *[ending(workload="rough")] * 3,
        ending("max_tokens", workload="rough", findings=["broken_json"]),
        line(span(ending()), service__name="api", service__namespace="eu"),
    )
    rough, calm, other = report["groups"]
    assert (report["version"], report["generations"], report["suspect"]) == (1, 11, 1)
    assert (rough["workload"], calm["workload"], other["service"]) == ("rough", "calm", "eu/api")
    cut = {"outcome": "truncated", "cause": "max_tokens", "count": 1, "share": 0.25, "suspect": 1}
    assert rough["causes"][1] == cut
    remedy = Finding.BROKEN_JSON.remedy
    assert rough["findings"] == [{"finding": "broken_json", "count": 1, "share": 0.25, "remedy": remedy}]


def test_each_choice_counts_and_a_queued_call_does_not(tmp_path):
    several = ending("max_tokens", whystop__causes="end_of_turn,max_tokens,max_tokens")
    report = report_of(tmp_path, several, ending("queued"))
    assert (report["calls"], report["suspect"], report["problems"][0]["count"]) == (1, 2, 2)
    assert causes(report) == {"max_tokens": 2, "end_of_turn": 1}


def test_expected_truncation_is_not_suspect_and_gets_no_advice(tmp_path):
    expected = ending(
        "max_tokens",
        whystop__outcome="complete",
        whystop__suspect=False,
        whystop__causes="max_tokens,max_tokens",
    )
    report = report_of(tmp_path, expected)
    assert (report["generations"], report["suspect"], report["groups"][0]["advice"]) == (2, 0, None)


def test_stops_that_fire_never_fire_and_may_have(tmp_path):
    sent = {"gen_ai.request.stop_sequences": ["never", "END"]}
    fired = ending("stop_sequence", whystop__stop__sequence="END", **sent)
    report = report_of(tmp_path, fired, fired, ending("end_or_stop", **sent), ending(**sent))
    assert report["groups"][0]["stops"] == [
        {"stop": "END", "sent": 4, "fired": 2, "may_have_fired": 1},
        {"stop": "never", "sent": 4, "fired": 0, "may_have_fired": 1},
    ]


def test_call_sites_add_up_their_kinds_and_give_traces_of_the_worst(tmp_path):
    cuts = [span(ending("max_tokens", **SITE), -second) for second in range(4)]
    cancelled = ending("cancelled", whystop__cancellation__source="deadline", **SITE)
    elsewhere = ending("error", **{**SITE, "code.line.number": 9})
    report = report_of(tmp_path, *[elsewhere] * 5, cancelled, cancelled, line(*cuts))
    assert [(site["line"], site["suspect"]) for site in report["call_sites"]] == [(7, 6), (9, 5)]
    assert report["call_sites"][0]["trace_ids"] == [cut["traceId"] for cut in cuts[:3]]
    assert report["cancellation_sources"] == [{"source": "deadline", "count": 2, "share": 2 / 11}]


def test_loops_and_failures_stay_out_of_the_advice(tmp_path):
    loops = [ending("max_tokens", 100, findings=["repetition_loop"]), ending("repetition", 90)] * 20
    report = report_of(tmp_path, *[ending(tokens=40)] * 300, *loops, ending("error", 99))
    assert report["groups"][0]["advice"] == {
        "limit": 41,
        "at_least": False,
        "reason": None,
        "suggested": 62,
        "is_guess": False,
        "oversized": False,
    }


def test_a_cut_reply_with_no_count_is_as_long_as_its_limit(tmp_path):
    report = report_of(tmp_path, ending(tokens=40), ending("max_tokens", None))
    advice = report["groups"][0]["advice"]
    assert (advice["limit"], advice["at_least"], advice["reason"]) == (101, True, "cut_replies")


def test_the_timeline_widens_and_keeps_every_ending(tmp_path, monkeypatch):
    monkeypatch.setattr("whystop.report.table._ROWS_AT_A_TIME", 10)
    spans = [span(ending("error" if hour == 40 else "end_of_turn"), hour * 3600) for hour in range(200)]
    timeline = report_of(tmp_path, *map(line, reversed(spans)))["timeline"]
    assert timeline["bucket_seconds"] == 3 * 3600
    assert sum(sum(causes(bucket).values()) for bucket in timeline["buckets"]) == 200
    # The first span ends on 21 September at 14:13.
    assert [b["start"] for b in timeline["buckets"] if "error" in causes(b)] == [
        "2026-09-23T06:00:00.000+00:00"
    ]


def test_calls_group_by_workload_where_one_is_named_and_otherwise_by_origin(tmp_path):
    named = [ending(workload="digest", whystop__origin=origin) for origin in ("GET /a", "GET /b", "GET /c")]
    unnamed = [ending(whystop__origin="GET /a")] * 2
    groups = report_of(tmp_path, *named, *unnamed, ending())["groups"]
    assert [(group["workload"], group["origin"], group["generations"]) for group in groups] == [
        ("digest", None, 3),
        ("default", "GET /a", 2),
        ("default", None, 1),
    ]


def test_a_complete_reply_with_a_finding_is_suspect_in_time_and_in_length(tmp_path):
    report = report_of(
        tmp_path, ending(findings=["broken_json"]), ending(), ending(findings=["low_headroom"])
    )
    histogram = report["groups"][0]["output_tokens"]["histogram"]
    assert (sum(histogram["whole"]), sum(histogram["whole_but_suspect"])) == (3, 1)
    assert report["timeline"]["series"][0]["buckets"][0]["causes"][0]["suspect"] == 1


def test_the_order_of_the_spans_does_not_matter(tmp_path):
    lines = fleet_lines(600)
    assert report_of(tmp_path, *lines) == report_of(tmp_path, *reversed(lines))
