"""Hooks on Transformers."""

from whystop.hooks.transformers.generate import PATCHES

__all__ = ["PATCHES"]
