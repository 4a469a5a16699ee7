"""The vendors' client libraries."""

from whystop.integrations.clients import openai_legacy, stainless

INTEGRATIONS = (*stainless.INTEGRATIONS, *openai_legacy.INTEGRATIONS)
