"""The verdict on one made-up chat reply."""

import whystop
from tests.support.scripted import completion


def verdict(text, reason="stop", tokens=30, message=None, choice=None, **request):
    reply = completion(text, reason, tokens, **choice or {})
    reply["choices"][0]["message"] |= message or {}
    (ending,) = whystop.explain({"model": "local", "messages": [], **request}, reply)
    return ending


def cut(text, **options):
    """Of a reply that ran into its limit."""
    return verdict(text, "length", 500, max_tokens=500, **options)


def calling(*arguments, name="look_up"):
    """A message with a tool call for each of these arguments."""
    functions = [{"name": name, "arguments": each} for each in arguments]
    return {"tool_calls": [{"id": "call", "type": "function", "function": each} for each in functions]}
