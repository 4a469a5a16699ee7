"""Whether an instrumentation gives each ending its true cause and source, with the real client and sockets.

Kinds of ending, API paths and cases from the field are scored apart. `verdicts.py` has how spans are read.
"""

import asyncio
import contextlib
import gc
import inspect
import json
import logging
import sys
import time
from functools import partial
from pathlib import Path

import openai
import pydantic

from benchmarks.cost import sdk
from benchmarks.cost.rivals import TURN_ON
from benchmarks.cost.verdicts import verdict_of
from tests.support.scripted import HANG, RESET, Script, ScriptedServer, chunk, completion, sse, whole

ASK = {"model": "a-model", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 16, "stop": ["FIN"]}
RESPOND = {"model": "a-model", "input": "Hi", "max_output_tokens": 16}
CUT = ("max_tokens", None)
FIELD_CASES = Path(__file__).parents[2] / "tests" / "diagnosis" / "cases" / "endings.jsonl"


class Answer(pydantic.BaseModel):
    city: str


def cut(text="It was a"):
    return completion(text, "length", 16)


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
CUT_STREAM = sse(FIRST, chunk(" a", "length"))
STALLED = sse(FIRST, HANG)

# name: (what the application does, the reply, the true cause and source)
KINDS = {
    "natural end": (create, whole(completion(stop_reason=None)), ("end_of_turn", None)),
    "named stop": (create, whole(completion(stop_reason="FIN")), ("stop_sequence", None)),
    "cut at the limit": (create, whole(cut()), CUT),
    "cut at the limit, and called complete": (create, whole(completion("It was a", "stop", 16)), CUT),
    "cut short of the limit": (create, whole(completion("It was a", "length", 4)), ("server_limit", None)),
    "content filter": (create, whole(completion(reason="content_filter")), ("content_filter", None)),
    "prompt too long": (
        create,
        whole({"error": {"code": "context_length_exceeded", "message": "Too long."}}, 400),
        ("prompt_too_long", None),
    ),
    "stream left by break": (leave, STALLED, ("cancelled", "abandoned")),
    "stream closed": (close, STALLED, ("cancelled", "consumer_closed")),
    "task cancelled": (interrupted(False), STALLED, ("cancelled", "task_cancelled")),
    "asyncio timeout": (interrupted(True), STALLED, ("cancelled", "deadline")),
    "read timeout": (read_all, STALLED, ("cancelled", "client_timeout")),
    "clean early end": (read_all, sse(FIRST, done=False), ("stream_cut", None)),
    "connection reset": (read_all, sse(FIRST, 0.2, RESET), ("stream_cut", None)),
    "error event": (read_all, sse(FIRST, {"error": {"message": "busy"}}), ("error", None)),
}
# Each is one and the same ending, a cut at the limit.
PATHS = {
    "create": (create, whole(cut())),
    "stream": (read_all, CUT_STREAM),
    "Responses": (lambda client: client.responses.create(**RESPOND), whole(response("incomplete"))),
    "Responses, streamed": (
        lambda client: list(client.responses.create(**RESPOND, stream=True)),
        response_stream("incomplete"),
    ),
    "parse()": (
        lambda client: client.chat.completions.parse(**ASK, response_format=Answer),
        whole(cut('{"city": "Par')),
    ),
    "stream() helper": (helper, CUT_STREAM),
    "with_raw_response": (
        lambda client: client.chat.completions.with_raw_response.create(**ASK).parse(),
        whole(cut()),
    ),
    "with_streaming_response": (streaming_response, CUT_STREAM),
    "legacy completions": (
        lambda client: client.completions.create(model="a-model", prompt="Hi", max_tokens=16),
        legacy("length", 16),
    ),
}


def field_cases():
    """Those that the openai client can send, and that say what the cause, outcome or suspicion is."""
    lines = FIELD_CASES.read_text(encoding="utf-8").splitlines()
    for case in map(json.loads, lines):
        expected = {
            key: case["expect"][key] for key in ("cause", "outcome", "suspect") if key in case["expect"]
        }
        if expected and case["api"] != "messages":
            steps = [case["body"].encode(), *([0.2, RESET] if case.get("then") else ())]
            yield (
                case["name"],
                partial(send, case),
                Script(steps, case["status"], case["content_type"]),
                expected,
            )


def send(case, client):
    create = {
        "chat": client.chat.completions,
        "completions": client.completions,
        "responses": client.responses,
    }[case["api"]].create
    known = inspect.signature(create).parameters
    extra = {name: value for name, value in case["request"].items() if name not in known}
    result = create(
        **{name: value for name, value in case["request"].items() if name in known}, extra_body=extra
    )
    return list(result) if case["request"].get("stream") else result


def holds(verdict, expected):
    said = verdict._asdict()
    return all(
        said[key] == value if key == "suspect" else said[key] in value for key, value in expected.items()
    )


def break_verdicts():
    """The mutant: every span still has the server's word, and every suspect one a summary."""
    from whystop.diagnosis import judging
    from whystop.model.vocabulary import Cause

    decide, swaps = judging.decide, {Cause.MAX_TOKENS: Cause.SERVER_LIMIT, Cause.STREAM_CUT: Cause.ERROR}

    def decide_wrongly(*facts):
        verdict = decide(*facts)
        return verdict._replace(
            cause=swaps.get(verdict.cause, verdict.cause), source=verdict.source and "server"
        )

    judging.decide = decide_wrongly


def main(name):
    logging.disable(logging.CRITICAL)
    provider, processor, _ = sdk.set_up(keep_spans=True)
    if name == "mutant":
        break_verdicts()
    TURN_ON[name.replace("mutant", "whystop")](provider, processor)

    def verdict(use, script):
        processor.spans.clear()
        server.will_send(script)
        with contextlib.suppress(Exception):
            use(client)
        deadline = time.monotonic() + 1
        while not processor.spans and time.monotonic() < deadline:
            gc.collect()
            time.sleep(0.1)
        server.queued.clear()
        return verdict_of(processor.spans)

    with ScriptedServer() as server, openai.OpenAI(base_url=server.url, api_key="k", max_retries=0) as client:
        scores = {
            "Kinds of ending": {
                kind: verdict(use, script)[:2] == true for kind, (use, script, true) in KINDS.items()
            },
            "API paths": {path: verdict(use, script)[:2] == CUT for path, (use, script) in PATHS.items()},
            "Cases from the field": {
                case: holds(verdict(use, script), expected) for case, use, script, expected in field_cases()
            },
        }
    print(json.dumps(scores))


if __name__ == "__main__":
    main(sys.argv[1])
