"""Wraps functions when their module is imported, tells how that went, and takes the wrappers away again."""

import copy
import pkgutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from types import ModuleType

import wrapt

from whystop.integrations.integration import Integration, Patch, Status
from whystop.runtime import faults


class _Portable:
    """Pickles and copies as the function or method did, where wrapt's wrappers refuse to."""

    _self_path: str
    __name__: str

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        instance = self._self_bound_to()
        if instance is not None:
            return getattr, (instance, self.__name__)
        return pkgutil.resolve_name, ((getattr(self, "_self_parent", None) or self)._self_path,)

    def __copy__(self) -> object:
        return self

    def __deepcopy__(self, memo: dict[int, object]) -> object:
        instance = self._self_bound_to()
        return self if instance is None else getattr(copy.deepcopy(instance, memo), self.__name__)

    def _self_bound_to(self) -> object:
        instance = getattr(self, "__self__", None)
        return None if isinstance(instance, ModuleType) else instance


class _Method(_Portable, wrapt.BoundFunctionWrapper):  # type: ignore[misc]
    pass


class _Function(_Portable, wrapt.FunctionWrapper):  # type: ignore[misc]
    __bound_function_wrapper__ = _Method

    def __init__(self, original: object, patch: Patch, name: str, enabled: Callable[[], bool]) -> None:
        super().__init__(original, patch.wrapper, enabled)
        self._self_path = f"{patch.module}:{name}"


class Patcher:
    """It serves once: after `remove`, the hooks that still wait for an import do nothing."""

    def __init__(self) -> None:
        self.applied: dict[Patch, Callable[[], None]] = {}
        """Each with the way to undo it."""
        self._wanted: dict[Patch | Integration, Callable[[ModuleType], None]] = {}

    def apply(self, integration: Integration, on_generating: Callable[[], None] = lambda: None) -> None:
        """`on_generating` is called when a library that generates is, or has been, imported."""
        for patch in integration.patches:
            self._on_import(patch, partial(self._wrap, integration, patch))
        self._on_import(integration, partial(self._imported, integration, on_generating))

    def remove(self) -> None:
        self._wanted.clear()
        while self.applied:
            self.applied.popitem()[1]()

    def status(self, integration: Integration) -> Status:
        """It imports the library, and all of it that is patched, so it is not for a service."""
        module, lost = import_module(integration.module), []
        for patch in integration.patches:
            if not (patch.optional or patch.overrides_only or self._holds(patch)):
                if patch.loses is None:
                    return Status("unsupported", f"it has no {patch.module}.{patch.name}")
                lost.append(f"{patch.loses} (no {patch.module}.{patch.name})")
        lost += _lost_with_private_state(integration, module)
        return Status("degraded", f"lost: {'; '.join(lost)}") if lost else Status("patched")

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

    def _imported(
        self, integration: Integration, on_generating: Callable[[], None], module: ModuleType
    ) -> None:
        if not integration.applies(module):
            return
        for patch in integration.patches:
            if patch.loses is None and not (
                patch.optional or patch.overrides_only or patch.module in sys.modules
            ):
                _warn_of(integration, patch)
        integration.on_import()
        if integration.generates:
            on_generating()

    def _wrap(self, integration: Integration, patch: Patch, module: ModuleType) -> None:
        for name in filter(None, (patch.name, patch.older_name)):
            try:
                owner, attribute, original = wrapt.resolve_path(module, name)
            except AttributeError:
                continue
            if attribute in vars(owner) or not patch.overrides_only:
                wrapper = _Function(original, patch, name, partial(self._wanted.__contains__, patch))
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
