"""Fetches traces from Jaeger's /api/v3.

The API has no pages and no stated order, so a stretch of time that fills an answer is asked for in halves.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from http import HTTPStatus
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

from whystop.model.errors import UserError
from whystop.report.inputs import files
from whystop.report.inputs.documents import EPOCH
from whystop.report.inputs.spans import UNREADABLE, ResourceSpans, SpanBatch

TRACES_A_REQUEST = 1000
_SPANS_A_TRACE = 3
"""On Cassandra, Jaeger reads this many spans for each trace asked for, and returns the traces among them."""
_TIMEOUT_SECONDS = 120
_SHORTEST_NS = 10**6
_LONGEST_CALL_NS = 600 * 10**9
"""Jaeger searches by a span's start, and a report goes by its end."""
_SERVICES_NAMED = 12


def base_url(url: str) -> str:
    """Give Jaeger's base address from any that a browser shows, the search page's included."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise UserError(f"--jaeger {url}: expected the address of its web page, as in http://localhost:16686")
    if parts.username is not None:
        raise UserError("--jaeger takes no user or password; download the traces, and give the file")
    return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/search')}"


class JaegerApi:
    def __init__(self, url: str, notes: list[str], advance: Callable[[int], None]) -> None:
        self._url = base_url(url)
        self._notes = notes
        self._advance = advance

    def fetch(self, services: Sequence[str], since_ns: int, until_ns: int) -> Iterator[SpanBatch]:
        """The traces of these services, or of all. A trace may come more than once."""
        known = self._services()
        # An alert names a service as Prometheus does, after its namespace.
        wanted = [name if name in known else name.partition("/")[2] or name for name in services] or known
        for service in dict.fromkeys(wanted):
            if service not in known:
                named = ", ".join(sorted(known)[:_SERVICES_NAMED]) + ", …" * (len(known) > _SERVICES_NAMED)
                raise UserError(f"Jaeger has no service {service}; it has {named or 'none yet'}")
            yield from self._traces(service, max(since_ns - _LONGEST_CALL_NS, 0), until_ns)

    def _services(self) -> list[str]:
        try:
            answer = json.loads(self._get("services") or b"")
            return [str(name) for name in answer.get("services") or ()]
        except (ValueError, AttributeError, TypeError):
            raise self._not_jaeger() from None

    def _traces(self, service: str, since_ns: int, until_ns: int) -> Iterator[SpanBatch]:
        query = {
            "query.service_name": service,
            "query.start_time_min": _rfc_3339(since_ns),
            "query.start_time_max": _rfc_3339(until_ns),
            # Later versions of Jaeger renamed the first to the second.
            "query.num_traces": TRACES_A_REQUEST,
            "query.search_depth": TRACES_A_REQUEST,
        }
        body = self._get(f"traces?{urlencode(query)}") or b"{}"
        too_large = len(body) > files.LARGEST_DOCUMENT
        try:
            batches = [
                each for each in files.parse(b"{}" if too_large else body) if isinstance(each, ResourceSpans)
            ]
        except UNREADABLE:
            raise self._not_jaeger() from None
        spans = [span for batch in batches for scope in batch.scopes for span in scope.spans or ()]
        traces = {span.trace_id for span in spans}
        matching = sum(since_ns <= span.start_time_unix_nano <= until_ns + 1000 for span in spans)
        if too_large or len(traces) >= TRACES_A_REQUEST or matching >= _SPANS_A_TRACE * TRACES_A_REQUEST:
            if until_ns - since_ns > _SHORTEST_NS:
                del body, batches, spans, traces
                middle_ns = (since_ns + until_ns) // 2
                yield from self._traces(service, since_ns, middle_ns)
                yield from self._traces(service, middle_ns, until_ns)
                return
            self._notes.append(
                f"Too much began at {_rfc_3339(since_ns)} to fetch, so some traces are missing."
            )
        yield from batches

    def _get(self, path: str) -> bytes | None:
        """Fetch an answer. A 404 gives None, as it is also how Jaeger says that it found no traces."""
        try:
            with urlopen(f"{self._url}/api/v3/{path}", timeout=_TIMEOUT_SECONDS) as response:
                body: bytes = response.read(files.LARGEST_DOCUMENT + 1)
        except HTTPError as error:
            with error:
                if error.code == HTTPStatus.NOT_FOUND:
                    return None
                raise UserError(f"Jaeger at {self._url} answered {error.code} {error.reason}") from None
        except (OSError, HTTPException, ValueError) as error:
            raise UserError(
                f"cannot reach Jaeger at {self._url}: {getattr(error, 'reason', error)}"
            ) from None
        self._advance(len(body))
        return body

    def _not_jaeger(self) -> UserError:
        return UserError(f"{self._url} does not answer as Jaeger's /api/v3 does; give its web page's address")


def _rfc_3339(nanoseconds: int) -> str:
    return f"{EPOCH + timedelta(microseconds=nanoseconds // 1000):%Y-%m-%dT%H:%M:%S.%fZ}"
