"""The inner service: passes chat completions on to the model server at `OPENAI_BASE_URL`."""

from collections.abc import AsyncIterator

import openai
from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse

from examples.chain import tracing

tracing.set_up("gateway")
app = FastAPI()
model_server = openai.AsyncOpenAI(api_key="unused")


@app.post("/v1/chat/completions")
async def complete(request: Request) -> StreamingResponse:
    stream = await model_server.chat.completions.create(**await request.json())

    async def events() -> AsyncIterator[str]:
        async with stream:
            async for chunk in stream:
                yield f"data: {chunk.to_json(indent=None)}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream")
