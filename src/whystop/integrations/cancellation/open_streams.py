"""What is known against each open stream, for the time when it is closed or written off.

A cancellation that lands while the consumer awaits something else never reaches the stream. So the
canceller blames the streams of the task that it cancels. Blame settles nothing, since the application
may read on, and the next chunk clears it.
"""

import itertools
import os
import weakref
from contextvars import ContextVar
from time import time_ns
from typing import Any

from whystop.context import inbound
from whystop.integrations.cancellation import marks
from whystop.model import Interruption
from whystop.model.vocabulary import Cause, Source
from whystop.runtime import background, faults
from whystop.runtime.observe import Observation

_TASK_CANCELLED = Source.TASK_CANCELLED.value

streams: set["OpenStream"] = set()

closing_as: ContextVar[Interruption | None] = ContextVar("whystop.closing_as", default=None)
"""Set while `whystop.cancel` closes something, which may close or drop streams that it hides."""

_held_by: "weakref.WeakKeyDictionary[Any, set[OpenStream]]" = weakref.WeakKeyDictionary()
_turns = itertools.count(1)
# A timer runs in a copy of the context in which it was set. So when a timeout fires, this variable tells
# the reading loops that began inside it, which it breaks, from those that it lies inside of.
_latest_turn: ContextVar[int] = ContextVar("whystop.latest_turn", default=0)


class OpenStream:
    __slots__ = (
        "_blame",
        "_held_with",
        "_looped",
        "_orphaned_ns",
        "_request",
        "_task",
        "_turn",
        "last_ns",
        "loop",
        "observation",
        "over",
        "reading",
        "response",
    )

    def __init__(self, observation: Observation) -> None:
        self.observation = observation
        self.last_ns = time_ns()
        self.reading = False
        self.over = False
        self.loop: weakref.ref[Any] | None = None
        self.response: weakref.ref[Any] | None = None
        self._blame: tuple[str, int] | None = None
        self._orphaned_ns = 0
        self._task: weakref.ref[Any] | None = None
        self._held_with: set[OpenStream] | None = None
        self._turn = 0
        self._looped = False
        request = inbound.current.get()
        self._request = request if request is not None and request.ended_ns is None else None
        observation.on_settled = self._forget
        streams.add(self)
        if self._request is not None:
            self._request.join(self)
        self.take_up()
        background.start()

    def take_up(self, in_loop: bool = False) -> None:
        """The running task, if there is one, is this stream's consumer from now on."""
        task = marks.current_task()
        if task is None or self.over or not self.observation.telemetry.settings.cancellation_hooks:
            return
        if self._held_with is not None:
            self._held_with.discard(self)
        held = _held_by.get(task)
        if held is None:
            held = _held_by[task] = set()
            task.add_done_callback(_task_ended)
        held.add(self)
        self._held_with, self._task, self.loop = held, weakref.ref(task), weakref.ref(task.get_loop())
        self._turn, self._looped = next(_turns), in_loop
        _latest_turn.set(self._turn)

    def blame(self, source: str) -> None:
        """The first source since the last chunk stands."""
        if self._blamed() is None:
            self._blame = (source, time_ns())

    def suspected(self) -> str | None:
        blamed = self._blamed()
        if blamed in (None, _TASK_CANCELLED) and self._request is not None:
            return self._request.source() or blamed
        return blamed

    def request_ended(self, source: str | None) -> None:
        if source is not None and self._blamed() in (None, _TASK_CANCELLED):
            self._blame = (source, time_ns())
        # Another task that is still at work may come back to it at any time.
        task = None if self._task is None else self._task()
        if task is None or task.done() or task is marks.current_task():
            self._orphaned_ns = time_ns()

    def loop_ends(self) -> None:
        """The event loop is about to close it. That is no news to a consumer who left it and returned."""
        if self._looped and self._held_with is None and self._blamed() is None:
            self._blame = (Source.ABANDONED.value, self.last_ns)
        self.blame(Source.SHUTDOWN.value)

    def write_off(self, otherwise: Source = Source.ABANDONED) -> None:
        """Nobody reads it any more. It ended when it was blamed, or else at its last chunk."""
        source = self.suspected() or (Source.ABANDONED if self._orphaned() else otherwise).value
        if self._blame is not None and self._blamed():
            end_ns = self._blame[1]
        else:
            end_ns = time_ns() if source == Source.SHUTDOWN.value else self.last_ns
        self.observation.settle(Interruption(Cause.CANCELLED, source), end_ns)

    def overdue(self, now_ns: int) -> bool:
        if self.reading:
            return False
        # A stream may have been handed to a thread or a task that has yet to read it.
        if self._orphaned() and now_ns - self._orphaned_ns > inbound.GRACE_NS:
            return True
        return now_ns - self.last_ns > self.observation.telemetry.settings.idle_seconds * 1e9

    def _orphaned(self) -> bool:
        return self.last_ns <= self._orphaned_ns and not self.reading

    def _blamed(self) -> str | None:
        blame = self._blame
        return blame[0] if blame is not None and blame[1] >= self.last_ns else None

    def _forget(self) -> None:
        self.over = True
        streams.discard(self)
        for group in (self._held_with, self._request and self._request.streams):
            if group:
                group.discard(self)


def cancelling(future: Any, source: str, in_force: marks.Condition | None = None, whole: bool = True) -> None:
    """`source` is about to cancel `future`.

    Where a scope cancels only a part of its task, pass `whole=False`, in the context of that scope's entry.
    """
    _blame_task(future, source, in_force, 0 if whole else _latest_turn.get())
    for task in marks.awaited_by(future):
        _blame_task(task, source, None, 0)


def _blame_task(task: Any, source: str, in_force: marks.Condition | None, after_turn: int) -> None:
    marks.mark(task, source, in_force)
    if source != _TASK_CANCELLED:
        for stream in tuple(_held_by.get(task, ())):
            if stream._turn > after_turn:
                stream.blame(source)


def _task_ended(task: Any) -> None:
    try:
        for stream in tuple(_held_by.pop(task, ())):
            stream._held_with = None
            if task.cancelled():
                stream.blame(_TASK_CANCELLED)
    except Exception:
        faults.report("cancellation")


def _write_off_overdue() -> None:
    now_ns = time_ns()
    for stream in tuple(streams):
        if stream.overdue(now_ns):
            stream.write_off()


background.chores.append(_write_off_overdue)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=streams.clear)
