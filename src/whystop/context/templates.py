"""The template of the route that a Starlette or FastAPI request has reached.

It is built from the routes as the application declared them. No part of the request's path gets into it, as
a path holds users' ids and names.
"""

import re
import sys
from collections.abc import Iterator
from typing import Any

from whystop.model.fields import Members

_UNKNOWN_PREFIX = "/*"
_MOST_ROUTES = 1024
_DEEPEST_MOUNT = 16

_declared: dict[tuple[int, int], tuple[list[str], object]] = {}
"""The cache, keyed by the ids of a router and a route. Each entry holds both, so that neither id is
reused."""


def of_scope(scope: Members) -> str | None:
    router, route = scope.get("router"), scope.get("route")
    own: str | None = getattr(route, "path_format", None)
    if own is None or hasattr(route, "routes"):  # a mount, whose application names no route
        return None
    key = id(router), id(route)
    known = _declared.get(key)
    if known is None:
        if len(_declared) >= _MOST_ROUTES:
            _declared.clear()
        known = _declared[key] = list(_templates(router, route, _DEEPEST_MOUNT)), (router, route)
    templates = known[0]
    if len(templates) > 1:  # one router is included under several prefixes
        fitting = [each for each in templates if _fits(each, scope["path"])]
        templates = sorted(fitting, key=lambda each: -len(re.sub(r"{\w+}", "", each)))
    return templates[0] if templates else _UNKNOWN_PREFIX + own


def _templates(router: object, wanted: object, depth: int) -> Iterator[str]:
    """Each full template under which this router reaches the route."""
    routes: Any = getattr(router, "routes", None) or ()
    # A newer FastAPI keeps included routers whole, and lists their routes through this function.
    flatten = getattr(sys.modules.get("fastapi.routing"), "iter_route_contexts", iter)
    for route in flatten(routes):
        template = getattr(route, "path_format", None) or ""
        if getattr(route, "original_route", route) is wanted:
            yield template
        elif depth and hasattr(route, "routes"):
            prefix = template.removesuffix("/{path}")
            yield from (prefix + inner for inner in _templates(route, wanted, depth - 1))


def _fits(template: str, path: str) -> bool:
    """Whether the template's fixed parts stand in the path, in order."""
    at = 0
    for part in re.split(r"{\w+}", template):
        if (at := path.find(part, at)) < 0:
            return False
        at += len(part)
    return True
