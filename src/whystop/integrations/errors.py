"""What an exception from a generating call says about its ending."""

from whystop.context.sources import source_of
from whystop.formats import read_error
from whystop.model import Interruption
from whystop.model.vocabulary import Cause, Source
from whystop.runtime import faults

# By name, because we import none of httpx, httpx2, requests and aiohttp, and each version uses another.
_TIMEOUTS = frozenset({"APITimeoutError", "TimeoutException", "Timeout", "ReadTimeoutError"})
_BROKEN_MID_CALL = frozenset(
    {"ReadError", "RemoteProtocolError", "ProtocolError", "ClientPayloadError", "ServerDisconnectedError"}
)
_TRANSPORT = frozenset({"APIConnectionError", "TransportError", "DecodingError", "ClientError", "OSError"})
# Celery's and RQ's, which a signal raises wherever the task happens to be.
_DEADLINES = frozenset({"SoftTimeLimitExceeded", "JobTimeoutException"})
_MOST_CAUSES = 4
_SAID_BY_A_SERVER = frozenset({"OpenAIError", "AnthropicError"})


def interruption_of(error: BaseException, mid_reply: bool = False) -> Interruption:
    """Never raises. `mid_reply` says that the server had begun to answer."""
    name = type(error).__name__
    try:
        if not isinstance(error, Exception):
            return Interruption(Cause.CANCELLED, source_of(error))
        if is_deadline(error):
            return Interruption(Cause.CANCELLED, Source.DEADLINE.value)
        own = _lineage(error)
        # requests keeps the error beneath as an argument; the clients chain theirs.
        beneath = _lineage(error.__cause__ or next(iter(error.args), None)) if own & _TRANSPORT else set()
        if (own | beneath) & _TIMEOUTS or (mid_reply and "TimeoutError" in own):
            return Interruption(Cause.CANCELLED, Source.CLIENT_TIMEOUT.value, name)
        if (own | beneath) & _BROKEN_MID_CALL or (mid_reply and own & _TRANSPORT):
            return Interruption(Cause.STREAM_CUT, error_type=name)
        if own & _SAID_BY_A_SERVER:
            said = _read(vars(error))
            # Inside a stream every error has the same class, so only its code tells them apart.
            return said._replace(error_type=(said.error_type if mid_reply else None) or name)
    except Exception:
        faults.report("classify")
    return Interruption(Cause.ERROR, error_type=name)


def is_deadline(error: BaseException | None) -> bool:
    """Whether a task queue's time limit raised it, or the error that a client has wrapped in it."""
    for _ in range(_MOST_CAUSES):
        if error is None:
            break
        if _lineage(error) & _DEADLINES:
            return True
        error = error.__cause__
    return False


def _lineage(error: object) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _read(members: dict[str, object]) -> Interruption:
    # The second name of each pair is openai 0.28's.
    status = members.get("status_code", members.get("http_status"))
    return read_error(
        status if isinstance(status, int) else None, members.get("body", members.get("json_body"))
    )
