"""Origins, call sites and `capture` under the real frameworks."""

import asyncio
import json
import re
import sys
from typing import TypedDict

from tests.support import no_call_outs  # noqa: F401

# isort: split
import agents
import celery
import django
import dspy
import openai
import pydantic_ai
import pytest
from celery.contrib.testing.worker import start_worker
from django.conf import settings
from django.http import HttpResponse, StreamingHttpResponse
from django.test import AsyncClient, Client
from django.urls import include, path
from IPython.core.interactiveshell import InteractiveShell
from langchain.agents import create_agent
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from traitlets.config import Config

import whystop
from tests.support.apis import Api
from tests.support.chat import ask_and_be_cut
from tests.support.programs import run_python
from tests.support.replies import script
from tests.support.scripted import completion, whole
from tests.support.whose import whose
from whystop import integrations
from whystop.integrations.patcher import Patcher

agents.set_trace_processors([])


@pytest.fixture
def endings(server):
    server.default = lambda request: script(Api.CHAT, json.loads(request.body).get("stream", False))
    with whystop.capture() as captured:
        yield captured


@pytest.fixture
def llm(server):
    return ChatOpenAI(model="m", base_url=server.url, api_key="key")


def async_client(server):
    return openai.AsyncOpenAI(base_url=server.url, api_key="key")


def calls_tool(name):
    reply = completion(None, "tool_calls")
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
    reply["choices"][0]["message"]["tool_calls"] = [call]
    return whole(reply)


class State(TypedDict):
    text: str


def graph_of(node):
    return StateGraph(State).add_node("draft", node).add_edge(START, "draft").compile()


def openai_agent(server, name, **options):
    return agents.Agent(name, model=agents.OpenAIChatCompletionsModel("m", async_client(server)), **options)


def pydantic_agent(server, **options):
    model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=async_client(server)))
    return pydantic_ai.Agent(model, **options)


def test_langchain(llm, endings, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    chain = ChatPromptTemplate.from_template("{text}") | llm

    async def main():
        await chain.ainvoke({"text": "Hi"})  # ainvoke
        await chain.abatch([{"text": "Hi"}] * 2)  # abatch
        async for _ in chain.astream({"text": "Hi"}):  # astream
            pass

    chain.batch([{"text": "Hi"}] * 2)  # batch
    asyncio.run(main())
    outer, inner = f"{__name__}.test_langchain", f"{__name__}.test_langchain.<locals>.main"
    lines = ("ainvoke", "abatch", "abatch", "astream")
    assert whose(endings) == [(outer, "batch")] * 2 + [(inner, line) for line in lines]


def test_langgraph(llm, endings):
    def draft(state):
        llm.invoke("Hi")  # sync node

    async def async_draft(state):
        await llm.ainvoke("Hi")  # async node

    graph_of(draft).invoke({"text": ""})
    asyncio.run(graph_of(async_draft).ainvoke({"text": ""}))
    create_agent(llm, name="Triage").invoke({"messages": ["Hi"]})  # agent
    assert whose(endings) == [
        ("node draft", "sync node"),
        ("node draft", "async node"),
        ("agent Triage", "agent"),
    ]


@pytest.mark.parametrize("tracing", [False, True])
def test_the_agents_sdk_with_a_handoff(server, endings, tracing):
    agents.set_tracing_disabled(not tracing)  # to no processor

    async def main():
        triage = openai_agent(server, "Triage", handoffs=[openai_agent(server, "Billing")])
        server.will_send(calls_tool("transfer_to_billing"))
        await agents.Runner.run(triage, "Hi")  # run
        streamed = agents.Runner.run_streamed(triage, "Hi")  # streamed
        async for _ in streamed.stream_events():
            pass
        await async_client(server).chat.completions.create(model="m", messages=[])  # after

    agents.Runner.run_sync(openai_agent(server, "Alone"), "Hi")  # sync
    asyncio.run(main())
    assert whose(endings) == [
        ("agent Alone", "sync"),
        ("agent Triage", "run"),
        ("agent Billing", "run"),
        ("agent Triage", "streamed"),
        ("test tests/matrix/test_origins.py::test_the_agents_sdk_with_a_handoff", "after"),
    ]


def test_pydantic_ai(server, endings):
    async def main():
        unnamed = pydantic_agent(server)
        await unnamed.run("Hi")  # run
        async with unnamed.run_stream("Hi") as result:  # stream
            await result.get_output()

    pydantic_agent(server, name="Support").run_sync("Hi")  # sync
    asyncio.run(main())
    assert whose(endings) == [
        ("agent Support", "sync"),
        ("agent unnamed", "run"),
        ("agent unnamed", "stream"),
    ]


def test_without_pydantic_ais_private_function_only_the_agents_name_is_lost(server, endings, monkeypatch):
    monkeypatch.delattr("pydantic_ai._run_context.get_current_run_context")
    pydantic_agent(server, name="Support").run_sync("Hi")  # here
    ((origin, line),) = whose(endings)
    assert (origin.split()[0], line) == ("test", "here")
    (integration,) = [each for each in integrations.known() if each.module == "pydantic_ai"]
    assert Patcher().status(integration).state == "degraded"


def test_doctor_runs_the_check_of_pydantic_ai():
    program = (
        "import sys, pydantic_ai; del pydantic_ai._run_context.get_current_run_context\n"
        "from whystop.cli.main import main; sys.exit(main(['doctor']))"
    )
    said = " ".join(run_python(program, status=1).stdout.split())
    assert re.search(r"pydantic-ai-slim [\d.]+, degraded", said), said


def test_the_innermost_wins_across_frameworks(server, llm, endings):
    async def draft(state):
        await llm.ainvoke("Hi")

    async def look_up() -> str:
        await graph_of(draft).ainvoke({"text": ""})
        await llm.ainvoke("Hi")
        return "found"

    async def run_agents(state):
        server.will_send(calls_tool("look_up"))
        await agents.Runner.run(openai_agent(server, "Triage", tools=[agents.function_tool(look_up)]), "Hi")
        await pydantic_agent(server, name="Support").run("Hi")
        await llm.ainvoke("Hi")

    outer = StateGraph(State).add_node("plan", run_agents).add_edge(START, "plan").compile()
    asyncio.run(outer.ainvoke({"text": ""}))
    assert [ending.origin for ending in endings] == [
        "agent Triage",
        "node draft",
        "agent Triage",
        "agent Triage",
        "agent Support",
        "node plan",
    ]


def test_dspy(server, endings):
    class Summarise(dspy.Module):
        def __init__(self):
            self.step = dspy.Predict("text -> gist")

        def forward(self, text):
            return self.step(text=text)  # forward

        async def aforward(self, text):
            return await self.step.acall(text=text)  # aforward

    server.default = whole(completion("<gist>Short.</gist>"))
    with dspy.context(
        lm=dspy.LM("openai/m", api_base=server.url, api_key="key", cache=False, model_type="chat")
    ):
        assert Summarise()(text="Long").gist == "Short."
        asyncio.run(Summarise().acall(text="Long"))
        Summarise().batch([dspy.Example(text="Long").with_inputs("text")], num_threads=2)
        dspy.Predict("text -> gist")(text="Long")  # bare
    own = [("module Summarise", line) for line in ("forward", "aforward", "forward")]
    assert whose(endings) == [*own, ("module Predict", "bare")]


def test_a_celery_worker(server, llm, whystop_endings):
    application = celery.Celery(broker="memory://", backend="cache+memory://")
    application.conf.broker_transport_options = {"polling_interval": 0.05}

    @application.task(name="shop.digest")
    def digest():
        llm.batch(["Hi", "Hi"])  # task

    application.conf.worker_hijack_root_logger = False
    with start_worker(application, loglevel="WARNING", perform_ping_check=False, shutdown_timeout=60):
        digest.delay().get(timeout=60, interval=0.05)
    assert whose(whystop_endings) == [("task shop.digest", "task")] * 2


def test_django(captured, llm, endings):
    def view(request, room):
        return HttpResponse(llm.invoke("Hi").text)  # view

    def pieces():
        yield llm.invoke("Hi").text  # body

    async def async_pieces():
        yield (await llm.ainvoke("Hi")).text  # async body

    @whystop.workload("chat")
    def streaming(request):
        return StreamingHttpResponse(async_pieces() if request.method == "POST" else pieces())

    async def starts_a_job(request):
        jobs.append(asyncio.create_task(job()))
        return HttpResponse()

    async def job():
        await answered.wait()
        llm.invoke("Hi")  # job

    jobs, answered = [], asyncio.Event()

    async def outlived():
        await asyncio.create_task(AsyncClient().post("/job", headers={"x-calling-service": "shop"}))
        answered.set()
        await jobs[0]

    async def over_asgi():
        response = await AsyncClient().post("/stream")
        return [piece async for piece in response.streaming_content]

    urlpatterns = [
        path("api/", include([path("chat/<int:room>", view)])),
        path("stream", streaming),
        path("job", starts_a_job),
    ]
    settings.configure(ROOT_URLCONF=type("Urls", (), {"urlpatterns": urlpatterns}), ALLOWED_HOSTS=["*"])
    django.setup()
    Client().post("/api/chat/7", headers={"x-calling-service": "shop"})
    Client().generic("SECRET", "/api/chat/7")
    assert list(Client().get("/stream").streaming_content) == [b"It was a"]
    llm.invoke("Hi")  # after
    assert asyncio.run(over_asgi()) == [b"It was a"]
    assert whose(endings)[:4] == [
        ("POST /api/chat/<int:room>", "view"),
        ("HTTP /api/chat/<int:room>", "view"),
        ("GET /stream", "body"),
        ("test tests/matrix/test_origins.py::test_django", "after"),
    ]
    assert [ending.workload for ending in endings] == ["default", "default", "chat", "default", "chat"]
    assert [span.attributes.get("whystop.caller") for span in captured.spans()] == ["shop"] + [None] * 4
    asyncio.run(outlived())
    assert whose(endings)[-1] == ("test tests/matrix/test_origins.py::test_django", "job")
    assert "whystop.caller" not in captured.spans()[-1].attributes


def test_each_cell_of_a_notebook_gets_its_warning(server, llm, caplog, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell replaces it
    whystop.instrument()
    ask_and_be_cut(server)
    server.default = script(Api.CHAT, False, reason="limit")
    shell = InteractiveShell(user_ns={"llm": llm}, config=Config({"HistoryManager": {"enabled": False}}))
    for cell in ("llm.invoke('One');", "llm.invoke('Two');", "await llm.ainvoke('Three');"):
        shell.run_cell(cell).raise_error()
    assert ['at="<ipython-input-' in message for message in caplog.messages] == [False, True, True, True]
