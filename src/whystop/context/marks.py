"""Notes on tasks that say who is cancelling them. A `CancelledError` says nothing, and we leave it so."""

import weakref
from collections.abc import Callable, Iterator
from typing import TypeVar

from whystop.context.tasks import Task

_Scope = TypeVar("_Scope")
Condition = Callable[[], bool]

_marks: "weakref.WeakKeyDictionary[Task, list[_Mark]]" = weakref.WeakKeyDictionary()


def while_true(scope: _Scope, test: Callable[[_Scope], bool]) -> Condition:
    """Make a test for `mark`. It holds `scope` weakly, or the scope's task could never be freed."""
    reference = weakref.ref(scope)
    return lambda: (alive := reference()) is not None and test(alive)


def mark(
    task: Task, source: str, in_force: Condition | None = None, held_off: Condition | None = None
) -> None:
    """Record who is about to cancel `task`.

    The mark lasts while `in_force` is true, or for one cancellation.
    """
    standing = [old for old in _marks.get(task, ()) if old.stands(task)]
    _marks[task] = [*standing, _Mark(task, source, in_force, held_off)]


def awaited_by(future: Task) -> Iterator[Task]:
    """The tasks that are cancelled along with `future`, which excludes those behind `asyncio.shield`."""
    waiting, seen = [future], {future}
    while waiting:
        outer = waiting.pop()
        for inner in getattr(outer, "_children", None) or (getattr(outer, "_fut_waiter", None),):
            if inner is not None and inner not in seen and not inner.done():
                seen.add(inner)
                waiting.append(inner)
                if hasattr(inner, "_fut_waiter"):
                    yield inner


def marked(task: Task, error: BaseException | None) -> str | None:
    """The source of the cancellation that `error` has brought to `task`, if one was noted."""
    for note in reversed(_marks.get(task, ())):
        if note.stands(task) and note.explains(error):
            return note.source
    return None


class _Mark:
    """A note of who cancels a task. It expires, as a task may survive and be cancelled by another."""

    def __init__(
        self, task: Task, source: str, in_force: Condition | None, held_off: Condition | None
    ) -> None:
        self.source = source
        self._in_force = in_force
        self._held_off = held_off
        self._requests = _cancel_requests(task) + 1
        self._error: weakref.ref[BaseException] | None = None

    def stands(self, task: Task) -> bool:
        if self._in_force is not None:
            return self._in_force()
        return _cancel_requests(task) <= self._requests and (self._error is None or self._error() is not None)

    def explains(self, error: BaseException | None) -> bool:
        if self._held_off is not None and self._held_off():
            return False
        if self._in_force is not None or error is None:
            return True
        if self._error is None:
            self._error = weakref.ref(error)
        return self._error() in (error, error.__context__)


def _cancel_requests(task: Task) -> int:
    return task.cancelling() if hasattr(task, "cancelling") else 0
