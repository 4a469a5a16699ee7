"""Names the feature that a generation belongs to, so that each has a baseline of its own."""

import functools
import inspect
import sys
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

from whystop.model.features import DEFAULT_WORKLOAD
from whystop.model.vocabulary import Cause, Finding, Outcome, Source
from whystop.process import faults

_Function = TypeVar("_Function", bound=Callable[..., Any])
_KNOWN_NAMES = frozenset(word.value for word in (*Outcome, *Cause, *Source, *Finding))


class Workload(NamedTuple):
    name: str
    expected: frozenset[str]
    outer: "Workload | None"


UNNAMED = Workload(DEFAULT_WORKLOAD, frozenset(), None)
current: ContextVar[Workload] = ContextVar("whystop.workload", default=UNNAMED)


class workload:
    """A context manager and decorator: generations started inside it carry `name`.

    `expect` names the endings that are meant, and so count as complete: outcomes, causes, cancellation
    sources or findings. `expect_truncation=True` is short for `expect="max_tokens"`. It follows tasks,
    `asyncio.to_thread` and thread pools; a bare thread needs its own.
    """

    def __init__(
        self, name: str, expect_truncation: bool = False, *, expect: str | Iterable[str] = ()
    ) -> None:
        if not isinstance(name, str) or not name:
            raise TypeError('workload() takes a name, as in @whystop.workload("summaries")')
        self._name = name
        expected = (expect,) if isinstance(expect, str) else tuple(expect)
        self._expected = _checked(expected + (Cause.MAX_TOKENS,) * bool(expect_truncation))

    # The chain of outer workloads lives in the context, so one instance serves many threads at once.
    def __enter__(self) -> None:
        current.set(Workload(self._name, self._expected, current.get()))

    def __exit__(self, *exc_info: object) -> None:
        inner = current.get()
        # A generator that another task closes runs this in that task's context, which it never entered.
        if inner.outer is not None and inner.name == self._name:
            current.set(inner.outer)

    def __call__(self, function: _Function) -> _Function:
        async def coroutine(*args: object, **kwargs: object) -> Any:
            with self:
                return self._over_body(await function(*args, **kwargs))

        def plain(*args: object, **kwargs: object) -> Any:
            with self:
                return self._over_body(function(*args, **kwargs))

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

    def _over_body(self, result: Any) -> Any:
        """Give the workload to a streaming response's body, which runs after the route has returned."""
        if _is(result, "starlette.responses", "Response") and hasattr(result, "body_iterator"):
            result.body_iterator = _AsyncNamedBody(result.body_iterator, self)
        elif _is(result, "werkzeug.wrappers", "Response") and inspect.isgenerator(result.response):
            result.response = _NamedBody(result.response, self)
        elif _is(result, "django.http", "StreamingHttpResponse") and not hasattr(result, "file_to_stream"):
            kind = _AsyncNamedBody if getattr(result, "is_async", False) else _NamedBody
            result.streaming_content = kind(result.streaming_content, self)
        return result


@functools.lru_cache(maxsize=256)
def _checked(expected: tuple[str, ...]) -> frozenset[str]:
    """Check the names of the expected endings."""
    # Any name may be a source of the application's own, so one that looks mistyped gets only a warning.
    for name in expected:
        if not isinstance(name, str):
            raise TypeError('workload() expects names, as in expect=["refusal", "stop_button"]')
        if name not in _KNOWN_NAMES:
            from difflib import get_close_matches

            if close := get_close_matches(name, _KNOWN_NAMES, n=1, cutoff=0.75):
                faults.warn_once(f"a workload expects {name!r}, which is no ending; did you mean {close[0]}?")
    return frozenset(map(str.__str__, expected))


def _is(value: object, module: str, name: str) -> bool:
    return issubclass(type(value), getattr(sys.modules.get(module), name, ()))


class _Steps:
    """Holds a generator's workload while it runs, and gives the consumer's back at each `yield`."""

    def __init__(self, named: workload) -> None:
        self._waiting = Workload(named._name, named._expected, None)

    def __enter__(self, *exc_info: object) -> None:
        running = current.get()
        current.set(self._waiting)
        self._waiting = running

    __exit__ = __enter__


class _NamedBody:
    """A response's body that runs in a workload. A generator here would change when it is closed."""

    def __init__(self, body: Iterable[object], named: workload) -> None:
        self._items, self._steps = iter(body), _Steps(named)

    def __getattr__(self, name: str) -> object:
        return getattr(self._items, name)

    def __iter__(self) -> "_NamedBody":
        return self

    def __next__(self) -> object:
        with self._steps:
            return next(self._items)


class _AsyncNamedBody:
    def __init__(self, body: AsyncIterable[object], named: workload) -> None:
        self._items, self._steps = aiter(body), _Steps(named)

    def __getattr__(self, name: str) -> object:
        return getattr(self._items, name)

    def __aiter__(self) -> "_AsyncNamedBody":
        return self

    async def __anext__(self) -> object:
        with self._steps:
            return await anext(self._items)
