"""What readers take from usage and from errors, as the real clients' spans show it."""

import signal
import threading

import anthropic
import openai
import pytest

from tests.support.apis import Api, read_request
from tests.support.replies import body, events
from tests.support.scripted import HANG, Script, chunk, sse, whole
from whystop.model import names as names_of

ASK = {"model": "local", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 99}
USAGE = {
    Api.CHAT: {
        "prompt_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 5},
        "completion_tokens_details": {"reasoning_tokens": 2},
    },
    Api.RESPONSES: {
        "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 5},
        "output_tokens_details": {"reasoning_tokens": 2},
    },
    Api.MESSAGES: {
        "cache_read_input_tokens": 4,
        "cache_creation_input_tokens": 5,
        "output_tokens_details": {"thinking_tokens": 2},
    },
}


def ask(server, api=Api.CHAT, stream=False, **more):
    if api is Api.MESSAGES:
        client = anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), api_key="k", max_retries=0)
        reply = client.messages.create(**ASK, stream=stream)
    elif (client := openai.OpenAI(base_url=server.url, api_key="k", max_retries=0)) and api is Api.CHAT:
        reply = client.chat.completions.create(**ASK, stream=stream, **more)
    else:
        reply = client.responses.create(model="local", input="Hi", stream=stream)
    return list(reply) if stream else reply


def ours(captured):
    (only,) = [span.attributes for span in captured.spans() if "whystop.cause" in span.attributes]
    return only


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", USAGE)
def test_cached_and_reasoning_tokens(captured, server, api, stream):
    reply = events(api) if stream else [body(api)]
    last = reply[-2 if stream and api is Api.MESSAGES else -1]
    last.get("response", last)["usage"] |= USAGE[api]
    server.will_send(sse(*reply) if stream else whole(reply[0]))
    ask(server, api, stream)
    names = (names_of.CACHED_TOKENS, names_of.CACHE_WRITTEN_TOKENS, names_of.REASONING_TOKENS)
    assert [ours(captured)[name] for name in names] == [4, 5, 2]


def test_a_refused_call_has_its_status_code_and_parameter_but_not_its_message(captured, server):
    error = {"message": "Hi was no good", "code": "unsupported_parameter", "param": "stop"}
    server.will_send(whole({"error": error}, 400))
    with pytest.raises(openai.BadRequestError):
        ask(server, stop=["END"])
    seen = ours(captured)
    names = (names_of.HTTP_STATUS, names_of.ERROR_CODE, names_of.ERROR_PARAMETER)
    assert [seen[name] for name in names] == [400, "unsupported_parameter", "stop"]
    assert "the server refused its stops" in seen["whystop.summary"]
    assert seen["whystop.finding.stop_invalid"]
    assert "no good" not in str(dict(seen))


def test_an_error_in_mid_stream_has_its_code(captured, server):
    server.will_send(sse(chunk("It"), {"error": {"message": "Full", "code": "context_length_exceeded"}}))
    with pytest.raises(openai.APIError):
        ask(server, stream=True)
    seen = ours(captured)
    assert (seen["whystop.cause"], seen[names_of.ERROR_CODE]) == ("context_window", "context_length_exceeded")
    assert names_of.HTTP_STATUS not in seen


@pytest.mark.parametrize("api", USAGE)
def test_a_page_in_place_of_a_reply(captured, server, api):
    server.will_send(Script([b"<html>Sign in</html>"], content_type="text/html"))
    ask(server, api)
    assert (ours(captured)["whystop.cause"], ours(captured)["error.type"]) == ("error", "not_json")


class SoftTimeLimitExceeded(Exception):
    """As Celery's worker raises it: from the handler of a signal."""


@pytest.mark.parametrize("stream", [False, True])
def test_a_soft_time_limit_is_a_deadline(captured, server, stream):
    def run_out(*_):
        raise SoftTimeLimitExceeded

    def reply(_):
        # It hangs, so the limit is bound to strike while the client waits.
        threading.Timer(0.2, signal.pthread_kill, (threading.main_thread().ident, signal.SIGUSR1)).start()
        return sse(chunk("It"), HANG)

    server.will_send(reply)
    before = signal.signal(signal.SIGUSR1, run_out)
    try:
        with pytest.raises((SoftTimeLimitExceeded, openai.APIConnectionError)):
            ask(server, stream=stream)
    finally:
        signal.signal(signal.SIGUSR1, before)
    seen = ours(captured)
    assert (seen["whystop.cause"], seen["whystop.cancellation.source"]) == ("cancelled", "deadline")


@pytest.mark.parametrize(
    ("host", "provider"),
    [
        ("bedrock-runtime.eu-west-1.amazonaws.com", "aws.bedrock"),
        ("bedrock-mantle.us-east-1.api.aws", "aws.bedrock"),
        ("vpce-1.bedrock-runtime.us-east-1.vpce.amazonaws.com", "aws.bedrock"),
        ("bedrock.example.org", "openai"),
    ],
)
def test_a_bedrock_host(host, provider):
    assert read_request(Api.CHAT, ASK, address=host).provider == provider
