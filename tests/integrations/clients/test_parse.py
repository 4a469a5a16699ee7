"""`parse()` raises after a request that went well. The ending is the reply's, not the exception's."""

import pydantic
import pytest

from tests.support.apis import Api
from tests.support.paths import PATHS, parse
from tests.support.replies import script

FORMAT = {Api.CHAT: "response_format", Api.RESPONSES: "text_format", Api.MESSAGES: "output_format"}


class Answer(pydantic.BaseModel):
    city: str


@pytest.mark.parametrize("path", [path for path in PATHS if path.way is parse], ids=str)
@pytest.mark.parametrize(
    ("text", "reason", "cause", "broken"),
    [
        ('{"city": "Par', "limit", "max_tokens", True),
        ("Paris", "end", "end_of_turn", True),
        ('{"town": "Paris"}', "end", "end_of_turn", False),
    ],
)
def test_a_reply_that_does_not_parse(captured, server, path, text, reason, cause, broken):
    server.will_send(script(path.api, False, [text], reason, 9 if reason == "limit" else 3))
    (raised,) = path.call(server.url, limit=9, **{FORMAT[path.api]: Answer})
    attributes = captured.attributes()
    assert isinstance(raised, Exception)
    assert attributes["whystop.cause"] == cause
    assert attributes.get("whystop.finding.broken_json", False) is broken
    assert (attributes["gen_ai.usage.input_tokens"], attributes["gen_ai.output.type"]) == (9, "json")
    assert "error.type" not in attributes
