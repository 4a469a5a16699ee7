"""Hooks on Transformers.

`generate` gives no finish reason, so `watch` records which stopping criteria fire, and `run` reads that
record beside the returned rows once the call is over.
"""

from whystop.integrations.transformers import batching, criteria, generate, pipelines, streamers

PATCHES = (*generate.PATCHES, *criteria.PATCHES, *batching.PATCHES, *pipelines.PATCHES, *streamers.PATCHES)

__all__ = ["PATCHES"]
