import pytest

import whystop
from tests.offline.saved import CHAT
from tests.support.scripted import completion
from whystop.offline.documents import LARGEST


@pytest.mark.parametrize(
    ("request_", "response", "message"),
    [
        ("", None, "request: it is empty"),
        (
            '{"model": "a",\n}',
            None,
            r"request:\d:\d+: not valid JSON: a comma comes before a closing bracket",
        ),
        ("{'model': 'a'}", None, "request:1:2: .* straight double quotes"),
        ('{\n// mine\n"model": "a"}', None, "request:2:1: .* no comments"),
        ('{"stop": "a\nb"}', None, "request:1:12: .* raw line break"),
        ("```json\n{}\n```", None, "request:1:1: .* Markdown fence"),
        ('{"model": "a"} {}', None, "request:1:16: .* one at a time"),
        ('{\n"stop": "é"}'.encode("cp1252"), None, "request:2: not UTF-8 text"),
        ("[" * 200_000, None, "request:1: .* nested too deeply"),
        ('{"n": ' + "9" * 5000 + "}", None, "request:1: .* too long"),
        ([CHAT], None, "request: a request is a JSON object, not a list"),
        ({"name": "my-package"}, None, "request: not a request"),
        (completion(), None, "request: this is a reply"),
        ({"stop": ["a", 1]}, None, r'request: "stop"\[1\] is a number'),
        ({"max_tokens": "5"}, None, 'request: "max_tokens" takes a whole number, not a string'),
        (CHAT, CHAT, "response: not a reply .* is it the request"),
        (CHAT, "\n<html>", "response:2: neither JSON nor a stream"),
        (CHAT, "HTTP/1.1 200 OK\nA: b\n", "response:3: there is no body"),
        (CHAT, 'HTTP/1.1 200 OK\n\n{"choices":\n[', "response:4:2: not valid JSON: it ends too soon"),
        (CHAT, 'data: {"choices": []}\n\ndata: {"cho\n\ndata: [DONE]', "response:3: this event is not valid"),
        (CHAT, b"\x1f\x8b\x08\x08", "response:1: not UTF-8 text; save it uncompressed"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_bad_input_names_the_place_and_the_cause(request_, response, message):
    with pytest.raises(ValueError, match=message):
        whystop.explain(request_, response or completion())


def test_size_limit():
    with pytest.raises(ValueError, match="response: larger than the limit of 64 MB"):
        whystop.explain(CHAT, bytes(LARGEST + 1))
