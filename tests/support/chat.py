"""One chat completion through the real openai client."""

import openai

from tests.support.scripted import completion, whole


def ask(server, reply=None, **options):
    """`reply` is a script, or the body of a whole reply. A stream is read to its end."""
    reply = reply or completion()
    server.will_send(whole(reply) if isinstance(reply, dict) else reply)
    if not hasattr(server, "client"):
        server.client = openai.OpenAI(base_url=server.url, api_key="key", max_retries=0)
    result = server.client.chat.completions.create(**{"model": "asked-model", "messages": [], **options})
    return list(result) if options.get("stream") else result


def ask_and_be_cut(server, **options):
    return ask(server, completion("It was a", "length", 3), **{"max_tokens": 3, **options})
