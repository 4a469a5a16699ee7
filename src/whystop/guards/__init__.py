"""Opt-in guards: the only part of whystop that changes a generation. None needs whystop to be on."""

from whystop.guards.cancel import CancelCriteria
from whystop.guards.generate import LoopCriteria, LoopLogitsProcessor
from whystop.guards.streams import guard_stream

__all__ = ["CancelCriteria", "LoopCriteria", "LoopLogitsProcessor", "guard_stream"]
