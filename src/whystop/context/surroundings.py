"""One snapshot of all that surrounds a call, and the one way to carry it to another thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from opentelemetry import trace

from whystop.context import callsite, inbound, origins, workloads
from whystop.context.captures import capture_lists
from whystop.model import Ending


class Surroundings(NamedTuple):
    workload: workloads.Workload = workloads.UNNAMED
    captures: tuple[list[Ending], ...] = ()
    request: inbound.Inbound | None = None
    """The request that this service is answering. It may have ended since."""
    feature: origins.Feature | None = None
    site: callsite.CallSite | None = None
    span: trace.Span | None = None
    """The submitting thread's span, or a relayed caller's. It is the parent if no span is current."""
    chain: tuple[callsite.CallSite, ...] = ()
    """The application's lines that led here, where `callsite.follows_callers`."""

    def origin(self) -> str | None:
        return origins.name(self.feature, self.request, self.site)

    def callers(self) -> tuple[callsite.CallSite, ...] | None:
        """The named functions above the call site. None where they are not followed."""
        if not callsite.follows_callers:
            return None
        above = (
            self.chain[1:]
            if self.site and self.chain and self.chain[0].code is self.site.code
            else self.chain
        )
        return tuple(each for each in above if not each.is_unnamed)


_NOTHING = Surroundings()
# By thread, and not in a context variable: a job may swap its context, as `asyncio.to_thread` does.
_carried: dict[int, Surroundings] = {}


def here() -> Surroundings:
    """The current workload, request and call site. Gaps are filled from the code that submitted this job."""
    carried = _carried.get(threading.get_ident(), _NOTHING) if _carried else _NOTHING
    workload, captures = workloads.current.get(), capture_lists.get()
    if carried.captures:
        captures = tuple({id(each): each for each in (*carried.captures, *captures)}.values())
    request = inbound.current.get() or carried.request
    if request is not None and request.has_ended():
        request = None
    site = callsite.find(carried.site)
    if request is not None and (site is None or site.installed):
        # A framework that no other package requires looks like an installed application.
        handler = callsite.of_function(request.handler())
        if site is None or (handler is not None and not handler.installed):
            site = handler
    return Surroundings(
        carried.workload if workload is workloads.UNNAMED else workload,
        captures,
        request,
        origins.innermost() or carried.feature,
        site,
        carried.span or (None if request is None else request.callers_span),
        callsite.chain(carried.chain) if callsite.follows_callers else (),
    )


def to_carry() -> Surroundings:
    """Capture the surroundings, to hand them to a job on another thread."""
    span, found = trace.get_current_span(), here()
    return found._replace(span=span) if span.get_span_context().is_valid else found


@contextmanager
def carrying(surroundings: Surroundings) -> Iterator[None]:
    """Calls on this thread get these surroundings until the block ends."""
    thread = threading.get_ident()
    outer = _carried.get(thread)
    _carried[thread] = surroundings
    try:
        yield
    finally:
        if outer is None:
            del _carried[thread]
        else:
            _carried[thread] = outer
