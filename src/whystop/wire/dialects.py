"""How servers say that a generation ended."""

from whystop.vocabulary import Cause

CLAIMS = {
    "stop": Cause.END_OF_TURN,
    "length": Cause.MAX_TOKENS,
    "tool_calls": Cause.TOOL_CALL,
    "function_call": Cause.TOOL_CALL,
    "content_filter": Cause.CONTENT_FILTER,
}
