"""Hooks on the API clients."""

from whystop.integrations.clients import openai_legacy, stainless, trace_headers

PATCHES = (*stainless.PATCHES, *trace_headers.PATCHES, *openai_legacy.PATCHES)

__all__ = ["PATCHES"]
