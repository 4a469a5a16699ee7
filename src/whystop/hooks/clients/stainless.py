"""The openai client. Every HTTP path in it funnels through `request`, clients built before patching too."""

from typing import Any

from whystop import faults, observe
from whystop.fields import fields
from whystop.hooks.errors import interruption_of
from whystop.hooks.patcher import Patch
from whystop.hooks.streams import StreamWatch
from whystop.vocabulary import Api
from whystop.wire import READERS, read_request

_APIS = {"/chat/completions": Api.CHAT}


class _Exchange:
    """All that the sync and async paths share. As a context manager, it records a request that raises."""

    def __init__(self, observation: observe.Observation, reader: Any) -> None:
        self._observation = observation
        self._reader = reader

    @classmethod
    def open(cls, client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "_Exchange | None":
        try:
            options = args[1] if len(args) > 1 else kwargs["options"]
            api = _APIS.get(options.url)
            if api is None or options.method != "post" or not observe.wanted():
                return None
            body = fields(options.json_data)
            if options.extra_json:
                body = {**body, **options.extra_json}
            url = client.base_url
            port = url.port or (443 if url.scheme == "https" else 80)
            request = read_request(api, body, "openai", url.host, port)
            reader = READERS[api](request)
            observation = observe.begin(request, reader)
            return None if observation is None else cls(observation, reader)
        except Exception:
            faults.report("request")
            return None

    def __enter__(self) -> None:
        self._observation.__enter__()

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._observation.__exit__()
        if error is not None:
            self._observation.settle(interruption_of(error))

    def answered(self, result: Any) -> Any:
        try:
            if hasattr(result, "_iterator"):
                watch = StreamWatch(self._observation)
                result._iterator = watch.follow(result._iterator, self._reader.feed)
                watch.follow_close(result.response)
                return result
            self._reader.feed(result)
        except Exception:
            faults.report("read")
        self._observation.settle()
        return result


def _request(wrapped: Any, client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    exchange = _Exchange.open(client, args, kwargs)
    if exchange is None:
        return wrapped(*args, **kwargs)
    with exchange:
        result = wrapped(*args, **kwargs)
    return exchange.answered(result)


async def _async_request(wrapped: Any, client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    exchange = _Exchange.open(client, args, kwargs)
    if exchange is None:
        return await wrapped(*args, **kwargs)
    with exchange:
        result = await wrapped(*args, **kwargs)
    return exchange.answered(result)


def _count_retry(wrapped: Any, client: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    observation = observe.current.get()
    if observation is not None:
        observation.call.retries += 1
    return wrapped(*args, **kwargs)


PATCHES = (
    Patch("openai._base_client", "SyncAPIClient.request", _request),
    Patch("openai._base_client", "AsyncAPIClient.request", _async_request),
    *(
        Patch("openai._base_client", f"{client}.{method}", _count_retry, optional=True)
        for client in ("SyncAPIClient", "AsyncAPIClient")
        for method in ("_sleep_for_retry", "_retry_request")
    ),
)
