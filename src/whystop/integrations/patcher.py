"""Wraps functions when their module is imported, and takes the wrappers away again."""

import copy
import threading
from collections.abc import Callable, Iterable
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import wrapt

from whystop.runtime import faults

Wrapper = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]
"""As wrapt calls it: the wrapped function, its instance, args and kwargs."""


class Patch(NamedTuple):
    module: str
    name: str
    """A dotted path inside the module."""
    wrapper: Wrapper
    optional: bool = False
    """Only some versions of the library have it."""
    overrides_only: bool = False
    """Leave a class that only inherits it."""


def before(note: Callable[..., None]) -> Wrapper:
    """A wrapper that only looks: `note` gets the instance and the arguments, and then the call goes on."""

    def wrapper(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            note(instance, *args, **kwargs)
        except Exception:
            faults.report("cancellation")
        return wrapped(*args, **kwargs)

    return wrapper


class _Portable:
    """Pickles and copies as the function or method did, where wrapt's wrappers refuse to."""

    _self_path: str
    __name__: str

    def __reduce_ex__(self, protocol: object) -> Any:
        import pkgutil

        instance = self._self_bound_to()
        if instance is not None:
            return getattr, (instance, self.__name__)
        return pkgutil.resolve_name, ((getattr(self, "_self_parent", None) or self)._self_path,)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        instance = self._self_bound_to()
        return self if instance is None else getattr(copy.deepcopy(instance, memo), self.__name__)

    def _self_bound_to(self) -> Any:
        instance = getattr(self, "__self__", None)
        return None if isinstance(instance, ModuleType) else instance


class _Method(_Portable, wrapt.BoundFunctionWrapper):  # type: ignore[misc]
    pass


class _Function(_Portable, wrapt.FunctionWrapper):  # type: ignore[misc]
    __bound_function_wrapper__ = _Method

    def __init__(self, original: Any, patch: Patch) -> None:
        super().__init__(original, patch.wrapper, partial(_wanted.__contains__, patch))
        self._self_path = f"{patch.module}:{patch.name}"


_lock = threading.RLock()
_wanted: dict[Patch, Callable[[], None] | None] = {}
_awaited: set[Patch] = set()
_applied: dict[Patch, tuple[Any, str, Any, Any]] = {}


def apply(patches: Iterable[Patch], on_import: Callable[[], None] | None = None) -> None:
    for patch in patches:
        _wanted[patch] = on_import
        if patch not in _awaited:
            _awaited.add(patch)
            wrapt.register_post_import_hook(partial(_on_import, patch), patch.module)


def remove() -> None:
    with _lock:
        _wanted.clear()
        for patch, (owner, attribute, original, wrapper) in tuple(_applied.items()):
            # Under someone else's wrapper, ours has to stay. It passes calls through until wanted again.
            if vars(owner).get(attribute) is wrapper:
                setattr(owner, attribute, original)
                del _applied[patch]


def applied() -> list[Patch]:
    return [patch for patch in tuple(_applied) if patch in _wanted]


def _on_import(patch: Patch, module: ModuleType) -> None:
    try:
        with _lock:
            _awaited.discard(patch)
            if patch not in _wanted:
                return
            if patch not in _applied:
                _wrap(patch, module)
            on_import = _wanted[patch]
        if on_import is not None:
            on_import()
    except Exception:
        faults.report("patch")


def _wrap(patch: Patch, module: ModuleType) -> None:
    try:
        owner, attribute, original = wrapt.resolve_path(module, patch.name)
    except AttributeError:
        if not patch.optional:
            faults.warn_once(
                f"this version of {patch.module} has no {patch.name}, so calls to it go unobserved"
            )
        return
    if patch.overrides_only and attribute not in vars(owner):
        return
    wrapper = _Function(original, patch)
    setattr(owner, attribute, wrapper)
    _applied[patch] = (owner, attribute, original, wrapper)
