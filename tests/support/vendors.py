"""Each vendor's own client, and each route of LiteLLM and DSPy, asking for what `Wire.ask()` asks.

Each is a coroutine of the server's address, whether to go async, and whether to stream. It gives the client's
own reply, or its stream.
"""

import json
from functools import partial
from typing import NamedTuple

from tests.support import no_call_outs  # noqa: F401

# isort: split
import anthropic
import boto3
import cohere
import dspy
import groq
import huggingface_hub
import litellm
import ollama
from google import genai
from google.oauth2.credentials import Credentials
from mistralai.client import Mistral

from tests.support import native
from tests.support.native import LIMIT
from tests.support.paths import done

MODEL = "asked-model"
HI = [{"role": "user", "content": "Hi"}]
_in_use = []
"""Some clients close their connections once they are collected."""


def _kept(client):
    _in_use[:] = [client]
    return client


async def google(url, is_async, stream, **account):
    client = _kept(genai.Client(http_options={"base_url": url}, **account or {"api_key": "key"}))
    models = (client.aio if is_async else client).models
    method = models.generate_content_stream if stream else models.generate_content
    return await done(method(model=MODEL, contents="Hi", config={"max_output_tokens": LIMIT}))


def bedrock(url):
    return boto3.client("bedrock-runtime", endpoint_url=url)


async def converse(url, is_async, stream):
    client, body = bedrock(url), native.CONVERSE.asks(LIMIT, [])
    if stream:
        return client.converse_stream(modelId=MODEL, **body)["stream"]
    return {**client.converse(modelId=MODEL, **body), "ResponseMetadata": None}


async def invoke(wire, url, is_async, stream):
    client, body = bedrock(url), json.dumps(wire.ask())
    if stream:
        return client.invoke_model_with_response_stream(modelId=MODEL, body=body)["body"]
    return json.load(client.invoke_model(modelId=MODEL, body=body)["body"])


async def claude_on_bedrock(url, is_async, stream, raw=False):
    client = _kept(
        (anthropic.AsyncAnthropicBedrock if is_async else anthropic.AnthropicBedrock)(base_url=url)
    )
    messages = client.messages.with_raw_response if raw else client.messages
    result = await done(messages.create(model=MODEL, messages=HI, max_tokens=LIMIT, stream=stream))
    if not raw:
        return result
    response = result.http_response
    return await response.aread() if is_async else response.read()


async def cohere_v2(url, is_async, stream):
    client = _kept((cohere.AsyncClientV2 if is_async else cohere.ClientV2)("key", base_url=url))
    method = client.chat_stream if stream else client.chat
    return await done(method(model=MODEL, messages=HI, max_tokens=LIMIT))


async def ollama_chat(url, is_async, stream):
    client = _kept((ollama.AsyncClient if is_async else ollama.Client)(url))
    return await done(client.chat(MODEL, HI, stream=stream, options={"num_predict": LIMIT}))


async def groq_chat(url, is_async, stream):
    client = _kept((groq.AsyncGroq if is_async else groq.Groq)(api_key="key", base_url=url))
    return await done(
        client.chat.completions.create(model=MODEL, messages=HI, max_tokens=LIMIT, stream=stream)
    )


async def mistral_chat(url, is_async, stream):
    chat = _kept(Mistral("key", server_url=url)).chat
    method = getattr(chat, ("stream" if stream else "complete") + "_async" * is_async)
    return await done(method(model=MODEL, messages=HI, max_tokens=LIMIT))


async def hugging_face(url, is_async, stream):
    kind = huggingface_hub.AsyncInferenceClient if is_async else huggingface_hub.InferenceClient
    client = _kept(kind(base_url=f"{url}/v1", api_key="key"))
    return await done(client.chat_completion(HI, model=MODEL, max_tokens=LIMIT, stream=stream))


async def lite(model, url, is_async, stream):
    method = litellm.acompletion if is_async else litellm.completion
    url += "/v2/chat" if model.startswith("cohere") else ""
    key = {} if model.startswith("bedrock") else {"api_key": "key"}
    return await done(method(model, HI, api_base=url, max_tokens=LIMIT, stream=stream, **key))


async def dspy_lm(model, url, is_async, stream):
    lm = _kept(
        dspy.LM(model, api_base=f"{url}/v1", api_key="key", max_tokens=LIMIT, cache=False, num_retries=0)
    )
    return await lm.acall("Hi") if is_async else lm("Hi")


class Vendor(NamedTuple):
    name: str
    ask: object
    wire: native.Wire
    can_be_async: bool = True
    can_stream: bool = True

    def __str__(self):
        return self.name


_ON_VERTEX = {"vertexai": True, "project": "p", "location": "l", "credentials": Credentials("token")}
CLIENTS = (
    Vendor("google-genai", google, native.GEMINI),
    Vendor("google-genai-vertex", partial(google, **_ON_VERTEX), native.GEMINI),
    Vendor("boto3-converse", converse, native.CONVERSE, False),
    *(
        Vendor(f"boto3-{wire}", partial(invoke, wire), wire, False)
        for wire in (native.CLAUDE, native.NOVA, native.LLAMA)
    ),
    Vendor("anthropic-bedrock", claude_on_bedrock, native.CLAUDE),
    Vendor("cohere", cohere_v2, native.COHERE),
    Vendor("ollama", ollama_chat, native.OLLAMA),
    Vendor("groq", groq_chat, native.CHAT),
    Vendor("huggingface_hub", hugging_face, native.CHAT),
    Vendor("mistralai", mistral_chat, native.CHAT),
)
_ROUTES = {
    "anthropic/claude-sonnet-4-5": native.MESSAGES,
    "gemini/gemini-2.5-flash": native.GEMINI,
    "bedrock/converse/amazon.nova-micro-v1:0": native.CONVERSE,
    "bedrock/invoke/anthropic.claude-3-haiku-20240307-v1:0": native.CLAUDE,
    "cohere_chat/v2/command-r": native.COHERE._replace(frame=native.as_lines),
    "ollama_chat/asked-model": native.OLLAMA,
    "groq/asked-model": native.CHAT,
    "mistral/asked-model": native.CHAT,
    "hosted_vllm/asked-model": native.CHAT,
    "openai/asked-model": native.CHAT,
}
VENDORS = (
    *CLIENTS,
    Vendor("anthropic-bedrock-bytes", partial(claude_on_bedrock, raw=True), native.CLAUDE),
    *(Vendor(f"litellm-{model}", partial(lite, model), wire) for model, wire in _ROUTES.items()),
    Vendor("dspy-openai", partial(dspy_lm, "openai/asked-model"), native.CHAT, can_stream=False),
    Vendor(
        "dspy-anthropic", partial(dspy_lm, "anthropic/claude-sonnet-4-5"), native.MESSAGES, can_stream=False
    ),
)
