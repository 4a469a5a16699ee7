"""What the kernel does with a signal, which `signal.getsignal` does not know. POSIX only.

An action is a whole `struct sigaction`, kept as bytes. It starts with the address of the handler.
"""

import struct
from functools import cache
from typing import Any

DEFAULT = bytes(512)  # longer than the structure is on any system


def read(number: int) -> bytes:
    import ctypes

    action = ctypes.create_string_buffer(len(DEFAULT))
    _sigaction()(number, None, action)
    return action.raw


def write(number: int, action: bytes) -> None:
    """Unlike `signal.signal`, it works on any thread."""
    _sigaction()(number, action, None)


def same_handler(one: bytes, other: bytes) -> bool:
    return struct.unpack_from("P", one) == struct.unpack_from("P", other)


@cache
def _sigaction() -> Any:
    import ctypes

    return ctypes.CDLL(None).sigaction
