"""FastAPI and Starlette under real uvicorn, with callers that drop real sockets."""

import asyncio
import contextlib
import http.client
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import fastapi
import openai
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.responses import PlainTextResponse, StreamingResponse
from starlette.routing import Mount, Route, WebSocketRoute

from tests.support.cancelling import ASK, client_of, drips, sources, stalls, two_chunks_then
from tests.support.captured import eventually
from tests.support.scripted import chunk
from whystop.runtime import calls


@contextlib.contextmanager
def serving(application, **options):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        service = uvicorn.Server(uvicorn.Config(application, log_config=None, ws="none", **options))
        service.port = listener.getsockname()[1]
        thread = threading.Thread(target=service.run, args=([listener],))
        thread.start()
        try:
            yield service
        finally:
            service.should_exit = True
            thread.join()


@contextlib.contextmanager
def calling(service, path="/", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", service.port)) as connection:
        connection.request("GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()})
        with connection.getresponse() as response:
            assert response.status == 200
            yield response


def drop_in_mid_stream(application, path="/", **headers):
    with serving(application) as service, calling(service, path, **headers) as response:
        assert response.read(1)


class Bodies:
    """Response bodies that pass a generation on. Each keeps its stream, so no collection can end it."""

    def __init__(self, server):
        self.chat = client_of(server).chat.completions
        self.async_chat = client_of(server, openai.AsyncOpenAI).chat.completions
        self.kept = []

    async def open(self):
        self.kept.append(await self.async_chat.create(**ASK, stream=True))
        return self.kept[-1]

    async def reading(self):
        async for _ in await self.open():
            yield "x"

    async def awaiting_something_else(self):
        async for _ in await self.open():
            yield "x"
            await asyncio.sleep(600)

    async def inside_with(self):
        async with await self.open() as stream:
            async for _ in stream:
                yield "x"
                await asyncio.sleep(600)

    async def plain_call_after_a_heartbeat(self):
        yield "x"
        await self.async_chat.create(**ASK)

    def sync(self):
        self.kept.append(self.chat.create(**ASK, stream=True))
        for _ in self.kept[-1]:
            yield "x"

    def sync_inside_with(self):
        with self.chat.create(**ASK, stream=True) as stream:
            for _ in stream:
                yield "x"


@pytest.fixture
def bodies(server):
    server.default = stalls
    return Bodies(server)


async def pass_on(request, call_next):
    return await call_next(request)


def fastapi_with(body, middleware=()):
    application = fastapi.FastAPI(middleware=middleware)

    @application.get("/")
    async def stream():
        return StreamingResponse(body())

    return application


def starlette_with(endpoint):
    return Starlette(routes=[Route("/", endpoint)])


@pytest.mark.parametrize("middleware", [[], [Middleware(BaseHTTPMiddleware, dispatch=pass_on)]], ids=len)
@pytest.mark.parametrize(
    "body",
    [
        "reading",
        "awaiting_something_else",
        "inside_with",
        "plain_call_after_a_heartbeat",
        "sync",
        "sync_inside_with",
    ],
)
def test_caller_drops(captured, server, bodies, body, middleware, short_grace):
    if body.startswith("sync"):
        server.default = drips
    with serving(fastapi_with(getattr(bodies, body), middleware)) as service:
        with calling(service) as response:
            assert response.read(1)
            eventually(lambda: server.received)
        assert sources(captured) == {"caller_disconnect": 1}


def test_stream_opened_by_the_handler_of_a_mounted_application(captured, bodies, short_grace):
    async def endpoint(request):
        stream = await bodies.open()
        return StreamingResponse("x" async for _ in stream)

    drop_in_mid_stream(Starlette(routes=[Mount("/inner", starlette_with(endpoint))]), "/inner/")
    assert sources(captured) == {"caller_disconnect": 1}


def test_handler_that_polls_for_the_disconnect(captured, bodies):
    async def endpoint(request):
        task = asyncio.create_task(bodies.async_chat.create(**ASK))
        while not await request.is_disconnected():
            await asyncio.sleep(0.01)
        task.cancel()
        return PlainTextResponse("")

    with serving(starlette_with(endpoint)) as service:
        with socket.create_connection(("127.0.0.1", service.port)) as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nHost: test\r\n\r\n")
            eventually(lambda: calls.unsettled)
        assert sources(captured) == {"caller_disconnect": 1}


def test_server_that_reports_the_disconnect_by_raising_from_send(captured, server, bodies, short_grace):
    """ASGI 2.4, which uvicorn does not speak over HTTP, so a shim turns its message into the error."""
    server.default = drips
    application = fastapi_with(bodies.reading)

    async def as_2_4(scope, receive, send):
        async def until_gone():
            while (await receive())["type"] != "http.disconnect":
                pass

        async def send_or_raise(message):
            if gone.done():
                raise OSError
            await send(message)

        gone = asyncio.create_task(until_gone())
        with contextlib.suppress(Exception):
            await application({**scope, "asgi": {"spec_version": "2.4"}}, receive, send_or_raise)

    with serving(as_2_4, lifespan="off") as service:
        with calling(service) as response:
            assert response.read(1)
        assert sources(captured) == {"caller_disconnect": 1}


def test_websocket_that_its_caller_closes(captured, bodies):
    async def endpoint(websocket):
        await websocket.accept()
        with pytest.raises(fastapi.WebSocketDisconnect):
            async with await bodies.open():
                await websocket.receive_text()

    async def main():
        messages = asyncio.Queue()
        messages.put_nowait({"type": "websocket.connect"})
        messages.put_nowait({"type": "websocket.disconnect", "code": 1001})
        scope = {"type": "websocket", "path": "/", "headers": []}
        await Starlette(routes=[WebSocketRoute("/", endpoint)])(scope, messages.get, asyncio.Queue().put)

    asyncio.run(main())
    assert sources(captured) == {"caller_disconnect": 1}


def test_deadline_inside_a_request(captured, bodies):
    async def endpoint(request):
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(bodies.async_chat.create(**ASK), 0.05)
        return PlainTextResponse("late")

    drop_in_mid_stream(starlette_with(endpoint))
    assert sources(captured) == {"deadline": 1}


def test_a_whole_response_is_no_disconnect_and_its_unread_stream_is_abandoned(captured, bodies, monkeypatch):
    monkeypatch.setenv("WHYSTOP_IDLE_SECONDS", "1")
    captured.instrument()

    async def first_chunk():
        await anext(await bodies.open())
        yield "x"

    with serving(fastapi_with(first_chunk)) as service:
        with calling(service) as response:
            assert response.read() == b"x"
        assert sources(captured) == {"abandoned": 1}


def test_a_stream_that_a_background_task_reads_outlives_its_request(captured, server, bodies):
    server.will_send(two_chunks_then(chunk(".", "stop")))

    async def slowly():
        stream = await bodies.open()
        begun.set()
        await asyncio.sleep(2)
        [_ async for _ in stream]

    async def endpoint(request):
        bodies.kept.append(asyncio.create_task(slowly()))
        await begun.wait()
        return PlainTextResponse("accepted")

    begun = asyncio.Event()
    with serving(starlette_with(endpoint)) as service, calling(service):
        assert sources(captured) == {None: 1}


def test_a_job_that_reads_slowly_after_its_request_is_never_abandoned(captured, server, bodies):
    server.default = two_chunks_then(chunk(".", "stop"))
    begun, pool = threading.Semaphore(0), ThreadPoolExecutor()

    def read():
        for number, _ in enumerate(bodies.chat.create(**ASK, stream=True)):
            if not number:
                begun.release()
                time.sleep(2)

    async def read_with_timeouts():
        stream = await bodies.open()
        await asyncio.wait_for(anext(stream), 60)
        begun.release()
        await asyncio.sleep(2)
        while await asyncio.wait_for(anext(stream, None), 60):
            pass

    async def endpoint(request):
        bodies.kept += [
            pool.submit(read),
            *map(asyncio.create_task, (asyncio.to_thread(read), read_with_timeouts())),
        ]
        for _ in range(3):
            await asyncio.to_thread(begun.acquire)
        return PlainTextResponse("accepted")

    with pool, serving(starlette_with(endpoint)) as service, calling(service):
        assert sources(captured, 3) == {None: 3}


def test_graceful_shutdown_runs_out(captured, bodies):
    with contextlib.ExitStack() as caller:
        with serving(fastapi_with(bodies.reading), timeout_graceful_shutdown=0.1) as service:
            assert caller.enter_context(calling(service)).read(1)
        assert sources(captured) == {"shutdown": 1}


@pytest.mark.parametrize(
    ("headers", "caller"),
    [
        ({"x_calling_service": "shop", "baggage": "service.name=other"}, "shop"),
        ({"baggage": "user=7, service.name = web%20shop;ttl=1"}, "web shop"),
        ({"x_envoy_downstream_service_cluster": "checkout"}, "checkout"),
        ({"baggage": "service.name=a%0Ab"}, None),
        ({"x_calling_service": "x" * 129}, None),
        ({}, None),
    ],
)
def test_calling_service(captured, bodies, headers, caller, short_grace):
    drop_in_mid_stream(fastapi_with(bodies.reading), **headers)
    assert captured.attributes().get("whystop.caller") == caller
    assert captured.logs()[0].attributes.get("whystop.caller") == caller
