"""What an exception from a generating call says about its ending."""

from whystop import faults
from whystop.hooks.cancellation import source_of
from whystop.records import Interruption
from whystop.vocabulary import Cause, Source

# By name, because the HTTP library differs between versions and we import none of them.
_TIMEOUTS = frozenset({"APITimeoutError", "TimeoutException"})
_BROKEN_TRANSPORT = frozenset({"APIConnectionError", "TransportError"})


def interruption_of(error: BaseException, mid_reply: bool = False) -> Interruption:
    """Never raises. `mid_reply` says that the server had begun to answer."""
    name = type(error).__name__
    try:
        if not isinstance(error, Exception):
            return Interruption(Cause.CANCELLED, source_of(error))
        lineage = {kind.__name__ for kind in type(error).__mro__}
        if lineage & _TIMEOUTS:
            return Interruption(Cause.CANCELLED, Source.CLIENT_TIMEOUT.value, name)
        if mid_reply and lineage & _BROKEN_TRANSPORT:
            return Interruption(Cause.STREAM_CUT, error_type=name)
    except Exception:
        faults.report("classify")
    return Interruption(Cause.ERROR, error_type=name)
