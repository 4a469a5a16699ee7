"""The words that whystop reports. Dashboards and alerts depend on them: add, never rename."""

from enum import Enum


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
    """In order of precedence: where several fit, the first wins."""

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


class Finding(_Word):
    STOP_INVALID = "stop_invalid"
    STOP_TOO_GENERIC = "stop_too_generic"
    STOP_SHADOWED = "stop_shadowed"
    STOP_ESCAPED = "stop_escaped"
    STOP_INVISIBLE = "stop_invisible"
    STOP_BREAKS_JSON = "stop_breaks_json"
    STOP_OVERLAPS_CONTROL = "stop_overlaps_control"
    LIMIT_TOO_SMALL = "limit_too_small"
    LIMIT_IMPLICIT = "limit_implicit"
    EOS_MISSING = "eos_missing"
    STOP_IN_PROMPT = "stop_in_prompt"
    PROMPT_INVISIBLE = "prompt_invisible"

    MISLABELLED = "mislabelled"
    EMPTY_OUTPUT = "empty_output"
    REASONING_EXHAUSTED = "reasoning_exhausted"
    BROKEN_JSON = "broken_json"
    STOP_PREMATURE = "stop_premature"
    STOP_MISSED = "stop_missed"
    STOP_NEAR_MISS = "stop_near_miss"
    CONTROL_TOKEN_LEAK = "control_token_leak"
    REPETITION_LOOP = "repetition_loop"
    LIMIT_IGNORED = "limit_ignored"
    LOW_HEADROOM = "low_headroom"


# Output findings that make an ending suspect even when it is complete.
SUSPECT_FINDINGS = frozenset(
    {
        Finding.MISLABELLED,
        Finding.EMPTY_OUTPUT,
        Finding.REASONING_EXHAUSTED,
        Finding.BROKEN_JSON,
        Finding.STOP_PREMATURE,
        Finding.STOP_MISSED,
        Finding.STOP_NEAR_MISS,
        Finding.CONTROL_TOKEN_LEAK,
        Finding.REPETITION_LOOP,
        Finding.LIMIT_IGNORED,
    }
)


class Api(_Word):
    CHAT = "chat"
    COMPLETIONS = "completions"
    RESPONSES = "responses"
    MESSAGES = "messages"
    TRANSFORMERS = "transformers"
