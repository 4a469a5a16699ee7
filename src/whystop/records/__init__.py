"""Frozen records. Facts are kept apart from the verdict (`Ending`).

None holds a prompt or an output. The private ones are named tuples, the cheapest frozen record to build.
"""

from whystop.records.ending import Ending
from whystop.records.generation import Generation, Interruption, Reply
from whystop.records.output import Output
from whystop.records.request import Request

__all__ = ["Ending", "Generation", "Interruption", "Output", "Reply", "Request"]
