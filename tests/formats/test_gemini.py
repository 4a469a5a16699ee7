from tests.formats.wires import ending
from tests.support.native import GEMINI, gemini


def test_geminis_thinking_counts_against_the_limit_which_it_may_miss_by_a_few():
    cut = ending(GEMINI, gemini([], "MAX_TOKENS", 0, thoughtsTokenCount=97), limit=100)
    assert (cut.cause, cut.findings) == ("max_tokens", ("reasoning_exhausted",))
    assert ending(GEMINI, gemini([{"text": "It"}], "MAX_TOKENS", 20), limit=100).cause == "server_limit"


def test_geminis_blocked_prompt_has_no_candidate():
    assert ending(GEMINI, {"promptFeedback": {"blockReason": "OTHER"}}).cause == "content_filter"
