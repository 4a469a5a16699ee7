"""Replies from real servers, replayed through the real clients."""

from collections import Counter

import pytest

from tests.support.apis import Api
from tests.support.paths import create, paths, raw, stream, streaming_response_lines
from tests.support.recordings import FOLDER, recordings
from tests.support.scripted import Script

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the recordings are not part of the project")

# llama-server's recordings are named for what really happened.
TRUTH = {
    "natural": "end_of_turn",
    "eos_on_last_token": "end_of_turn",
    "max_tokens": "max_tokens",
    "ctx_midgen": "server_limit",
    "ctx_prompt": "prompt_too_long",
    **dict.fromkeys(["stop_hit", "stop_at_start", "stop_set_not_hit"], "end_or_stop"),
}
TRUTH_BY_API = {
    Api.MESSAGES: {
        "stop_hit": "stop_sequence",
        "stop_at_start": "stop_sequence",
        "stop_set_not_hit": "end_of_turn",
    },
    Api.RESPONSES: {"ctx_midgen": "end_of_turn"},  # `completed`, short of the limit: nothing gives it away
}


def reasons_in(recording):
    """For each choice, whether the reply holds a reason. Worked out apart from whystop's readers."""
    said = {}
    for value in recording.values():
        for choice in value.get("choices") or []:
            index = choice.get("index", 0)
            said[index] = said.get(index) or bool(choice.get("finish_reason") or choice.get("finish_details"))
    if said:
        failed = any(value.get("error") for value in recording.values())
        return [said[index] or failed for index in sorted(said)]
    has_one = any(f'"{name}"' in recording.body for name in ("status", "stop_reason", "error"))
    is_no_reply = not recording.values()  # which is an error
    return [has_one or is_no_reply] * (recording.request.get("n") or 1)


def replay(path, server, captured, chosen):
    async def use(resource):
        for each in chosen:
            server.will_send(Script([each.body.encode()], each.status, each.content_type))
            body = {name: value for name, value in each.request.items() if name != "stream"}
            unsent = dict.fromkeys(path.ask().keys() - body.keys())
            await path.attempt(resource, extra_body={**unsent, **body})

    before = len(captured.spans())
    path.run(use, server.url)
    spans = captured.spans()[before:]
    causes = [span.attributes.get("whystop.causes", span.attributes["whystop.cause"]) for span in spans]
    return dict(zip([each.name for each in chosen], causes, strict=True))


@pytest.mark.parametrize("path", [path for path in paths(create, stream) if not path.is_async], ids=str)
def test_every_recording(captured, server, path):
    chosen = [
        each
        for each in recordings()
        if each.api is path.api and bool(each.streamed or each.request.get("stream")) == path.streamed
    ]
    assert chosen
    causes = replay(path, server, captured, chosen)
    endings = Counter(cause for listed in causes.values() for cause in listed.split(",") if cause != "queued")
    assert captured.counts() == endings
    for each in chosen:
        listed = causes[each.name].split(",")
        assert [cause not in ("unknown", "stream_cut") for cause in listed] == reasons_in(each), each.name
        if each.status != 200:
            assert set(listed) <= {"error", "prompt_too_long"}, each.name
        if each.source.startswith("llama-server:"):
            truth = {**TRUTH, **TRUTH_BY_API.get(each.api, {})}
            assert listed == [truth[each.source.partition(":")[2]]], each.name

    as_bytes = path._replace(way=streaming_response_lines if path.streamed else raw, is_async=True)
    assert replay(as_bytes, server, captured, chosen) == causes
