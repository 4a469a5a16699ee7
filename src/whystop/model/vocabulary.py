"""The words that whystop reports. Dashboards and alerts depend on them: add, never rename."""

from enum import Enum
from typing import Literal


class _Word(str, Enum):
    __str__ = str.__str__


class Outcome(_Word):
    COMPLETE = "complete"
    TRUNCATED = "truncated"
    FILTERED = "filtered"
    CANCELLED = "cancelled"
    FAILED = "failed"
    PENDING = "pending"
    UNKNOWN = "unknown"


class Cause(_Word):
    """Why a generation ended. Where several causes fit, the first wins."""

    CONTENT_FILTER = "content_filter"
    REFUSAL = "refusal"
    CANCELLED = "cancelled"
    STREAM_CUT = "stream_cut"
    PROMPT_TOO_LONG = "prompt_too_long"
    ERROR = "error"
    MAX_TOKENS = "max_tokens"
    CONTEXT_WINDOW = "context_window"
    SERVER_LIMIT = "server_limit"
    TIME_LIMIT = "time_limit"
    REPETITION = "repetition"
    UNKNOWN = "unknown"
    PAUSED = "paused"
    QUEUED = "queued"
    TOOL_CALL = "tool_call"
    STOP_SEQUENCE = "stop_sequence"
    CUSTOM_CRITERIA = "custom_criteria"
    END_OR_STOP = "end_or_stop"
    END_OF_TURN = "end_of_turn"


PRECEDENCE = {cause: rank for rank, cause in enumerate(Cause)}

OUTCOME_OF = {
    Cause.CONTENT_FILTER: Outcome.FILTERED,
    Cause.REFUSAL: Outcome.FILTERED,
    Cause.CANCELLED: Outcome.CANCELLED,
    Cause.STREAM_CUT: Outcome.FAILED,
    Cause.PROMPT_TOO_LONG: Outcome.FAILED,
    Cause.ERROR: Outcome.FAILED,
    Cause.MAX_TOKENS: Outcome.TRUNCATED,
    Cause.CONTEXT_WINDOW: Outcome.TRUNCATED,
    Cause.SERVER_LIMIT: Outcome.TRUNCATED,
    Cause.TIME_LIMIT: Outcome.TRUNCATED,
    Cause.REPETITION: Outcome.TRUNCATED,
    Cause.UNKNOWN: Outcome.UNKNOWN,
    Cause.PAUSED: Outcome.PENDING,
    Cause.QUEUED: Outcome.PENDING,
    Cause.TOOL_CALL: Outcome.COMPLETE,
    Cause.STOP_SEQUENCE: Outcome.COMPLETE,
    Cause.CUSTOM_CRITERIA: Outcome.COMPLETE,
    Cause.END_OR_STOP: Outcome.COMPLETE,
    Cause.END_OF_TURN: Outcome.COMPLETE,
}


def name_ending(outcome: str, cause: str) -> str:
    """Join the two words, as in "truncated (max_tokens)", or give one where they are the same."""
    return f"{cause}" if cause == outcome else f"{outcome} ({cause})"


class Evidence(_Word):
    REPORTED = "reported"
    INFERRED = "inferred"


class Source(_Word):
    """Who cancelled. `whystop.cancel` takes any other name too."""

    CLIENT_TIMEOUT = "client_timeout"
    DEADLINE = "deadline"
    CALLER_DISCONNECT = "caller_disconnect"
    SIBLING_FAILED = "sibling_failed"
    TASK_CANCELLED = "task_cancelled"
    CONSUMER_CLOSED = "consumer_closed"
    CONSUMER_ERROR = "consumer_error"
    ABANDONED = "abandoned"
    SHUTDOWN = "shutdown"
    SERVER = "server"


_REQUEST: Literal["request"] = "request"
_OUTPUT: Literal["output"] = "output"


class Finding(_Word):
    """A fault of a request or an output. Each has a name, a place, a remedy, and whether it is suspect."""

    kind: Literal["request", "output"]
    remedy: str
    suspect: bool

    def __new__(
        cls, name: str, kind: Literal["request", "output"] = _OUTPUT, remedy: str = "", suspect: bool = False
    ) -> "Finding":
        finding = str.__new__(cls, name)
        finding._value_, finding.kind, finding.remedy, finding.suspect = name, kind, remedy, suspect
        return finding

    STOP_INVALID = ("stop_invalid", _REQUEST, "Send only the stops that this model and API take.")
    STOP_TOO_GENERIC = (
        "stop_too_generic",
        _REQUEST,
        "Unless you want to end at the first one, use a stop that no answer holds.",
    )
    STOP_SHADOWED = (
        "stop_shadowed",
        _REQUEST,
        "Remove the stop that can never fire, or lengthen the one that hides it.",
    )
    STOP_ESCAPED = (
        "stop_escaped",
        _REQUEST,
        "Send the real character, and look for a second round of escaping.",
    )
    STOP_INVISIBLE = ("stop_invisible", _REQUEST, "Retype the stop without its hidden characters.")
    STOP_BREAKS_JSON = ("stop_breaks_json", _REQUEST, "Drop that stop when asking for tools or JSON.")
    STOP_OVERLAPS_CONTROL = ("stop_overlaps_control", _REQUEST, "Use the whole control token, or its id.")
    LIMIT_TOO_SMALL = ("limit_too_small", _REQUEST, "Raise the limit, or drop the stop.")
    LIMIT_IMPLICIT = ("limit_implicit", _REQUEST, "Set the number of new tokens yourself.")
    EOS_MISSING = ("eos_missing", _REQUEST, "Set eos_token_id, so that the model can end by itself.")
    STOP_IN_PROMPT = (
        "stop_in_prompt",
        _REQUEST,
        "Unless it separates your examples, choose a stop that is not in the prompt.",
    )
    PROMPT_INVISIBLE = ("prompt_invisible", _REQUEST, "Remove the hidden characters from the prompt.")

    MISLABELLED = (
        "mislabelled",
        _OUTPUT,
        "Compare this server's counts with the limit, and do not trust its finish reason.",
        True,
    )
    EMPTY_OUTPUT = ("empty_output", _OUTPUT, "Check the prompt's last turn and the chat template.", True)
    REASONING_EXHAUSTED = (
        "reasoning_exhausted",
        _OUTPUT,
        "Raise the limit or lower the reasoning effort.",
        True,
    )
    BROKEN_JSON = ("broken_json", _OUTPUT, "Ask for a strict schema, and validate the JSON before use.", True)
    STOP_PREMATURE = (
        "stop_premature",
        _OUTPUT,
        "Use a stop that cannot occur before the answer is over.",
        True,
    )
    UNFINISHED = (
        "unfinished",
        _OUTPUT,
        "Check the stops, and any cap in the server or a gateway.",
        True,
    )
    STOP_MISSED = (
        "stop_missed",
        _OUTPUT,
        "Check that the server and any gateway apply stops and know the model's end tokens.",
        True,
    )
    STOP_NEAR_MISS = (
        "stop_near_miss",
        _OUTPUT,
        "Add the spelling that the model really writes to the stops.",
        True,
    )
    CONTROL_TOKEN_LEAK = (
        "control_token_leak",
        _OUTPUT,
        "Check that the chat template and the end tokens are the model's own.",
        True,
    )
    REPETITION_LOOP = (
        "repetition_loop",
        _OUTPUT,
        "Add a repetition penalty or change the prompt, as more tokens will not help.",
        True,
    )
    REPEATED_TOOL_CALL = (
        "repeated_tool_call",
        _OUTPUT,
        "Check that the tool's result reaches the model, and cap the agent's steps.",
        True,
    )
    TOOL_CALL_MISSING = (
        "tool_call_missing",
        _OUTPUT,
        "Check that the server has tool calling on, with the parser for this model.",
        True,
    )
    IGNORE_EOS_DROPPED = (
        "ignore_eos_dropped",
        _OUTPUT,
        "Check that the server reads ignore_eos, and that no gateway drops it.",
        True,
    )
    LIMIT_IGNORED = ("limit_ignored", _OUTPUT, "Send the limit under the name that this server reads.", True)
    LOW_HEADROOM = ("low_headroom", _OUTPUT, "Raise the limit before replies are cut.")


SUSPECT_FINDINGS = frozenset(finding for finding in Finding if finding.suspect)
