"""The outer service: asks the gateway at `OPENAI_BASE_URL` for a story, and does not wait long enough."""

import asyncio
from typing import Any

import openai
from fastapi import FastAPI, HTTPException
from opentelemetry import baggage, propagate

from examples.chain import tracing

PATIENCE_SECONDS = 0.5


async def pass_trace_on(request: Any) -> None:
    """An instrumentation of the HTTP client would do this. The baggage tells the gateway who calls."""
    propagate.inject(request.headers, baggage.set_baggage("service.name", "shop"))


tracing.set_up("shop")
app = FastAPI()
gateway = openai.AsyncOpenAI(
    api_key="unused", http_client=openai.DefaultAsyncHttpxClient(event_hooks={"request": [pass_trace_on]})
)


@app.get("/story")
async def story(model: str) -> str:
    prompt = {"role": "user", "content": "Tell a long story about a lighthouse keeper."}
    stream = await gateway.chat.completions.create(
        model=model, messages=[prompt], max_tokens=150, stream=True
    )

    async def read() -> str:
        async with stream:
            return "".join([choice.delta.content or "" async for chunk in stream for choice in chunk.choices])

    try:
        return await asyncio.wait_for(read(), PATIENCE_SECONDS)
    except asyncio.TimeoutError:
        raise HTTPException(504, "The story took too long.") from None
