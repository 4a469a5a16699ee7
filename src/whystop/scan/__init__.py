"""Incremental scanners. They are fed text in any pieces, hold bounded memory and export none of it."""

from whystop.scan.choice import ChoiceScanner, scan_tokens

__all__ = ["ChoiceScanner", "scan_tokens"]
