"""Works out who cancelled a generation."""

from whystop.hooks.cancellation.sources import source_of
from whystop.hooks.patcher import Patch

PATCHES: tuple[Patch, ...] = ()

__all__ = ["PATCHES", "source_of"]
