"""Which of 24 kinds of ending an instrumentation shows, through the real client over loopback.

The rule: a kind is shown if the call's spans hold an attribute, event or status whose value matches its
pattern, and which a call with the same request and a natural end does not have. A value may be a whole JSON
document, so an instrumentation that exports the reply itself gets credit for whatever the reply says.
"""

import asyncio
import contextlib
import gc
import json
import logging
import re
import sys
import time

import openai
import pydantic

from tests.benchmarks.cost import sdk
from tests.benchmarks.cost.rivals import TURN_ON
from tests.support.scripted import HANG, RESET, ScriptedServer, chunk, completion, sse, usage, whole

ASK = {"model": "a-model", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 16, "stop": ["FIN"]}
RESPOND = {"model": "a-model", "input": "Hi", "max_output_tokens": 16}
CUT = r"\blength\b|^max_tokens$|LengthFinishReason"
LEFT = r"abandon|closed|cancel|abort|GeneratorExit|incomplete|unfinished"
BROKEN = r"stream_cut|incomplete|unfinished|Error"


class Answer(pydantic.BaseModel):
    city: str


def cut(text="It was a", **message):
    body = completion(text, "length", 16)
    body["choices"][0]["message"].update(message)
    return body


def response(status):
    content = [{"type": "output_text", "text": "It was a", "annotations": []}]
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    tokens = 16 if status == "incomplete" else 3
    return {
        **{"id": "resp_1", "object": "response", "created_at": 1, "model": "a-model", "status": status},
        "incomplete_details": {"reason": "max_output_tokens"} if status == "incomplete" else None,
        "output": [{"type": "message", "id": "m", "role": "assistant", "status": status, "content": content}],
        "usage": {"input_tokens": 9, "output_tokens": tokens, "total_tokens": 9 + tokens, **details},
        **{"tools": [], "tool_choice": "auto", "parallel_tool_calls": True},
    }


def response_stream(status):
    opening = {
        "type": "response.created",
        "response": {**response("in_progress"), "output": [], "usage": None},
    }
    return sse(opening, {"type": f"response.{status}", "response": response(status)}, done=False)


def legacy(reason, tokens):
    choices = [{"index": 0, "text": "It was a", "finish_reason": reason}]
    return whole({**completion(tokens=tokens), "object": "text_completion", "choices": choices})


def create(client):
    client.chat.completions.create(**ASK)


def stream(client):
    return client.chat.completions.create(**ASK, stream=True, timeout=1)


def read_all(client):
    list(stream(client))


def leave(client):
    for _ in stream(client):
        break


def close(client):
    with stream(client) as chunks:
        next(iter(chunks))


def helper(client):
    with client.chat.completions.stream(**ASK) as events:
        list(events)


def streaming_response(client):
    with client.chat.completions.with_streaming_response.create(**ASK, stream=True) as raw:
        list(raw.iter_lines())


def interrupted(by_timeout):
    async def main(url):
        async def read():
            async for _ in await client.chat.completions.create(**ASK, stream=True):
                pass

        async with openai.AsyncOpenAI(base_url=url, api_key="key") as client:
            task = asyncio.ensure_future(asyncio.wait_for(read(), 1) if by_timeout else read())
            await asyncio.wait([task], timeout=3 if by_timeout else 1)
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    return lambda client: asyncio.run(main(client.base_url))


FIRST = {**chunk(), "choices": [{"index": 0, "delta": {"role": "assistant", "content": "It was"}}]}
NATURAL = whole(completion(stop_reason=None))
NATURAL_STREAM = sse(FIRST, chunk(" a day.", "stop"))
CUT_STREAM = sse(FIRST, chunk(" a", "length"))
STALLED = sse(FIRST, HANG)
TOOL = [{"id": "c", "type": "function", "function": {"name": "f", "arguments": '{"city": "Par'}}]
THOUGHT = {**usage(16), "completion_tokens_details": {"reasoning_tokens": 16}}
MIXED = [
    {**completion(reason=r)["choices"][0], "index": i}
    for i, r in enumerate(("stop", "length", "content_filter"))
]

# name: (what the application does, the reply, the control's reply, patterns that must all match)
KINDS = {
    "natural end": (create, NATURAL, whole(cut()), [r"\bstop\b|end_of_turn"]),
    "named stop": (create, whole(completion(stop_reason="FIN")), NATURAL, [r"FIN|^stop_sequence$"]),
    "length": (create, whole(cut()), NATURAL, [CUT]),
    "length in tool JSON": (create, whole(cut(None, tool_calls=TOOL)), NATURAL, [CUT]),
    "all tokens on reasoning": (create, whole({**cut(""), "usage": THOUGHT}), NATURAL, [CUT]),
    "content filter": (create, whole(completion(reason="content_filter")), NATURAL, ["content_filter"]),
    "three mixed choices": (
        lambda client: client.chat.completions.create(**ASK, n=3),
        whole({**completion(tokens=22), "choices": MIXED}),
        NATURAL,
        [r"\blength\b|max_tokens", "content_filter"],
    ),
    "stream read in full": (read_all, CUT_STREAM, NATURAL_STREAM, [CUT]),
    "stream left by break": (leave, STALLED, None, [LEFT]),
    "stream closed": (close, STALLED, None, [LEFT]),
    "stream never read": (stream, STALLED, None, [LEFT]),
    "task cancelled": (interrupted(False), STALLED, None, [r"(?i)cancel"]),
    "asyncio timeout": (interrupted(True), STALLED, None, [r"TimeoutError|deadline"]),
    "read timeout": (read_all, STALLED, None, [r"Timeout|client_timeout"]),
    "clean early end": (read_all, sse(FIRST, done=False), None, [BROKEN]),
    "connection reset": (read_all, sse(FIRST, 0.2, RESET), None, [BROKEN]),
    "error event": (read_all, sse(FIRST, {"error": {"message": "busy"}}), None, [r"Error|^error$"]),
    "Responses incomplete": (
        lambda client: client.responses.create(**RESPOND),
        whole(response("incomplete")),
        whole(response("completed")),
        [rf"{CUT}|\bincomplete\b"],
    ),
    "Responses incomplete, streamed": (
        lambda client: list(client.responses.create(**RESPOND, stream=True)),
        response_stream("incomplete"),
        response_stream("completed"),
        [rf"{CUT}|\bincomplete\b"],
    ),
    "parse() cut": (
        lambda client: client.chat.completions.parse(**ASK, response_format=Answer),
        whole(cut('{"city": "Par')),
        whole(completion('{"city": "Paris"}')),
        [CUT],
    ),
    "stream() helper": (helper, CUT_STREAM, NATURAL_STREAM, [CUT]),
    "with_raw_response": (
        lambda client: client.chat.completions.with_raw_response.create(**ASK).parse(),
        whole(cut()),
        NATURAL,
        [CUT],
    ),
    "with_streaming_response": (streaming_response, CUT_STREAM, NATURAL_STREAM, [CUT]),
    "legacy completions": (
        lambda client: client.completions.create(model="a-model", prompt="Hi", max_tokens=16),
        legacy("length", 16),
        legacy("stop", 3),
        [CUT],
    ),
}


def main(name):
    logging.disable(logging.CRITICAL)
    provider, processor, _ = sdk.set_up(keep_spans=True)
    TURN_ON[name](provider, processor)

    def facts(use, script):
        processor.spans.clear()
        server.will_send(script)
        with contextlib.suppress(Exception):
            use(client)
        gc.collect()
        time.sleep(0.1)
        found = set()
        for span in processor.spans:
            found.add(("status", span.status.description or ""))
            for holder in (span, *span.events):
                found.update((key, str(value)) for key, value in (holder.attributes or {}).items())
        return found

    shown = {}
    with ScriptedServer() as server, openai.OpenAI(base_url=server.url, api_key="k", max_retries=0) as client:
        for kind, (use, script, control, patterns) in KINDS.items():
            ordinary = facts(use, control) if control else facts(read_all, NATURAL_STREAM)
            # A stack trace quotes source code, in which any word may stand.
            telling = [value for key, value in facts(use, script) - ordinary if "stacktrace" not in key]
            shown[kind] = all(any(re.search(pattern, value) for value in telling) for pattern in patterns)
    print(json.dumps(shown))


if __name__ == "__main__":
    main(sys.argv[1])
