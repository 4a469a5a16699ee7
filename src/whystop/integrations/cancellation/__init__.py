"""Works out who cancelled a generation.

The patches run when a canceller acts, and only take notes. They read private state of asyncio and anyio;
where that state is missing, no note is taken and the plainer source is given.
"""

from whystop.integrations.cancellation import anyio_scopes, asyncio_tasks

INTEGRATIONS = tuple(
    integration._replace(setting="cancellation_hooks")
    for module in (asyncio_tasks, anyio_scopes)
    for integration in module.INTEGRATIONS
)
