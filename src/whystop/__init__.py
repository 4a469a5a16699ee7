"""whystop reports why every LLM generation ended.

Names load on first use, so that importing the package costs nothing and patches nothing.

PYTEST_DONT_REWRITE, or pytest warns that `WHYSTOP_ENABLED` has imported its plugin's package before it did.
"""

TYPE_CHECKING = False  # importing `typing` would cost every process that starts with whystop enabled
if TYPE_CHECKING:
    from typing import Any

    from whystop import guards
    from whystop.activation import flush, instrument, uninstrument
    from whystop.activation.listening import capture, on_ending
    from whystop.context.workloads import workload
    from whystop.model import Ending
    from whystop.offline import check, explain
    from whystop.runtime.cancelling import cancel

__version__ = "0.4.0"
__all__ = [
    "Ending",
    "cancel",
    "capture",
    "check",
    "explain",
    "flush",
    "guards",
    "instrument",
    "on_ending",
    "uninstrument",
    "workload",
]

_HOMES = {
    "Ending": "model",
    "cancel": "runtime.cancelling",
    "capture": "activation.listening",
    "check": "offline",
    "explain": "offline",
    "flush": "activation",
    "instrument": "activation",
    "on_ending": "activation.listening",
    "uninstrument": "activation",
    "workload": "context.workloads",
}


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name == "guards":
        return import_module("whystop.guards")
    if name not in _HOMES:
        raise AttributeError(f"module 'whystop' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"whystop.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
