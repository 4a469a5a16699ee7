"""httpx and httpx2. Every request passes through `send`, with its redirects and its rounds of auth."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Protocol

from whystop.formats import Format, at_path
from whystop.integrations.http.http_call import HttpCall, Opener, wrapper
from whystop.integrations.http_response import BodyStandIn, content_of
from whystop.integrations.integration import Args, Integration, Kwargs, Patch, PrivateState
from whystop.integrations.streams import StreamWatch


class _HttpxRequest(Protocol):
    url: object
    stream: object
    content: bytes
    headers: Mapping[str, str]


class _HttpxCall(HttpCall):
    def _take(self, response: Any) -> object:
        self.headers_came(response.status_code, response.headers)
        if (content := content_of(response)) is not None:
            self.read_at_once(content)
        else:
            (watch := StreamWatch(self.call)).belongs_to(response)
            BodyStandIn(response, watch, partial(self.follow_bytes, watch))
        return response


def _screen(client: object, args: Args, kwargs: Kwargs) -> Opener | None:
    request = args[0] if args else kwargs["request"]
    sent_in = at_path(request.url.path) if request.method == "POST" else None
    return None if sent_in is None else partial(_open, sent_in, request)


def _open(sent_in: Format, request: _HttpxRequest) -> HttpCall | None:
    try:
        body: object = request.content
    except RuntimeError:  # `RequestNotRead`
        body = request.stream
    return _HttpxCall.open(sent_in, str(request.url), body, request.headers)


INTEGRATIONS = tuple(
    Integration(
        library,
        library,
        (
            Patch(library, "Client.send", wrapper(_screen)),
            Patch(library, "AsyncClient.send", wrapper(_screen, is_async=True)),
        ),
        on_event_loop=True,
        setting="http",
        private_state=(
            PrivateState(lambda httpx: httpx.Response(200), ("_get_content_decoder",), "compressed streams"),
        ),
    )
    for library in ("httpx", "httpx2")
)
