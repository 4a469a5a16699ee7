"""The same answer in each wire format, as its server frames it, and the request that asks for it."""

import base64
import json
import struct
from typing import NamedTuple
from zlib import crc32

from tests.support import replies
from tests.support.apis import Api
from tests.support.replies import PIECES
from tests.support.scripted import Script, sse, whole

LIMIT = 3
INPUT = 9
_HI = [{"role": "user", "content": "Hi"}]
_BLOCKS = [{"role": "user", "content": [{"text": "Hi"}]}]


def aws_event(name, payload, kind="event"):
    named = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in named.items()
    )
    data = json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(data) + 16, len(headers))
    message = prelude + struct.pack(">I", crc32(prelude)) + headers + data
    return message + struct.pack(">I", crc32(message))


def as_aws_events(events):
    steps = [aws_event(*item) for event in events for item in event.items()]
    return Script(steps, content_type="application/vnd.amazon.eventstream")


def as_aws_chunks(events):
    return as_aws_events(
        {"chunk": {"bytes": base64.b64encode(json.dumps(e).encode()).decode()}} for e in events
    )


def as_lines(events):
    return Script([json.dumps(e).encode() + b"\n" for e in events], content_type="application/x-ndjson")


def as_array(events):
    steps = [(",\r\n" if at else "[") + json.dumps(event, indent=2) + "\n" for at, event in enumerate(events)]
    return Script([step.encode() for step in (*steps, "]")])


def as_sse(events):
    return sse(*events, done=False)


def gemini(parts, reason=None, tokens=LIMIT, **usage):
    candidate = {"content": {"role": "model", "parts": parts}} | ({"finishReason": reason} if reason else {})
    counts = {"promptTokenCount": INPUT, "candidatesTokenCount": tokens, "totalTokenCount": INPUT + tokens}
    return {"candidates": [candidate], "usageMetadata": counts | usage, "modelVersion": "served-model"}


def _gemini(pieces, reason):
    events = [gemini([{"text": piece}], tokens=at) for at, piece in enumerate(pieces, 1)]
    return gemini([{"text": "".join(pieces)}], reason), [*events, gemini([{"text": ""}], reason)]


def converse(content, reason, tokens=LIMIT, **usage):
    counts = {"inputTokens": INPUT, "outputTokens": tokens, "totalTokens": INPUT + tokens} | usage
    output = {"message": {"role": "assistant", "content": content}}
    return {"output": output, "stopReason": reason, "usage": counts, "metrics": {"latencyMs": 1}}


def _converse(pieces, reason):
    reply = converse([{"text": "".join(pieces)}], reason)
    return reply, [
        {"messageStart": {"role": "assistant"}},
        *({"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": piece}}} for piece in pieces),
        {"contentBlockStop": {"contentBlockIndex": 0}},
        {"messageStop": {"stopReason": reason}},
        {"metadata": {"usage": reply["usage"], "metrics": reply["metrics"]}},
    ]


def _llama(pieces, reason):
    def part(text, tokens, reason=None, prompt=None):
        counts = {"prompt_token_count": prompt, "generation_token_count": tokens}
        return {"generation": text, **counts, "stop_reason": reason}

    metrics = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": INPUT, "outputTokenCount": LIMIT}}
    events = [part(piece, at, prompt=INPUT if at == 1 else None) for at, piece in enumerate(pieces, 1)]
    return part("".join(pieces), LIMIT, reason, INPUT), [*events, part("", LIMIT, reason) | metrics]


def _cohere(pieces, reason):
    tokens = {"input_tokens": INPUT, "output_tokens": LIMIT}
    ending = {"finish_reason": reason, "usage": {"billed_units": tokens, "tokens": tokens}}
    message = {"role": "assistant", "content": [{"type": "text", "text": "".join(pieces)}]}
    deltas = [{"message": {"content": {"text": piece}}} for piece in pieces]
    return {"id": "c-1", "message": message, **ending}, [
        {"id": "c-1", "type": "message-start", "delta": {"message": {"role": "assistant", "content": []}}},
        *({"type": "content-delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "message-end", "delta": ending},
    ]


def _ollama(pieces, reason):
    def part(text, **rest):
        return {
            "model": "served-model",
            "message": {"role": "assistant", "content": text},
            "done": False,
        } | rest

    ending = {"done": True, "done_reason": reason, "prompt_eval_count": INPUT, "eval_count": LIMIT}
    return part("".join(pieces), **ending), [*map(part, pieces), part("", **ending)]


def _of(api):
    return lambda pieces, reason: (replies.body(api, pieces, reason), replies.events(api, pieces, reason))


class Wire(NamedTuple):
    name: str
    paths: tuple[str, str]
    """For a whole reply, and for a stream."""
    asks: object
    """From the limit and the stops."""
    build: object
    frame: object
    words: tuple[str, str]
    """For a natural end, and for the limit."""
    provider: str

    def __str__(self):
        return self.name

    def ask(self, stream=False, limit=LIMIT, stops=()):
        named_in_body = {"stream": stream} if self.paths[0] == self.paths[1] else {}
        return self.asks(limit, list(stops)) | named_in_body

    def values(self, stream, reason="limit", pieces=PIECES):
        """`reason` is "end", "limit" or the server's own word."""
        word = dict(zip(("end", "limit"), self.words, strict=True)).get(reason, reason)
        return self.build(pieces, word)[stream]

    def script(self, stream, reason="limit", pieces=PIECES):
        return (self.frame if stream else whole)(self.values(stream, reason, pieces))


def _same(path):
    return path, path


_INVOKE = ("/model/asked-model/invoke", "/model/asked-model/invoke-with-response-stream")
_GEMINI = "/v1beta/models/asked-model"
_VERTEX = "/v1/projects/p/locations/l/publishers"
_NAMED = {"model": "asked-model", "messages": _HI}
_CLAUDE = ("end_turn", "max_tokens")

CHAT = Wire(
    "chat",
    _same("/v1/chat/completions"),
    lambda limit, stops: _NAMED | {"max_tokens": limit, "stop": stops},
    _of(Api.CHAT),
    lambda events: sse(*events),
    ("stop", "length"),
    "openai",
)
MESSAGES = Wire(
    "messages",
    _same("/v1/messages"),
    lambda limit, stops: _NAMED | {"max_tokens": limit, "stop_sequences": stops},
    _of(Api.MESSAGES),
    as_sse,
    _CLAUDE,
    "anthropic",
)
GEMINI = Wire(
    "gemini",
    (f"{_GEMINI}:generateContent", f"{_GEMINI}:streamGenerateContent?alt=sse"),
    lambda limit, stops: {
        "contents": [{"parts": [{"text": "Hi"}]}],
        "generationConfig": {"maxOutputTokens": limit, "stopSequences": stops},
    },
    _gemini,
    as_sse,
    ("STOP", "MAX_TOKENS"),
    "gcp.gemini",
)
VERTEX = GEMINI._replace(
    name="vertex",
    paths=tuple(f"{_VERTEX}/google/models/asked-model:{m}enerateContent" for m in ("g", "streamG")),
    frame=as_array,
    words=(1, 2),
    provider="gcp.vertex_ai",
)
CONVERSE = Wire(
    "converse",
    ("/model/asked-model/converse", "/model/asked-model/converse-stream"),
    lambda limit, stops: {
        "messages": _BLOCKS,
        "inferenceConfig": {"maxTokens": limit, "stopSequences": stops},
    },
    _converse,
    as_aws_events,
    _CLAUDE,
    "aws.bedrock",
)
NOVA = CONVERSE._replace(name="nova", paths=_INVOKE, frame=as_aws_chunks)
CLAUDE = NOVA._replace(
    name="claude",
    asks=lambda limit, stops: {
        "anthropic_version": "bedrock-2023-05-31",
        "messages": _HI,
        "max_tokens": limit,
        "stop_sequences": stops,
    },
    build=_of(Api.MESSAGES),
)
LLAMA = NOVA._replace(
    name="llama",
    asks=lambda limit, stops: {"prompt": "Hi", "max_gen_len": limit},
    build=_llama,
    words=("stop", "length"),
)
CLAUDE_ON_VERTEX = MESSAGES._replace(
    name="claude-on-vertex",
    paths=_same(f"{_VERTEX}/anthropic/models/asked-model:rawPredict"),
    asks=CLAUDE.asks,
    provider="gcp.vertex_ai",
)
COHERE = Wire(
    "cohere", _same("/v2/chat"), MESSAGES.asks, _cohere, as_sse, ("COMPLETE", "MAX_TOKENS"), "cohere"
)
OLLAMA = Wire(
    "ollama",
    _same("/api/chat"),
    lambda limit, stops: _NAMED | {"options": {"num_predict": limit, "stop": stops}},
    _ollama,
    as_lines,
    ("stop", "length"),
    "ollama",
)
NATIVE = (GEMINI, VERTEX, CONVERSE, NOVA, CLAUDE, LLAMA, COHERE, OLLAMA)
WIRES = (CHAT, MESSAGES, CLAUDE_ON_VERTEX, *NATIVE)


def root(server):
    return server.url.removesuffix("/v1")


def facts(span):
    """What a call for `Wire.ask()` that got `Wire.script()` must give: `CUT_AT_THE_LIMIT`."""
    names = ("whystop.cause", "gen_ai.request.max_tokens", "gen_ai.usage.input_tokens")
    return tuple(map(span.attributes.get, (*names, "gen_ai.usage.output_tokens")))


CUT_AT_THE_LIMIT = ("max_tokens", LIMIT, INPUT, LIMIT)
