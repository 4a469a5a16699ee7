"""Says whose generation it was, where a framework cannot be asked: see `context/origins.py`.

Every patch here is on a public name, and only takes notes.
"""

from whystop.integrations.frameworks import agents, handovers, servers

INTEGRATIONS = (*handovers.INTEGRATIONS, *servers.INTEGRATIONS, *agents.INTEGRATIONS)
