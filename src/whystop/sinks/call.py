from dataclasses import dataclass

from opentelemetry.context import Context
from opentelemetry.trace import Span

from whystop.context.callsite import CallSite
from whystop.context.workloads import Workload
from whystop.model import Request


@dataclass(slots=True)
class Call:
    """What is known of a call besides its reply. Hooks fill it in until the call is settled."""

    request: Request
    """Replace it where the settings in force become known only after the start."""
    workload: Workload
    site: CallSite | None
    span: Span
    parent: Context
    context: Context
    """The caller's context, with the span current."""
    start_ns: int
    started_as: Request
    first_chunk_ns: int | None = None
    retries: int = 0
    caller: str | None = None
    """The service that called this one."""
