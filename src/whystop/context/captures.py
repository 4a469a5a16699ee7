"""Where the application's own code asks for endings: `whystop.capture` and `whystop.on_ending`."""

from collections.abc import Callable
from contextvars import ContextVar

from whystop.model import Ending

Listener = Callable[[Ending], object]

capture_lists: ContextVar[tuple[list[Ending], ...]] = ContextVar("whystop.captures", default=())
"""The lists of the `whystop.capture` blocks that the running code is inside."""

callbacks: dict[object, Listener] = {}
"""The callbacks of `on_ending`, by a key for each registration, since one may be registered twice."""
