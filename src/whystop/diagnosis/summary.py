"""One sentence on what happened and what to do. It quotes no prompt, output or error message."""

from whystop.diagnosis.cause import Verdict
from whystop.diagnosis.remedies import REMEDIES
from whystop.records import Generation, Request
from whystop.vocabulary import Cause, Finding, Outcome, Source

_CAUSES = {
    Cause.CONTENT_FILTER: "A content filter blocked it; review the prompt and the filter's settings.",
    Cause.REFUSAL: "The model refused; review the prompt.",
    Cause.STREAM_CUT: "The reply broke off with no finish reason{error}; check the server and any proxy.",
    Cause.PROMPT_TOO_LONG: "The server refused the prompt for its length; shorten it or lower the limit.",
    Cause.ERROR: "The call failed{error}; see the application's own error handling for the message.",
    Cause.MAX_TOKENS: "Cut at the limit of {limit} tokens; raise the limit or ask for a shorter answer.",
    Cause.CONTEXT_WINDOW: "Cut by a full context window; shorten the prompt.",
    Cause.SERVER_LIMIT: "Cut by the context or a cap of the server's; shorten the prompt or set a limit.",
    Cause.TIME_LIMIT: "Cut by a time limit; allow more time or ask for less.",
    Cause.REPETITION: "Ended to break a loop; change the sampling or add a repetition penalty.",
    Cause.UNKNOWN: "The server gave no known reason; do not assume that the reply is whole.",
}

_SOURCES: dict[str | None, str] = {
    Source.CLIENT_TIMEOUT: "The HTTP client timed out; raise its timeout or find why the server is slow.",
    Source.DEADLINE: "A deadline passed; allow more time or ask for less.",
    Source.CALLER_DISCONNECT: "The service's own caller left; compare its timeout with this call's duration.",
    Source.SIBLING_FAILED: "Another task in its group failed; look at that task's error.",
    Source.TASK_CANCELLED: "Its task was cancelled; find who cancels it.",
    Source.CONSUMER_CLOSED: "The application closed the stream early; if that is meant, nothing is wrong.",
    Source.CONSUMER_ERROR: "The application raised while reading the stream; look at its error.",
    Source.ABANDONED: "The stream was left unread and open; close it, so that the server stops too.",
    Source.SHUTDOWN: "The process shut down in mid-reply; let generations finish before it exits.",
    Source.SERVER: "The server aborted it; look at the server's log.",
}


def summarise(
    request: Request,
    generation: Generation,
    verdict: Verdict,
    outcome: Outcome,
    findings: tuple[Finding, ...],
    quote_stops: bool,
) -> str:
    if verdict.cause is Cause.CANCELLED:
        return _SOURCES.get(verdict.source, f"Cancelled by {verdict.source}; look at why it stepped in.")
    if outcome in (Outcome.COMPLETE, Outcome.PENDING):
        return REMEDIES[findings[0]]
    error = f" ({verdict.error_type})" if verdict.error_type else ""
    return _CAUSES[verdict.cause].format(limit=request.limit, error=error)
