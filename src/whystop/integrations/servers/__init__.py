"""Follows the request that a server is answering, as one `Inbound`: its route, its caller, and its end."""

from whystop.integrations.servers import asgi, grpc_calls, litellm_proxy, wsgi

INTEGRATIONS = (*asgi.INTEGRATIONS, *wsgi.INTEGRATIONS, *grpc_calls.INTEGRATIONS, *litellm_proxy.INTEGRATIONS)
