"""The one rule for a generation that is seen more than once: the outermost call keeps it.

| Running          | Begins inside it | The same generation?                                             |
|------------------|------------------|------------------------------------------------------------------|
| A client or HTTP | HTTP             | Always: that is how the outer one is sent, retries included      |
| Any layer        | The same layer   | If it has the outer one's subject, or the outer one names none   |
| Any layer        | Another layer    | Never: an engine's criterion may ask an API, and a hook a model  |
"""

from contextvars import ContextVar
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from whystop.runtime.calls import Call


class Layer(Enum):
    CLIENT = auto()
    """A vendor's client library."""
    HTTP = auto()
    ENGINE = auto()
    """A model that runs in this process."""


current: "ContextVar[Call | None]" = ContextVar("whystop.call", default=None)
"""The call that the running code is part of."""


def is_already_seen(layer: Layer, subject: object = None) -> bool:
    outer = current.get()
    # A task keeps the context that it was made in, and may outlive that call.
    if outer is None or not outer.running:
        return False
    if layer is Layer.HTTP:
        return outer.layer is not Layer.ENGINE
    return outer.layer is layer and (outer.subject is None or outer.subject == subject)
