"""The lists of the `whystop.capture` blocks that the running code is inside."""

from contextvars import ContextVar

from whystop.model import Ending

current: ContextVar[tuple[list[Ending], ...]] = ContextVar("whystop.captures", default=())
