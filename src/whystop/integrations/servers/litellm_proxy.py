"""The LiteLLM proxy, whose calls are counted by the model's alias and by the service that called."""

import sys
from typing import Protocol

from whystop.context import origins, relay
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, before
from whystop.model.features import PROXIED_PREFIX


async def _proxy_routes(wrapped: Original, router: object, args: Args, kwargs: Kwargs) -> object:
    """Name a proxied call by its model's alias, as all share one route. A plain router names nothing."""
    alias = kwargs.get("model") if "litellm.proxy.proxy_server" in sys.modules else None
    with origins.inside(PROXIED_PREFIX + alias if isinstance(alias, str) else None):
        return await wrapped(*args, **kwargs)


class _ProxyKey(Protocol):
    team_alias: str | None
    key_alias: str | None
    user_id: str | None


def _proxy_accepts(_: object, user_api_key_dict: _ProxyKey | None, *args: object, **kwargs: object) -> None:
    """Note the calling service, in the hook that every route calls. A person's key names no service."""
    if (key := user_api_key_dict) is None:
        relay.note()
    else:
        relay.note("-".join((key.team_alias or "").split()), None if key.user_id else key.key_alias)


_PATCHES = (
    Patch("litellm.router", "Router.async_function_with_fallbacks", _proxy_routes, "the alias as origin"),
    Patch(
        "litellm.proxy.utils",
        "ProxyLogging.pre_call_hook",
        before(_proxy_accepts, "origin"),
        "counting by the calling service",
        optional=True,  # the module loads only with the extra `proxy`
    ),
)
INTEGRATIONS = (Integration("litellm", "litellm", _PATCHES, setting="origin_hooks"),)
