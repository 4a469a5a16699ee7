"""The real LiteLLM proxy on loopback, with its call-outs off."""

import json

from tests.support.whole_programs import NO_CALL_OUTS

# LiteLLM's documented hook for keys, which needs no database. The key says whose it is.
_AUTH = """
from litellm.proxy._types import UserAPIKeyAuth

OWNERS = {
    "sk-of-a-team": {"team_alias": "Search team", "key_alias": "indexer"},
    "sk-of-a-service": {"key_alias": "indexer"},
    "sk-of-a-person": {"key_alias": "jane", "user_id": "jane"},
}

async def owner(request, api_key):
    return UserAPIKeyAuth(api_key=api_key, **OWNERS.get(api_key, {}))
"""


def arguments(folder, port, upstream_url, aliases):
    """Those of a Python that has LiteLLM. Each alias is a model of the upstream's."""
    upstream = {"model": "openai/m", "api_base": upstream_url, "api_key": "dummy"}
    models = [{"model_name": alias, "litellm_params": upstream} for alias in aliases]
    general = {"master_key": "sk-dummy-key-of-this-test", "custom_auth": "keys.owner"}
    (folder / "keys.py").write_text(_AUTH)
    (folder / "config.yaml").write_text(json.dumps({"model_list": models, "general_settings": general}))
    program = NO_CALL_OUTS + "from litellm import run_server; run_server()"
    return "-c", program, "--config", folder / "config.yaml", "--host", "127.0.0.1", "--port", port
