"""The only code that patches. No module here imports the library that it patches."""

from collections.abc import Callable

from whystop.integrations import cancellation, clients, patcher, transformers
from whystop.runtime.settings import Settings


def install(settings: Settings, on_library: Callable[[], None]) -> None:
    """`on_library` is called when a library that generates is, or has been, imported."""
    patcher.apply((*clients.PATCHES, *transformers.PATCHES), on_library)
    if settings.cancellation_hooks:
        patcher.apply(cancellation.PATCHES)


def remove() -> None:
    patcher.remove()
    cancellation.exits.remove()
