"""Names the feature that a generation belongs to, so that each has a baseline of its own."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Workload(NamedTuple):
    name: str
    expect_truncation: bool
    outer: "Workload | None"


current: ContextVar[Workload] = ContextVar("whystop.workload", default=Workload("default", False, None))  # noqa: B039


class workload:
    """A context manager and decorator: generations started inside it carry `name`.

    With `expect_truncation=True`, reaching the token limit counts as complete. Like any context
    variable, it follows tasks and `asyncio.to_thread`; a new thread needs its own.
    """

    def __init__(self, name: str, expect_truncation: bool = False) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError('workload() takes a name, as in @whystop.workload("summaries")')
        self._name = name
        self._expect_truncation = expect_truncation

    # The chain of outer workloads lives in the context, so one instance serves many threads at once.
    def __enter__(self) -> None:
        current.set(Workload(self._name, self._expect_truncation, current.get()))

    def __exit__(self, *exc_info: object) -> None:
        inner = current.get()
        # A generator that is closed from elsewhere leaves in a context that it never entered.
        if inner.outer is not None and inner.name == self._name:
            current.set(inner.outer)

    def __call__(self, function: _Function) -> _Function:
        async def coroutine(*args: object, **kwargs: object) -> Any:
            with self:
                return await function(*args, **kwargs)

        def plain(*args: object, **kwargs: object) -> Any:
            with self:
                return function(*args, **kwargs)

        def generator(*args: object, **kwargs: object) -> Generator[Any, Any, Any]:
            inner = function(*args, **kwargs)
            steps = _Steps(self)
            resume, value = inner.send, None
            while True:
                try:
                    with steps:
                        item = resume(value)
                except StopIteration as stop:
                    return stop.value
                try:
                    resume, value = inner.send, (yield item)
                except BaseException as error:
                    resume, value = inner.throw, error

        async def async_generator(*args: object, **kwargs: object) -> AsyncGenerator[Any, Any]:
            inner = function(*args, **kwargs)
            steps = _Steps(self)
            resume, value = inner.asend, None
            while True:
                try:
                    with steps:
                        item = await resume(value)
                except StopAsyncIteration:
                    return
                try:
                    resume, value = inner.asend, (yield item)
                except BaseException as error:
                    resume, value = inner.athrow, error

        wrapper: Callable[..., Any] = plain
        if inspect.iscoroutinefunction(function):
            wrapper = coroutine
        elif inspect.isgeneratorfunction(function):
            wrapper = generator
        elif inspect.isasyncgenfunction(function):
            wrapper = async_generator
        return cast(_Function, functools.wraps(function)(wrapper))


class _Steps:
    """Holds a generator's workload while it runs, and gives the consumer's back at each `yield`."""

    def __init__(self, named: workload) -> None:
        self._waiting = Workload(named._name, named._expect_truncation, None)

    def __enter__(self, *exc_info: object) -> None:
        running = current.get()
        current.set(self._waiting)
        self._waiting = running

    __exit__ = __enter__
