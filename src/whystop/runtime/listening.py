"""`whystop.capture` and `whystop.on_ending`. Each turns whystop on, and needs no exporter."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from whystop.context import captures
from whystop.model import Ending
from whystop.runtime import activation, background, core, faults
from whystop.sinks import listeners

_WAIT_SECONDS = 1.0


@contextmanager
def capture() -> Iterator[list[Ending]]:
    """Gives a list, which gains the ending of each generation that starts in this block or in its tasks.

    They come in the order in which they end. A stream that outlives the block is added when it ends.
    """
    _turn_on()
    endings: list[Ending] = []
    captures.current.set((*captures.current.get(), endings))
    try:
        yield endings
    finally:
        # Not by token: a generator that is closed from elsewhere leaves in a context that it never entered.
        captures.current.set(tuple(each for each in captures.current.get() if each is not endings))
        catch_up()


def on_ending(callback: Callable[[Ending], object]) -> Callable[[], None]:
    """Calls `callback` with every ending in this process, until the function that it returns is called.

    It runs on the thread where the generation ended, or on whystop's own, so it should be quick.
    """
    if not callable(callback) or inspect.iscoroutinefunction(callback):
        raise TypeError("on_ending() takes a plain function of one ending; nothing would await a coroutine")
    _turn_on()
    key = object()
    listeners.registered[key] = callback

    def remove() -> None:
        listeners.registered.pop(key, None)

    return remove


def catch_up() -> None:
    """Record the endings of dropped streams now, which otherwise wait for whystop's own thread."""
    if not (background.in_collector() or background.in_finalizer()):
        background.wait(_WAIT_SECONDS)


def _turn_on() -> None:
    if core.active is None:
        activation.instrument()
    if core.active is None:
        faults.warn_once(
            "no ending will be seen, since WHYSTOP_ENABLED or OTEL_SDK_DISABLED turns whystop off"
        )
