"""Incremental scanners. They are fed text in any pieces, hold bounded memory and export none of it."""

from whystop.scan.choice import ChoiceScanner

__all__ = ["ChoiceScanner"]
