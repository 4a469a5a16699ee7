"""Origins and call sites with the real client and web frameworks. The others are in the matrix."""

import asyncio
import contextvars
import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import anyio
import fastapi
import flask
import grpc
import httpx
import openai
import pytest
import uvloop
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import Response
from starlette.routing import Mount, Route

import whystop
from tests.support.chat import ask_and_be_cut
from tests.support.replies import text_completion
from tests.support.scripted import whole
from tests.support.whose import whose
from whystop import integrations
from whystop.context import callsite, origins

ASK = {"model": "m", "messages": []}
HERE = "test tests/context/test_origins.py::"


@pytest.fixture
def create(server, whystop_endings):
    return partial(openai.OpenAI(base_url=server.url, api_key="key").chat.completions.create, **ASK)


def test_it_is_on_the_span_the_metrics_and_the_log(captured, server):
    ask_and_be_cut(server)
    origin = HERE + "test_it_is_on_the_span_the_metrics_and_the_log"
    assert (
        captured.attributes()["whystop.origin"] == captured.logs()[0].attributes["whystop.origin"] == origin
    )
    assert captured.counts("whystop.origin") == {origin: 1}
    assert captured.counts("whystop.workload") == {"default": 1}


@pytest.mark.parametrize("prompt", ["a [secret] (call) b::c"])
def test_a_test_is_named_without_its_parameters(create, whystop_endings, prompt):
    create()  # here
    assert whose(whystop_endings) == [(HERE + "test_a_test_is_named_without_its_parameters", "here")]


def summarise(create):
    return [create() for _ in range(1)]  # in a comprehension


def test_elsewhere_it_is_the_function(create, whystop_endings, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    summarise(create)
    function = "summarise" if sys.version_info >= (3, 11) else "<listcomp>"
    assert whose(whystop_endings) == [(f"{__name__}.{function}", "in a comprehension")]


def test_legacy_completions_pass_through_a_decorator_of_another_library(server, whystop_endings):
    server.will_send(whole(text_completion("It", "length")))
    openai.OpenAI(base_url=server.url, api_key="key").completions.create(model="m", prompt="")  # here
    assert whose(whystop_endings)[0][1] == "here"


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def test_a_task_or_thread_with_no_frame_of_ours_has_the_line_that_started_it(
    server, create, whystop_endings, run
):
    def ask():
        return openai.AsyncOpenAI(base_url=server.url, api_key="key").chat.completions.create(**ASK)

    async def main():
        await asyncio.gather(ask())  # gather
        await asyncio.wait_for(asyncio.shield(ask()), 60)  # wait_for
        await asyncio.to_thread(create)  # to_thread
        await anyio.to_thread.run_sync(create)  # anyio
        async with anyio.create_task_group() as group:
            group.start_soon(asyncio.to_thread, create)  # group

    run(main())
    run(ask())  # run
    lines = [line for _, line in whose(whystop_endings)]
    assert lines == ["gather", "wait_for", "to_thread", "anyio", "group", "run"]


def test_a_finalizer_that_interrupts_the_search_has_the_applications_line():
    """The collector may run anywhere, and a dropped async client's finalizer starts a task."""
    found = []
    library = {"__name__": "library", "found": found, "find": callsite.find}
    exec("def interrupt(*event): found.append(find())", library)
    sys.setprofile(library["interrupt"])
    try:
        callsite.find()
    finally:
        sys.setprofile(None)
    assert {site.name for site in found} == {
        "test_a_finalizer_that_interrupts_the_search_has_the_applications_line"
    }


def test_a_pools_thread_keeps_nothing_from_its_last_job(create, whystop_endings):
    with ThreadPoolExecutor(1) as pool:
        origins.enter("agent Triage", pool)
        pool.submit(create).result()  # first
        origins.leave(pool)
        pool.submit(create).result()  # second
        assert pool.submit(dict, self=1, fn=2).result() == {"self": 1, "fn": 2}
    own = HERE + "test_a_pools_thread_keeps_nothing_from_its_last_job"
    assert whose(whystop_endings) == [("agent Triage", "first"), (own, "second")]


def test_fastapi_gives_templates_and_never_paths(create, whystop_endings):
    application, mounted, router = fastapi.FastAPI(), fastapi.FastAPI(), fastapi.APIRouter()

    @application.post("/chat/{room}")
    @mounted.post("/chat/{room}")
    @router.post("/files/{name:path}")
    @router.post("")
    def chat():
        create()  # route

    @application.websocket("/live/{room}")
    async def live(socket: fastapi.WebSocket):
        await socket.accept()
        create()  # socket
        await socket.send_text("done")

    application.include_router(router, prefix="/tenants/{tenant}")
    application.include_router(router, prefix="/v{version}")
    application.mount("/old", mounted)
    client = TestClient(application, root_path="/proxy")
    for path in ("/chat/7", "/old/chat/7", "/tenants/acme/files/a/b", "/tenants/acme", "/v2/files/a"):
        assert client.post(f"/proxy{path}").status_code == 200
    with client.websocket_connect("/live/7") as socket:
        socket.receive_text()
    assert whose(whystop_endings) == [
        ("POST /chat/{room}", "route"),
        ("POST /old/chat/{room}", "route"),
        ("POST /tenants/{tenant}/files/{name}", "route"),
        ("POST /tenants/{tenant}", "route"),
        ("POST /v{version}/files/{name}", "route"),
        ("WEBSOCKET /live/{room}", "socket"),
    ]


def test_starlette_mounts(create, whystop_endings):
    def chat(request):
        create()
        return Response()

    routes = [Mount("/users/{user:int}", routes=[Route("/chat", chat)])]
    client = TestClient(Starlette(routes=routes))
    client.get("/users/7/chat"), client.get("/users/007/chat")
    assert [ending.origin for ending in whystop_endings] == ["GET /users/{user}/chat"] * 2


def test_no_value_of_a_path_is_exported(create, whystop_endings):
    def chat(request):
        create()
        return Response()

    def by_tenant(application):
        async def move_prefix(scope, receive, send):
            scope["root_path"] = "/" + scope["path"].split("/")[1]
            await application(scope, receive, send)

        return move_prefix

    documents = [Route("/docs/{id}", chat)]
    TestClient(Starlette(routes=[Mount("/users/{id}", routes=documents)])).get("/users/alice/docs/7")
    TestClient(Starlette(routes=documents, middleware=[Middleware(by_tenant)])).get("/acme/docs/7")
    hidden = Mount("/users/{id}", by_tenant(Starlette(routes=[Route("/{user}/docs", chat)])))
    TestClient(Starlette(routes=[hidden])).get("/users/alice/docs")
    assert [ending.origin for ending in whystop_endings] == [
        "GET /users/{id}/docs/{id}",
        "GET /docs/{id}",
        "GET /*/{user}/docs",
    ]


def test_work_that_outlives_a_request_neither_keeps_it_nor_is_named_after_it(captured, create):
    application, uploads, workers = fastapi.FastAPI(), [], []

    class Upload:
        pass

    async def worker(wake):
        await wake.wait()
        create()

    @application.post("/upload")
    async def upload(request: fastapi.Request):
        request.scope["upload"] = request.state.upload = Upload()
        uploads.append(weakref.ref(request.state.upload))
        asyncio.get_running_loop().call_later(600, print)
        workers.append((wake := asyncio.Event(), asyncio.create_task(worker(wake))))
        create()

    async def main():
        transport = httpx.ASGITransport(application)
        async with httpx.AsyncClient(transport=transport, headers={"x-calling-service": "shop"}) as client:
            await client.post("http://test/upload", content=b"x")
        gc.collect()
        assert uploads[0]() is None
        ((wake, task),) = workers
        wake.set()
        await task

    asyncio.run(main())
    seen = [
        (span.attributes["whystop.origin"], span.attributes.get("whystop.caller"))
        for span in captured.spans()
    ]
    assert seen[0] == ("POST /upload", "shop")
    assert seen[1] == (
        HERE + "test_work_that_outlives_a_request_neither_keeps_it_nor_is_named_after_it",
        None,
    )


def test_a_feature_names_nothing_after_it_has_ended(create, whystop_endings):
    origins.enter("agent Triage", create)
    later = contextvars.copy_context()
    origins.leave(create)
    later.run(create)
    assert whystop_endings[0].origin == HERE + "test_a_feature_names_nothing_after_it_has_ended"


def test_a_pools_job_gets_all_that_surrounds_it(captured, create):
    application = flask.Flask(__name__)

    @application.get("/chat")
    def chat():
        with (
            ThreadPoolExecutor(1) as pool,
            whystop.workload("summaries"),
            whystop.capture() as endings,
            captured.tracer.start_as_current_span("parent") as parent,
        ):
            pool.submit(create).result()
        return [len(endings), parent.get_span_context().span_id]

    count, parent = application.test_client().get("/chat", headers={"x-calling-service": "shop"}).json
    named = [captured.attributes()[f"whystop.{name}"] for name in ("workload", "origin", "caller")]
    assert (named, count, captured.span().parent.span_id) == (["summaries", "GET /chat", "shop"], 1, parent)


def test_a_streamed_body_has_its_routes_origin_and_workload(create, whystop_endings):
    application = fastapi.FastAPI()

    def pieces():
        yield create().id  # sync body

    async def async_pieces():
        yield create().id  # async body

    @application.get("/{kind}")
    @whystop.workload("chat")
    async def chat(kind: str):
        return StreamingResponse(pieces() if kind == "sync" else async_pieces())

    @application.post("/")  # the route itself
    def from_a_library():
        return StreamingResponse(map(str, map(partial.__call__, [create])))

    client = TestClient(application)
    assert client.get("/sync").text == client.get("/async").text == "chatcmpl-1"
    client.post("/")
    assert whose(whystop_endings) == [
        ("GET /{kind}", "sync body"),
        ("GET /{kind}", "async body"),
        ("POST /", "the route itself"),
    ]
    assert [ending.workload for ending in whystop_endings] == ["chat", "chat", "default"]


def test_a_flask_response_that_is_dropped_unread_names_no_later_call(create, whystop_endings):
    application = flask.Flask(__name__)
    application.get("/")(lambda: "Hi")
    application.test_client().get("/")
    create()
    assert whystop_endings[0].origin.startswith("test ")


def test_flask(create, whystop_endings):
    application = flask.Flask(__name__)

    def pieces():
        yield create().id  # body

    @application.post("/chat/<room>")
    @whystop.workload("chat")
    def chat(room):
        create()  # route
        return flask.Response(pieces())

    with application.test_client().post("/chat/7") as response:
        assert response.text == "chatcmpl-1"
    create()  # after
    route = "POST /chat/<room>"
    assert whose(whystop_endings) == [(route, "route"), (route, "body"), (HERE + "test_flask", "after")]
    assert [ending.workload for ending in whystop_endings] == ["chat", "chat", "default"]


def test_grpc(captured, create, whystop_endings):
    def answer(request, context):
        return create().id.encode()  # plain

    async def answer_soon(request, context):
        return create().id.encode()  # coroutine

    methods = {"Plain": answer, "Soon": answer_soon}
    handlers = {name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()}
    service = [grpc.method_handlers_generic_handler("shop.Chat", handlers)]

    async def main():
        threaded, looped = grpc.server(ThreadPoolExecutor(1), service), grpc.aio.server(handlers=service)
        first, second = (each.add_insecure_port("127.0.0.1:0") for each in (threaded, looped))
        threaded.start()
        await looped.start()
        for port, method in ((first, "Plain"), (second, "Plain"), (second, "Soon")):
            async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
                await channel.unary_unary(f"/shop.Chat/{method}")(
                    b"", metadata=[("x-calling-service", "shop")]
                )
        threaded.stop(0).wait()
        await looped.stop(0)

    asyncio.run(main())
    plain = ("gRPC /shop.Chat/Plain", "plain")
    assert whose(whystop_endings) == [plain, plain, ("gRPC /shop.Chat/Soon", "coroutine")]
    assert [span.attributes["whystop.caller"] for span in captured.spans()] == ["shop"] * 3


def test_the_docs_list_every_patch():
    page = (Path(__file__).parents[2] / "docs" / "origin.md").read_text(encoding="utf-8")
    hooks = [each for each in integrations.known() if each.setting == "origin_hooks"]
    names = [f"{patch.module}.{patch.name}" for each in hooks for patch in each.patches]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_one_setting_leaves_the_patches_out(monkeypatch):
    before = vars(ThreadPoolExecutor)["submit"]
    monkeypatch.setenv("WHYSTOP_ORIGIN_HOOKS", "off")
    whystop.instrument()
    assert vars(ThreadPoolExecutor)["submit"] is before


def test_a_spawned_worker_names_the_scripts_functions_as_its_parent_does(
    create, whystop_endings, monkeypatch
):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")
    names = {"__name__": "__mp_main__", "__file__": __file__, "create": create}
    exec(compile("def work(): create()\nwork()", __file__, "exec"), names)
    assert whystop_endings[0].origin == "__main__.work"
