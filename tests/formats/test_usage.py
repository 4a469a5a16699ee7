from tests.support.replies import response
from tests.support.scripted import chunk, usage
from tests.support.verdicts import ending, read


def test_reasoning_that_is_rounded_down_is_no_shortfall():
    reply = response("", "max_output_tokens", 64)
    reply["usage"]["output_tokens_details"] = {"reasoning_tokens": 64}
    result = ending("responses", reply, max_output_tokens=100)
    assert (result.cause, result.findings) == ("max_tokens", ("reasoning_exhausted",))
    assert ending("responses", reply, max_output_tokens=4000).cause == "server_limit"


def test_a_running_total_is_no_closing_usage():
    running = [chunk(text, usage=usage(number)) for number, text in enumerate(["It", " was"], 1)]
    result = ending("chat", running)
    assert (result.cause, result.tokens_generated, result.tokens_estimated) == ("stream_cut", 2, False)
    assert ending("chat", [*running, chunk(usage=usage(2))]).cause == "unknown"


def test_usage_that_came_before_the_text_is_stale():
    _, reply = read("chat", [chunk("It", usage=usage(1)), chunk(" was"), chunk(" a", "stop")])
    assert (reply.output_tokens, reply.generations[0].tokens, reply.input_tokens) == (None, 3, 9)
