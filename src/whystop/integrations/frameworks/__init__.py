"""Says whose generation it was, where a framework cannot be asked: see `context/origins.py`.

Every patch here is on a public name, and only takes notes.
"""

from whystop.integrations.frameworks import agents, evals, handovers

INTEGRATIONS = tuple(
    integration._replace(setting="origin_hooks")
    for module in (handovers, agents, evals)
    for integration in module.INTEGRATIONS
)
