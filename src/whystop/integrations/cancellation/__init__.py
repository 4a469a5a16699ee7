"""Works out who cancelled a generation.

The hooks run when a canceller acts, and only take notes. They read private state of asyncio and anyio;
where that state is missing, no note is taken and the plainer source is given.
"""

from whystop.integrations.cancellation import anyio_scopes, asgi, asyncio_tasks, exits, grpc_aio, wsgi
from whystop.integrations.cancellation.explicit import cancel, close_stream
from whystop.integrations.cancellation.sources import source_of

PATCHES = (
    *asyncio_tasks.PATCHES,
    *anyio_scopes.PATCHES,
    *asgi.PATCHES,
    *wsgi.PATCHES,
    *grpc_aio.PATCHES,
)

__all__ = ["PATCHES", "cancel", "close_stream", "exits", "source_of"]
