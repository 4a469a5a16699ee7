"""Runs a scenario once for each private name, as if its library had renamed it. Each run is a forked child.

    python -m tests.integrations.renamed SCENARIO URL NAME:FILE,FILE ...

The name is changed in whystop's source as it is imported, which is the same to whystop and spares compiling
the libraries again. The first line of output is for a run with nothing renamed.
"""

import asyncio
import json
import os
import re
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader


def clients(url):
    import anyio
    import openai

    ask = {"messages": [], "max_tokens": 3}
    chat = openai.OpenAI(base_url=url, api_key="key").chat.completions
    yield chat.create(model="whole", **ask).choices[0].message.content
    yield chat.create(model="retried", **ask).choices[0].message.content
    yield [chunk.choices[0].delta.content for chunk in chat.create(model="stream", stream=True, **ask)]
    with chat.with_streaming_response.create(model="stream", stream=True, **ask) as raw:
        yield [chunk.choices[0].delta.content for chunk in raw.parse()]
    with chat.with_streaming_response.create(model="zipped", stream=True, **ask) as raw:
        yield list(raw.iter_lines())

    async def main():
        chat = openai.AsyncOpenAI(base_url=url, api_key="key").chat.completions
        chunks = [
            chunk.choices[0].delta.content
            async for chunk in await chat.create(model="stream", stream=True, **ask)
        ]

        async def stalled():
            stream = await chat.create(model="stalled", stream=True, **ask)
            await anext(stream)
            return stream

        async def fail():
            raise KeyError

        stream = await stalled()
        with suppress(TimeoutError):
            async with asyncio.timeout(0.01):
                await asyncio.gather(anext(stream))
        stream = await stalled()
        with suppress(TimeoutError):
            await asyncio.wait_for(anext(stream), 0.01)
        stream = await stalled()
        with suppress(ExceptionGroup):  # noqa: F821
            async with asyncio.TaskGroup() as group:
                group.create_task(anext(stream))
                group.create_task(fail())
        stream = await stalled()
        with anyio.move_on_after(0.01):
            await anext(stream)
        stream = await stalled()
        with suppress(ExceptionGroup):  # noqa: F821
            async with anyio.create_task_group() as group:
                group.start_soon(stream.__anext__)
                group.start_soon(fail)
        return chunks

    yield asyncio.run(main())


def aiohttp(url):
    from aiohttp import ClientSession

    async def post(model):
        body = {"model": model, "messages": [{}], "max_tokens": 3, "stream": model == "stream"}
        async with (
            ClientSession(url + "/") as session,
            session.post("/v1/chat/completions", json=body) as reply,
        ):
            await reply.content.wait_eof()
            return await reply.text() if reply.ok else reply.status

    yield from (asyncio.run(post(model)) for model in ("whole", "stream", "refused"))


def sockets(url):
    from tests.support.websocket_talk import talk

    cut = {"id": "resp_1", "status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    ask = {"type": "response.create", "model": "m", "input": "Hi", "max_output_tokens": 3}
    yield talk(False, "responses", [ask], [{"type": "response.incomplete", "response": cut}])


def dspy(url):
    import_module("tests.support.no_call_outs")
    lm = import_module("dspy").LM(
        "anthropic/claude-sonnet-4-5", api_base=url, api_key="key", max_tokens=3, cache=False
    )
    yield lm("Hi")
    yield asyncio.run(lm.acall("Hi"))


def transformers(url):
    import torch

    from tests.support.tiny_model import tiny

    model, prompt = tiny().model, torch.tensor([[3, 4, 5]])
    for options in ({}, {"num_beams": 2}, {"prompt_lookup_num_tokens": 2}):
        yield model.generate(prompt, max_new_tokens=4, min_new_tokens=4, **options).tolist()
    pipeline = import_module("transformers").pipeline("text-generation", model, tokenizer=tiny().tokenizer)
    yield pipeline("a", max_new_tokens=3, min_new_tokens=3, do_sample=False)


def rename(name, files):
    get_code = SourceFileLoader.get_code

    def renamed(loader, module):
        if not loader.path.endswith(tuple(f"whystop/{file}" for file in files.split(","))):
            return get_code(loader, module)
        return compile(re.sub(rf"\b{name}\b", f"{name}_gone", loader.get_source(module)), loader.path, "exec")

    SourceFileLoader.get_code = renamed


def observe(scenario, url):
    from tests.support.captured import Captured
    from whystop import integrations
    from whystop.activation import wiring
    from whystop.process import faults

    captured = Captured().instrument()
    results = list(scenario(url))
    spans = sorted(captured.spans(), key=lambda span: span.start_time)
    used = [
        each
        for each in integrations.known()
        if each.module in sys.modules and each.applies(sys.modules[each.module])
    ]
    return {
        "results": results,
        "causes": [span.attributes["whystop.cause"] for span in spans],
        "sources": [span.attributes.get("whystop.cancellation.source") for span in spans],
        "retries": sum(span.attributes["whystop.retries"] for span in spans),
        "counted": sum(captured.counts().values()),
        "faults": sum(faults.counts.values()),
        "states": sorted({wiring.installed.patcher.status(each).state for each in used}),
    }


if __name__ == "__main__":
    scenario, url, *targets = globals()[sys.argv[1]], *sys.argv[2:]
    import_module("opentelemetry.sdk.metrics.export")
    if scenario is transformers:
        import_module("torch").set_num_threads(1)  # a pool of threads does not survive a fork
        import_module("transformers.generation.continuous_batching.continuous_api")
    list(scenario(url))
    assert "whystop" not in sys.modules
    for target in (None, *targets):
        if os.fork() == 0:
            try:
                if target is not None:
                    rename(*target.split(":"))
                print(json.dumps(observe(scenario, url)), flush=True)
            except BaseException:
                print(json.dumps({"raised": traceback.format_exc()}), flush=True)
            sys.modules["posix"]._exit(0)
        os.wait()
