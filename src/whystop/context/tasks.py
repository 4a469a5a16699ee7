"""The running asyncio task, and what we use of one. asyncio is never imported."""

import sys
from collections.abc import Callable
from typing import Protocol


class EventLoop(Protocol):
    def is_running(self) -> bool: ...

    def call_soon_threadsafe(self, callback: Callable[..., object], *args: object) -> object: ...


class Task(Protocol):
    """A task, or any other future."""

    def done(self) -> bool: ...

    def cancel(self) -> bool: ...

    def cancelled(self) -> bool: ...

    def get_loop(self) -> EventLoop: ...

    def add_done_callback(self, callback: Callable[["Task"], object]) -> None: ...


def running_loop() -> EventLoop | None:
    try:
        loop: EventLoop = sys.modules["asyncio"].get_running_loop()
    except (KeyError, AttributeError, RuntimeError):  # not imported, being imported, or not running
        return None
    return loop


def current_task() -> Task | None:
    loop = running_loop()
    task: Task | None = None if loop is None else sys.modules["asyncio"].current_task(loop)
    return task
