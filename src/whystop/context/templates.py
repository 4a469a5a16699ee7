"""The template of the route that a Starlette or FastAPI request has reached, from its ASGI scope."""

from collections.abc import Mapping

from whystop.model.fields import Members

_UNKNOWN_PREFIX = "/*"


def of_scope(scope: Members, root_path: str) -> str | None:
    """`root_path` is the one that the server set, which is where a proxy has put the application."""
    route = scope.get("route")
    own: str | None = getattr(route, "path_format", None)
    if own is None or hasattr(route, "routes"):  # a mount, whose application names no route
        return None
    path: str = scope["path"]
    if path.startswith(f"{root_path}/"):
        path = path[len(root_path) :]
    depth, outer = own.count("/"), {}
    for name, value in scope.get("path_params", {}).items():
        if f"{{{name}}}" not in own:
            outer[name] = str(value)
        elif isinstance(value, str):
            depth += value.count("/")
    if path.count("/") <= depth:
        return own
    return _prefix(path.rsplit("/", depth)[0], outer) + own


def _prefix(path: str, parameters: Mapping[str, str]) -> str:
    """A route does not know the mounts and routers above it, so their values are taken out of the path."""
    segments = path.split("/")
    for name, value in parameters.items():
        if segments.count(value) != 1:  # a converter has changed it, or it is a part of a segment
            return _UNKNOWN_PREFIX
        segments[segments.index(value)] = f"{{{name}}}"
    return "/".join(segments)
