"""Hooks on the API clients."""

from whystop.hooks.clients.stainless import PATCHES

__all__ = ["PATCHES"]
