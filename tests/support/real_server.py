"""`transformers serve` on SmolLM2, started on first use and shared by all the tests of a run."""

import atexit
from contextlib import ExitStack
from functools import cache

from examples.local_server import MODEL, local_server

__all__ = ["MODEL", "real_server_url"]


@cache
def real_server_url():
    running = ExitStack()
    atexit.register(running.close)
    return running.enter_context(local_server())
