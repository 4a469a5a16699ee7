"""The only code that patches. A module or package here that has `INTEGRATIONS` is found by itself.

No module here imports the library that it patches.
"""

import pkgutil
from functools import cache
from importlib import import_module

from whystop.integrations.integration import Integration


@cache
def known() -> list[Integration]:
    modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return [each for module in modules for each in getattr(module, "INTEGRATIONS", ())]


def register(added: Integration) -> None:
    """Add an integration that lives outside this package. It counts from when whystop is next turned on."""
    known().append(added)
