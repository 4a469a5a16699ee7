"""A streamer is made in the caller's thread and `generate` often runs in a new one, which inherits nothing.

So a streamer remembers the span, workload, origin, line and `capture` blocks that it was made under, for its
first generation.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import time_ns
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from opentelemetry import context as otel_context
from opentelemetry import trace

from whystop.context import callsite, captures, origins, workloads
from whystop.integrations.integration import Args, Kwargs, Original, Patch
from whystop.model import Ending
from whystop.model.features import DEFAULT_WORKLOAD
from whystop.runtime import faults

if TYPE_CHECKING:
    from whystop.runtime.calls import Call


class _Maker(NamedTuple):
    thread: threading.Thread
    context: otel_context.Context
    workload: workloads.Workload
    site: callsite.CallSite | None
    feature: origins.Feature | None
    lists: tuple[list[Ending], ...]


# Kept beside the streamers, not on them, so that they copy and pickle as before.
_makers: "WeakKeyDictionary[object, _Maker]" = WeakKeyDictionary()


def _note_maker(wrapped: Original, streamer: object, args: Args, kwargs: Kwargs) -> object:
    try:
        if type(streamer).__hash__ is not None:
            site = callsite.find()
            origin = origins.find(site)
            _makers[streamer] = _Maker(
                threading.current_thread(),
                otel_context.get_current(),
                workloads.current.get(),
                site,
                None if origin is None else origins.Feature(origin, None, None, None),
                captures.current.get(),
            )
    except Exception:
        faults.report("transformers")
    return wrapped(*args, **kwargs)


@contextmanager
def made_under(streamer: object) -> Iterator[callsite.CallSite | None]:
    """Lends this thread what it has not got of its own, and gives the line that made the streamer."""
    try:
        maker = _makers.pop(streamer, None)
    except TypeError:  # no streamer, or one that cannot be a key
        maker = None
    if maker is None or maker.thread is threading.current_thread():
        yield None
        return
    has_span = trace.get_current_span().get_span_context().is_valid
    attached = otel_context.attach(otel_context.get_current() if has_span else maker.context)
    own = workloads.current.get()
    named = workloads.current.set(maker.workload if own.name == DEFAULT_WORKLOAD else own)
    feature = origins.current.set(origins.current.get() or maker.feature)
    lists = captures.current.set(captures.current.get() or maker.lists)
    try:
        yield maker.site
    finally:
        captures.current.reset(lists)
        origins.current.reset(feature)
        workloads.current.reset(named)
        otel_context.detach(attached)


class Relay:
    """Stands for a streamer inside the decoding loop.

    The first token is timed here and not at the criteria, which a GPU lets run ahead of the model.
    """

    def __init__(self, streamer: Any, call: "Call") -> None:
        self.raised = False
        """The streamer raised, which is the usual way for a consumer to stop a generation."""
        self._streamer = streamer
        self._call = call

    def put(self, *args: object, **kwargs: object) -> object:
        if self._call.first_chunk_ns is None:
            self._call.first_chunk_ns = time_ns()
        try:
            return self._streamer.put(*args, **kwargs)
        except Exception:
            self.raised = True
            raise

    def __getattr__(self, name: str) -> object:
        return getattr(self._streamer, name)


PATCHES = (
    Patch(
        "transformers.generation.streamers",
        "TextStreamer.__init__",
        _note_maker,
        "the trace of a streamed `generate`",
    ),
)
