"""The same answer in each of the four wire formats, whole or as the events of a stream."""

from tests.support.apis import Api
from tests.support.scripted import chunk, completion, sse, usage, whole

PIECES = ("It", " was", " a")
REASONS = {
    Api.CHAT: {"end": "stop", "limit": "length"},
    Api.COMPLETIONS: {"end": "stop", "limit": "length"},
    Api.RESPONSES: {"end": "completed", "limit": "max_output_tokens"},
    Api.MESSAGES: {"end": "end_turn", "limit": "max_tokens"},
}


def body(api, pieces=PIECES, reason="end", tokens=3):
    """`reason` is "end", "limit" or the server's own word."""
    text, reason = "".join(pieces), REASONS[api].get(reason, reason)
    if api is Api.CHAT:
        return completion(text, reason, tokens)
    if api is Api.COMPLETIONS:
        return {**text_completion(text, reason), "usage": usage(tokens)}
    return response(text, reason, tokens) if api is Api.RESPONSES else message(text, reason, tokens)


def events(api, pieces=PIECES, reason="end", tokens=3):
    """With `tokens=None`, a chat or completions stream has no usage."""
    final = body(api, pieces, reason, tokens or 0)
    if api is Api.RESPONSES:
        return _response_events(pieces, final)
    if api is Api.MESSAGES:
        return _message_events(pieces, final)
    make = chunk if api is Api.CHAT else text_completion
    chunks = [*map(make, pieces), make("", final["choices"][0]["finish_reason"])]
    if api is Api.CHAT:
        chunks[0]["choices"][0]["delta"]["role"] = "assistant"
    return chunks + [{**make(""), "choices": [], "usage": final["usage"]}] * (tokens is not None)


def script(api, stream, *args, **options):
    if not stream:
        return whole(body(api, *args, **options))
    return sse(*events(api, *args, **options), done=api in (Api.CHAT, Api.COMPLETIONS))


def text_completion(text, reason=None, index=0):
    choice = {"index": index, "text": text, "finish_reason": reason}
    return {
        "id": "cmpl-1",
        "object": "text_completion",
        "created": 1,
        "model": "served-model",
        "choices": [choice],
    }


def response(text="It was a", reason="completed", tokens=3, **members):
    is_status = reason in ("completed", "failed", "cancelled", "queued", "in_progress", "incomplete", None)
    content = [{"type": "output_text", "text": text, "annotations": []}]
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": content}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "served-model",
        "status": reason if is_status else "incomplete",
        "incomplete_details": None if is_status else {"reason": reason},
        "output": [item] if text else [],
        "usage": {"input_tokens": 9, "output_tokens": tokens, "total_tokens": 9 + tokens},
        **members,
    }


def message(text="It was a", reason="end_turn", tokens=3, **members):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "served-model",
        "content": [{"type": "text", "text": text}],
        "stop_reason": reason,
        "stop_sequence": None,
        "usage": {"input_tokens": 9, "output_tokens": tokens},
        **members,
    }


def _response_events(pieces, final):
    opening = {**final, "status": "in_progress", "incomplete_details": None, "output": [], "usage": None}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "in_progress", "content": []}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    listed = [
        {"type": "response.created", "response": opening},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.content_part.added", **place, "part": {"type": "output_text", "text": ""}},
        *(
            {"type": "response.output_text.delta", **place, "delta": piece, "logprobs": []}
            for piece in pieces
        ),
        {"type": f"response.{final['status']}", "response": final},
    ]
    return [{**event, "sequence_number": number} for number, event in enumerate(listed)]


def _message_events(pieces, final):
    opening = {**final, "content": [], "stop_reason": None, "usage": {"input_tokens": 9, "output_tokens": 1}}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
    return [
        {"type": "message_start", "message": opening},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": final["stop_reason"], "stop_sequence": None},
            "usage": {"output_tokens": final["usage"]["output_tokens"]},
        },
        {"type": "message_stop"},
    ]
