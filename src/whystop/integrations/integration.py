"""What an integration declares, and how it tells whether it works."""

from collections.abc import Callable
from types import ModuleType
from typing import Any, Literal, NamedTuple

from whystop.process import faults
from whystop.process.settings import Settings

Original = Callable[..., Any]
Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Wrapper = Callable[[Original, Any, Args, Kwargs], object]
"""It is given the function that it wraps, the instance, and the arguments."""


class Patch(NamedTuple):
    module: str
    name: str
    """A dotted path inside the module."""
    wrapper: Wrapper
    loses: str | None = None
    """What is lost where the library has no such name. With None, the patch is essential."""
    older_name: str | None = None
    optional: bool = False
    """Only some versions of the library have it, and the others do not need it."""
    overrides_only: bool = False
    """Leave a class that only inherits it."""
    is_asgi: bool = False


class PrivateState(NamedTuple):
    """Attributes that we read, and that only an instance shows. `whystop doctor` makes one, and looks."""

    sample: Callable[[ModuleType], object]
    """Given the integration's module."""
    names: tuple[str, ...]
    loses: str


class Integration(NamedTuple):
    name: str
    """That of the library's distribution, where it has one."""
    module: str
    """The module that it waits for. Importing it loads those of the essential patches."""
    patches: tuple[Patch, ...]
    generates: bool = False
    """A process that imports it is expected to generate, and so reports that whystop is active."""
    on_event_loop: bool = False
    """It may make a process's first generation on an event loop, so the exporters load at its import."""
    setting: str | None = None
    """The field of `Settings` that switches it off."""
    private_state: tuple[PrivateState, ...] = ()
    applies: Callable[[ModuleType], bool] = lambda module: True
    """False for a version of the library that is another integration's."""
    on_import: Callable[[], None] = lambda: None
    doubt: Callable[[ModuleType], str | None] = lambda module: None
    """Why this version of the library may be misread, though every patch fits."""

    def is_wanted(self, settings: Settings) -> bool:
        # Only the HTTP libraries see a request as it is sent, which is what a kept call holds.
        is_needed = self.setting is None or (self.setting == "http" and settings.keep is not None)
        return is_needed or bool(getattr(settings, str(self.setting)))


class Status(NamedTuple):
    state: Literal["patched", "degraded", "unsupported"]
    reason: str = ""
    """What is lost, or why nothing is observed."""


def before(note: Callable[..., None], stage: str = "cancellation") -> Wrapper:
    """A wrapper that only looks: `note` gets the instance and the arguments, and then the call goes on."""

    def wrapper(wrapped: Original, instance: object, args: Args, kwargs: Kwargs) -> object:
        try:
            note(instance, *args, **kwargs)
        except Exception:
            faults.report(stage)
        return wrapped(*args, **kwargs)

    return wrapper
