"""What whystop knows of the insides of the SDK's providers. Where they differ, it does without them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from opentelemetry import context as otel_context

from whystop.model import names

if TYPE_CHECKING:
    from opentelemetry.sdk.resources import Resource

SUPPRESSED: str = getattr(otel_context, "_SUPPRESS_INSTRUMENTATION_KEY", "suppress_instrumentation")
"""The key in the context with which instrumentations silence each other."""


@cache
def without_fork_hook(provider: type) -> Callable[..., Any]:
    """Subclass an SDK provider so that it does nothing at a fork."""
    # From 1.46 a provider renews its resource in a forked child, on threads. Ours are not used there.
    return type(provider.__name__, (provider,), {"_handle_fork": lambda self: None})


def resource_among(providers: Iterable[object]) -> "Resource | None":
    """The resource of the first of these that is an SDK provider."""
    for provider in filter(is_the_sdks, providers):
        resource: Resource | None = getattr(getattr(provider, "_sdk_config", provider), "resource", None)
        if resource is not None:
            return resource
    return None


def can_flush(provider: object) -> bool:
    """Whether the provider still runs. Flushing one that has been shut down logs a warning."""
    return hasattr(provider, "force_flush") and getattr(provider, "_shutdown", None) is not True


def forget_counts(provider: Any) -> bool:
    """Drop whystop's counts, and only those, in a forked child. False means that nothing can be counted.

    That is so where the parent was collecting at the fork: the child's copy of that lock is never released.
    """
    # Without these names the counts stay, and each child exports its parent's again.
    with suppress(AttributeError):
        for storage in (
            provider._measurement_consumer._reader_storages.values() if is_the_sdks(provider) else ()
        ):
            if not storage._lock.acquire(blocking=False):
                return False
            try:
                streams = storage._instrument_view_instrument_matches
                for instrument in [
                    each for each in streams if each.instrumentation_scope.name == names.SCOPE
                ]:
                    del streams[instrument]
            finally:
                storage._lock.release()
    return True


def is_the_sdks(thing: object) -> bool:
    return any(kind.__module__.startswith("opentelemetry.sdk.") for kind in type(thing).__mro__)
