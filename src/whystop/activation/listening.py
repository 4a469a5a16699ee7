"""`whystop.capture` and `whystop.on_ending`. Each turns whystop on, and needs no exporter.

Both also have to work where whystop could not start, so what needs OpenTelemetry is imported once it is on.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whystop import activation
from whystop.context.captures import callbacks, capture_lists
from whystop.model import Ending
from whystop.process import background, faults
from whystop.runtime import core

_WAIT_SECONDS = 1.0


@contextmanager
def capture() -> Iterator[list[Ending]]:
    """Gives a list, which gains the ending of each generation that starts in this block or in its tasks.

    They come in the order in which they end. A stream that is unfinished then is added when it ends.
    """
    _turn_on()
    endings: list[Ending] = []
    capture_lists.set((*capture_lists.get(), endings))
    try:
        yield endings
    finally:
        # `ContextVar.reset` would raise here if another task closes a generator that is inside the block.
        capture_lists.set(tuple(each for each in capture_lists.get() if each is not endings))
        catch_up(endings)


def on_ending(callback: Callable[[Ending], object]) -> Callable[[], None]:
    """Calls `callback` with every ending in this process, until the function that it returns is called.

    It runs on the thread where the generation ended, or on whystop's own, so it should be quick.
    """
    if not callable(callback) or inspect.iscoroutinefunction(callback):
        raise TypeError("on_ending() takes a plain function of one ending; nothing would await a coroutine")
    _turn_on()
    key = object()
    callbacks[key] = callback

    def remove() -> None:
        callbacks.pop(key, None)

    return remove


def catch_up(captured: list[Ending] | None = None) -> None:
    """Record now the streams that were dropped, or left after their finish reason.

    With `captured`, the second goes only for the streams of that `capture` block.
    """
    if core.active is None or background.may_hold_locks():
        return
    from whystop.runtime import open_streams

    try:
        for stream in open_streams.all_open():
            if captured is None or any(each is captured for each in stream.call.around.captures):
                stream.end_if_finished()
    except Exception:
        faults.report("read")
    background.wait(_WAIT_SECONDS)


def _turn_on() -> None:
    if core.active is None:
        activation.instrument()
    if core.active is None and activation.failure is None:
        faults.warn_once(
            "no ending will be seen, since WHYSTOP_ENABLED or OTEL_SDK_DISABLED turns whystop off"
        )
