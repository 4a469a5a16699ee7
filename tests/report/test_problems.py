"""The rows of suspect endings: what they say, and what they cost."""

import socket
import sys

import pytest

from tests.report.spans import ending, report_of, summary
from whystop.cli.views.page import render
from whystop.report import prices, problems


def cut(limit, **more):
    return ending("max_tokens", limit, limit, whystop__summary=summary("max_tokens", limit), **more)


def failed(error):
    return ending("error", None, error__type=error, whystop__summary=summary("error", error_type=error))


def said(report):
    return [(problem["count"], problem["summary"].partition(";")[0]) for problem in report["problems"]]


def test_several_limits_are_one_problem_whose_summary_is_an_example(tmp_path):
    report = report_of(tmp_path, cut(200), cut(50), cut(800), cut(200))
    assert said(report) == [(4, "Cut at the limit of 200 tokens")]
    assert "For example: Cut at the limit of 200" in render(report)


def test_several_errors_give_several_rows(tmp_path):
    report = report_of(tmp_path, failed("503"), failed("429"), failed("429"))
    assert said(report) == [(2, "The call failed (429)"), (1, "The call failed (503)")]


def test_another_choice_has_a_row_that_claims_nothing_of_the_first(tmp_path):
    both = ending("content_filter", whystop__causes="max_tokens,content_filter", whystop__summary="Blocked.")
    rows = report_of(tmp_path, both)["problems"]
    assert [(row["cause"], row["summary"]) for row in rows] == [
        ("max_tokens", None),
        ("content_filter", "Blocked."),
    ]


def test_rows_past_the_cap_claim_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(problems, "_MOST_KINDS", 1)
    other, _ = report_of(tmp_path, failed("a"), failed("b"), failed("c"))["problems"]
    assert (other["count"], other["summary"], other["error_type"]) == (2, None, None)


def test_problems_rank_by_the_tokens_thrown_away(tmp_path):
    report = report_of(
        tmp_path,
        *[ending("refusal", 5000)] * 9,
        *[ending("cancelled", 30, whystop__token__estimated=True)] * 5,
        *[ending("stream_cut", 70)] * 3,
        ending("max_tokens", None, 400, whystop__causes="max_tokens,max_tokens"),
        ending(tokens=900, limit=1000, findings=["repetition_loop"]),
        ending("max_tokens", whystop__outcome="complete", whystop__suspect=False),
    )
    assert [(row["cause"], row["wasted_tokens"], row["wasted_estimated"]) for row in report["problems"]] == [
        ("end_of_turn", 900, False),
        ("max_tokens", 800, False),
        ("stream_cut", 210, False),
        ("cancelled", 150, True),
        ("refusal", 0, False),
    ]
    assert (report["wasted_tokens"], report["wasted_usd"]) == (2060, None)


@pytest.fixture
def dollars(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("prices must come with no network"))
    prices.price_of.cache_clear()

    def of(model, address):
        named = {"model": model, "gen_ai.provider.name": "openai", "server.address": address}
        return report_of(tmp_path, *[cut(1000, **named)] * 3)["problems"][0]["wasted_usd"]

    yield of
    prices.price_of.cache_clear()


def test_money_comes_from_the_bundled_prices(dollars):
    # OpenAI lists this snapshot at $10 for a million output tokens.
    assert dollars("gpt-4o-2024-08-06", "api.openai.com") == pytest.approx(0.03)
    assert dollars("gpt-4o-2024-08-06", "gateway.test") == pytest.approx(0.03)
    assert dollars("deepseek-chat", "api.deepseek.com") > 0
    assert dollars("our-own-model", "localhost") is None


def test_no_money_without_the_package(dollars, monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    assert dollars("gpt-4o", "api.openai.com") is None
