"""What an exception from a generating call says about its ending."""

from whystop.context.sources import source_of
from whystop.formats.errors import cancelled_by, read_error
from whystop.model import Interruption
from whystop.model.vocabulary import Cause, Source
from whystop.process import faults

# By name, because we import none of httpx, httpx2, requests and aiohttp, and each version uses another.
_BROKEN_MID_CALL = frozenset(
    {"ReadError", "RemoteProtocolError", "ProtocolError", "ClientPayloadError", "ServerDisconnectedError"}
)
_TRANSPORT = frozenset({"APIConnectionError", "TransportError", "DecodingError", "ClientError", "OSError"})
_MOST_CAUSES = 4
_SAID_BY_A_SERVER = frozenset({"OpenAIError", "AnthropicError"})


def interruption_of(
    error: BaseException, mid_reply: bool = False, in_http_library: bool = False
) -> Interruption:
    """Tell what an exception means for a call. `mid_reply` says that the server had begun to answer."""
    name = type(error).__name__
    try:
        if not isinstance(error, Exception):
            return Interruption(Cause.CANCELLED, source_of(error))
        timeout = _timeout_in(error, mid_reply or in_http_library)
        if timeout is not None:
            return Interruption(Cause.CANCELLED, timeout.value, None if timeout is Source.DEADLINE else name)
        own = _lineage(error)
        beneath = _lineage(_beneath(error)) if own & _TRANSPORT else set()
        if (own | beneath) & _BROKEN_MID_CALL or (mid_reply and own & _TRANSPORT):
            return Interruption(Cause.STREAM_CUT, error_type=name)
        if own & _SAID_BY_A_SERVER:
            said = _read(vars(error))
            # Inside a stream every error has the same class, so only its code tells them apart.
            return said._replace(error_type=(said.error_type if mid_reply else None) or name)
    except Exception:
        faults.report("classify")
    return Interruption(Cause.ERROR, error_type=name)


def _timeout_in(error: BaseException | None, in_http_library: bool) -> Source | None:
    """Find the timeout that an error stands for."""
    # Clients wrap what they meet, a task queue's time limit included, so the errors beneath count too.
    found = None
    for _ in range(_MOST_CAUSES):
        if error is None or isinstance(getattr(error, "status_code", None), int):  # the server answered
            break
        names = [kind.__name__ for kind in type(error).__mro__]
        source = cancelled_by(*names)
        # A socket and aiohttp raise the built-in `TimeoutError` for the client's own timeout.
        if source is Source.DEADLINE and "TimeoutError" in names and (in_http_library or found):
            source = Source.CLIENT_TIMEOUT
        if source is Source.DEADLINE:
            return source
        found = source if source is Source.CLIENT_TIMEOUT else found
        error = _beneath(error)
    return found


def _beneath(error: BaseException) -> BaseException | None:
    """The clients chain the error that they wrap, urllib3 calls it a reason, and requests an argument."""
    candidates = (error.__cause__, getattr(error, "reason", None), *error.args[:1])
    return next((each for each in candidates if isinstance(each, BaseException)), None)


def _lineage(error: object) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _read(members: dict[str, object]) -> Interruption:
    # The second name of each pair is openai 0.28's.
    status = members.get("status_code", members.get("http_status"))
    return read_error(
        status if isinstance(status, int) else None, members.get("body", members.get("json_body"))
    )
