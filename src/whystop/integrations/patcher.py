"""Wraps functions when their module is imported, tells how that went, and takes the wrappers away again."""

import inspect
import sys
from collections.abc import Callable, Iterator
from functools import partial, wraps
from importlib import import_module
from types import ModuleType
from typing import Any

import wrapt

from whystop.integrations.integration import Integration, Patch, Status
from whystop.process import faults


def _wrapped(original: Any, patch: Patch, is_method: bool, enabled: Callable[[], bool]) -> object:
    """Wrap a function or a method."""
    # A plain function, and no proxy: it binds, pickles, copies and is weakly referenced like any other.
    is_of_class = isinstance(original, classmethod)
    bare, wrapper = original.__func__ if is_of_class else original, patch.wrapper

    def function(*args: object, **kwargs: object) -> Any:
        return wrapper(bare, None, args, kwargs) if enabled() else bare(*args, **kwargs)

    def method(self: object, /, *args: object, **kwargs: object) -> Any:
        bound = bare.__get__(self, type(self))
        return wrapper(bound, self, args, kwargs) if enabled() else bound(*args, **kwargs)

    call: Callable[..., Any] = method if is_method else function

    async def coroutine(*args: object, **kwargs: object) -> object:
        return await call(*args, **kwargs)

    # uvicorn tells an application from a factory by whether a call with no arguments raises at once.
    async def application(self: object, scope: object, receive: object, send: object) -> object:
        return await call(self, scope, receive, send)

    asynchronous: Callable[..., Any] = application if patch.is_asgi else coroutine
    made = wraps(bare)(asynchronous if inspect.iscoroutinefunction(bare) else call)
    if inspect.isbuiltin(bare):  # `os._exit` says that it is `posix._exit`, where pickle would look for it
        made.__module__ = patch.module
    return classmethod(made) if is_of_class else made


class Patcher:
    """Applies patches and undoes them.

    It is not reused: after `remove`, its pending import hooks do nothing.
    """

    def __init__(self) -> None:
        self.applied: dict[Patch, Callable[[], None]] = {}
        """The patches that are applied, each with the function that undoes it."""
        self._wanted: dict[Patch | Integration, Callable[[ModuleType], None]] = {}

    def apply(self, integration: Integration, on_import: Callable[[], None] = lambda: None) -> None:
        """Patch a library, and call `on_import`, when it is imported or at once if it has been."""
        for patch in integration.patches:
            self._on_import(patch, partial(self._wrap, integration, patch))
        self._on_import(integration, partial(self._imported, integration, on_import))

    def remove(self) -> None:
        self._wanted.clear()
        while self.applied:
            self.applied.popitem()[1]()

    def status(self, integration: Integration) -> Status:
        """Tell how well a library is patched. This imports all of it, and so is not for a service."""
        module, lost = import_module(integration.module), []
        for patch in integration.patches:
            if not (patch.optional or patch.overrides_only or self._holds(patch)):
                if patch.loses is None:
                    return Status("unsupported", f"it has no {patch.module}.{patch.name}")
                lost.append(f"{patch.loses} (no {patch.module}.{patch.name})")
        lost += _lost_with_private_state(integration, module)
        reasons = filter(None, (integration.doubt(module), f"lost: {'; '.join(lost)}" if lost else None))
        return Status("degraded", reason) if (reason := "; ".join(reasons)) else Status("patched")

    def _holds(self, patch: Patch) -> bool:
        try:
            import_module(patch.module)
        except ImportError:
            return False
        return patch in self.applied

    def _on_import(self, key: Patch | Integration, action: Callable[[ModuleType], None]) -> None:
        wanted = self._wanted
        wanted[key] = action

        def hook(module: ModuleType) -> None:
            try:
                if still := wanted.get(key):
                    still(module)
            except Exception:
                faults.report("patch")

        wrapt.register_post_import_hook(hook, key.module)

    def _imported(self, integration: Integration, on_import: Callable[[], None], module: ModuleType) -> None:
        if not integration.applies(module):
            return
        for patch in integration.patches:
            if patch.loses is None and not (
                patch.optional or patch.overrides_only or patch.module in sys.modules
            ):
                _warn_of(integration, patch)
        if doubt := integration.doubt(module):
            faults.report_unobserved(doubt)
        integration.on_import()
        on_import()

    def _wrap(self, integration: Integration, patch: Patch, module: ModuleType) -> None:
        for name in filter(None, (patch.name, patch.older_name)):
            try:
                owner, attribute, original = wrapt.resolve_path(module, name)
            except AttributeError:
                continue
            if attribute in vars(owner) or not patch.overrides_only:
                enabled = partial(self._wanted.__contains__, patch)
                wrapper = _wrapped(original, patch, isinstance(owner, type), enabled)
                setattr(owner, attribute, wrapper)
                self.applied[patch] = partial(_unwrap, owner, attribute, original, wrapper)
            return
        if not (patch.optional or patch.overrides_only):
            _warn_of(integration, patch)


def _unwrap(owner: object, attribute: str, original: object, wrapper: object) -> None:
    # Under someone else's wrapper, ours has to stay. It passes calls through.
    if vars(owner).get(attribute) is wrapper:
        setattr(owner, attribute, original)


def _warn_of(integration: Integration, patch: Patch) -> None:
    loss = "calls to it go unobserved" if patch.loses is None else f"whystop loses {patch.loses}"
    faults.warn_once(f"this version of {integration.name} has no {patch.module}.{patch.name}, so {loss}")


def _lost_with_private_state(integration: Integration, module: ModuleType) -> Iterator[str]:
    for state in integration.private_state:
        try:
            sample = state.sample(module)
            missing = [name for name in state.names if not hasattr(sample, name)]
        except Exception:  # the class is gone, or is made in another way
            missing = list(state.names)
        if missing:
            yield f"{state.loses} (no {', '.join(missing)})"
