"""The real client against `transformers serve` and a real model."""

import pytest

from tests.support.apis import Api
from tests.support.paths import create, paths, stream
from tests.support.real_server import MODEL, real_server_url

QUESTION = [{"role": "user", "content": "What is the capital of France?"}]


def call(path, **options):
    last = path.call(real_server_url(), model=MODEL, temperature=0, **options)[-1]
    assert not isinstance(last, Exception)


@pytest.mark.parametrize(
    "path", [p for p in paths(create, stream, api=Api.CHAT) if p.is_async == p.streamed], ids=str
)
def test_chat(captured, path):
    for options in ({"limit": 60}, {"limit": 3}, {"limit": 60, "stop": [" is"]}):
        call(path, messages=QUESTION, **options)
    natural, cut, stopped = (span.attributes for span in captured.spans())
    assert (natural["whystop.cause"], natural["whystop.suspect"]) == ("end_of_turn", False)
    assert (cut["whystop.cause"], cut["whystop.token.remaining"]) == ("max_tokens", 0)
    assert (stopped["whystop.cause"], stopped["whystop.stop.sequence"]) == ("stop_sequence", " is")


@pytest.mark.parametrize(
    "path", [p for p in paths(create, stream, api=Api.RESPONSES) if not p.is_async], ids=str
)
def test_a_cut_response_is_caught_whatever_it_says(captured, path):
    call(path, input=QUESTION[0]["content"], limit=3)
    assert captured.attributes()["whystop.cause"] == "max_tokens"
