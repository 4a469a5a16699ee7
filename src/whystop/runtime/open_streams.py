"""Who is known to have cancelled each open stream's reader, for the time when it is closed or ended unread.

A cancellation that lands while the consumer awaits something else never reaches the stream. So its source
is noted on the streams of the task that it cancels. A note settles nothing, since the application may read
on, and the next chunk clears it.
"""

import itertools
import sys
import weakref
from contextvars import ContextVar
from time import time_ns

from whystop.context import marks
from whystop.context.tasks import EventLoop, Task, current_task
from whystop.model import Interruption
from whystop.model.vocabulary import Cause, Source
from whystop.process import background, faults
from whystop.runtime import calls
from whystop.runtime.calls import Call

_TASK_CANCELLED = Source.TASK_CANCELLED.value
_EXPLAINED_IDLE_SECONDS = 60
"""The shorter idle timeout, for a stream whose finish reason or cancellation has already been seen."""

_held_by: "weakref.WeakKeyDictionary[Task, set[OpenStream]]" = weakref.WeakKeyDictionary()
_turns = itertools.count(1)
# Each reading loop gets a rising number, its turn. A timeout's callback runs in a copy of the context in
# which it was set, so it sees the last turn before it. It cancels only the loops with a later turn.
_latest_turn: ContextVar[int] = ContextVar("whystop.latest_turn", default=0)


class OpenStream:
    __slots__ = (
        "_held_with",
        "_interrupt_before",
        "_looped",
        "_note",
        "_request",
        "_turn",
        "call",
        "last_ns",
        "loop",
        "over",
        "reading",
        "response",
    )

    def __init__(self, call: Call) -> None:
        self.call = call
        self.last_ns = time_ns()
        self.reading = False
        self.over = False
        self.loop: weakref.ref[EventLoop] | None = None
        self.response: weakref.ref[object] | None = None
        self._note: tuple[str, int] | None = None
        self._held_with: set[OpenStream] | None = None
        self._turn = 0
        self._looped = False
        self._request = call.around.request
        self._interrupt_before = _latest_interrupt()
        call.stream = self
        if self._request is not None:
            self._request.join(self)
        self.bind_to_current_task()
        background.start()

    def bind_to_current_task(self, in_loop: bool = False) -> None:
        """The running task, if there is one, is this stream's consumer from now on."""
        task = current_task()
        if task is None or self.over or not self.call.runtime.settings.cancellation_hooks:
            return
        if self._held_with is not None:
            self._held_with.discard(self)
        held = _held_by.get(task)
        if held is None:
            held = _held_by[task] = set()
            task.add_done_callback(_task_ended)
        held.add(self)
        self._held_with, self.loop = held, weakref.ref(task.get_loop())
        self._turn, self._looped = next(_turns), in_loop
        _latest_turn.set(self._turn)

    def note_source(self, source: str) -> None:
        """Remember who cancelled the reader, unless a source was already noted since the last chunk."""
        if self._noted_source() is None:
            self._note = (source, time_ns())

    def suspected(self) -> str | None:
        noted = self._noted_source()
        if noted in (None, _TASK_CANCELLED) and self._request is not None:
            return self._request.source() or noted
        return noted

    def request_ended(self, source: str | None) -> None:
        """The end of a request abandons nothing, since a job that it started may read on at any pace."""
        if source is not None and self._noted_source() in (None, _TASK_CANCELLED):
            self._note = (source, time_ns())

    def loop_ends(self) -> None:
        """The event loop is shutting down.

        If the reading task had already finished, the stream was abandoned.
        """
        if self._looped and self._held_with is None and self._noted_source() is None:
            self._note = (Source.ABANDONED.value, self.last_ns)
        self.note_source(Source.SHUTDOWN.value)

    def end_unread(self, otherwise: Source = Source.ABANDONED) -> None:
        """End a stream that nobody reads, at the time of its cancellation or else of its last chunk."""
        # Ctrl-C frees the stream of a `for` loop before anything can see the exception.
        if _latest_interrupt() not in (None, self._interrupt_before):
            otherwise = Source.SHUTDOWN
        source = self.suspected() or otherwise.value
        if self._note is not None and self._noted_source():
            end_ns = self._note[1]
        else:
            end_ns = time_ns() if source == Source.SHUTDOWN.value else self.last_ns
        self.call.settle(Interruption(Cause.CANCELLED, source), end_ns)

    def end_if_idle(self, now_ns: int) -> None:
        idle = 0 if self.reading else (now_ns - self.last_ns) / 1e9
        if idle > self.call.runtime.settings.idle_seconds:
            self.end_unread()
        elif idle > _EXPLAINED_IDLE_SECONDS:
            self.end_unread() if self.suspected() else self.end_if_finished()

    def end_if_finished(self) -> None:
        """End a stream whose finish reason has come, since a loop that breaks there leaves it open."""
        has_ended = getattr(calls.unsettled.get(self.call), "has_ended", None)
        if has_ended is not None and not self.reading and has_ended():
            self.end_unread()

    def _noted_source(self) -> str | None:
        blame = self._note
        return blame[0] if blame is not None and blame[1] >= self.last_ns else None

    def forget(self) -> None:
        self.over = True
        for group in (self._held_with, self._request and self._request.streams):
            if group:
                group.discard(self)


def cancelling(
    future: Task, source: str, in_force: marks.Condition | None = None, whole: bool = True
) -> None:
    """Note that `source` is about to cancel `future`.

    Where a scope cancels only a part of its task, pass `whole=False`, in the context of that scope's entry.
    """
    _note_on_task(future, source, in_force, 0 if whole else _latest_turn.get())
    for task in marks.awaited_by(future):
        _note_on_task(task, source, None, 0)


def _note_on_task(task: Task, source: str, in_force: marks.Condition | None, after_turn: int) -> None:
    marks.mark(task, source, in_force)
    if source != _TASK_CANCELLED:
        for stream in tuple(_held_by.get(task, ())):
            if stream._turn > after_turn:
                stream.note_source(source)


def _task_ended(task: Task) -> None:
    try:
        for stream in tuple(_held_by.pop(task, ())):
            stream._held_with = None
            if task.cancelled():
                stream.note_source(marks.marked(task, None) or _TASK_CANCELLED)
    except Exception:
        faults.report("cancellation")


def all_open() -> list[OpenStream]:
    return [call.stream for call in tuple(calls.unsettled) if isinstance(call.stream, OpenStream)]


def _latest_interrupt() -> int | None:
    """The id of the last uncaught Ctrl-C, which the interpreter and IPython keep in `sys.last_value`."""
    error = getattr(sys, "last_value", None)
    return id(error) if isinstance(error, KeyboardInterrupt) else None
