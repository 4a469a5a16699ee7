"""A real grpc.aio server, whose caller cancels or runs out of time."""

import asyncio
import gc

import anyio
import grpc
import pytest

import whystop
from tests.support.cancelling import (
    ASK,
    after_turns,
    cancels_while_connecting,
    connect,
    run_with_chat,
    sources,
    stalls,
)
from whystop.runtime import calls

pytestmark = pytest.mark.usefixtures("short_grace")


class Service:
    def __init__(self, chat):
        self.chat = chat
        self.generating = asyncio.Event()
        self.kept = []

    async def open(self):
        self.kept.append(await self.chat.create(**ASK, stream=True))
        return self.kept[-1]

    async def plain(self, request, context):
        self.generating.set()
        await self.chat.create(**ASK)

    async def gathered(self, request, context):
        await asyncio.gather(self.plain(request, context))

    async def reading(self, request, context):
        async for _ in await self.open():
            self.generating.set()
            yield b"x"

    async def awaiting_something_else(self, request, context):
        async for _ in await self.open():
            self.generating.set()
            yield b"x"
            await asyncio.sleep(600)

    async def inside_with(self, request, context):
        async with await self.open() as stream:
            async for _ in stream:
                self.generating.set()
                yield b"x"
                await asyncio.sleep(600)

    async def own_scope(self, request, context):
        with anyio.CancelScope() as scope:
            asyncio.get_running_loop().call_later(0.05, scope.cancel)
            await self.plain(request, context)
        return b"dropped"

    async def own_scope_around_a_task(self, request, context):
        with anyio.CancelScope() as scope:
            asyncio.get_running_loop().call_later(0.05, scope.cancel)
            await self.gathered(request, context)
        return b"dropped"

    async def own_timeout(self, request, context):
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(self.plain(request, context), 0.05)
        return b"late"

    async def own_cancel(self, request, context):
        task = asyncio.create_task(self.plain(request, context))
        await asyncio.sleep(0.05)
        task.cancel()
        await asyncio.wait([task])
        return b"dropped"

    async def leaves_stream(self, request, context):
        await anext(await self.chat.create(**ASK, stream=True))
        return b"enough"

    def on_a_thread(self, request, context):
        return b"sync"


STREAMING = ("reading", "awaiting_something_else", "inside_with")
HANDLERS = ("plain", "gathered", *STREAMING)


class Counter(grpc.aio.ServerInterceptor):
    seen = 0

    async def intercept_service(self, continuation, details):
        self.seen += 1
        return await continuation(details)


def call_service(server, method, caller, connected=True, **options):
    """`caller` gets the call, the service and the gRPC server."""
    server.default = stalls
    kind = "unary_stream" if method in STREAMING else "unary_unary"

    async def use(chat):
        service, theirs = Service(chat), Counter()
        await asyncio.wait_for(service.open(), 60)  # loads the client, so that a short deadline is enough
        await whystop.cancel(service.kept.pop(), source="warm_up")
        if connected:
            await connect(chat)
        handler = getattr(grpc, f"{kind}_rpc_method_handler")(getattr(service, method))
        rpc_server = grpc.aio.server(interceptors=[theirs])
        rpc_server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Test", {"Ask": handler})])
        port = rpc_server.add_insecure_port("127.0.0.1:0")
        await rpc_server.start()
        try:
            async with grpc.aio.insecure_channel(
                f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]
            ) as channel:
                await channel.channel_ready()
                result = await caller(
                    getattr(channel, kind)("/Test/Ask")(b"", **options), service, rpc_server
                )
                if method == "leaves_stream":
                    gc.collect()  # the client's stream is in a cycle
                while calls.unsettled:
                    await asyncio.sleep(0.01)
        finally:
            await rpc_server.stop(None)
        assert theirs.seen == 1
        return result

    return run_with_chat(server, use)


async def cancels(call, service, rpc_server):
    await service.generating.wait()
    call.cancel()


async def waits(call, service, rpc_server):
    return await call.code()


def source(captured):
    counts = sources(captured, 2)
    assert counts.pop("warm_up") == 1
    (only,) = counts
    return only


@pytest.mark.parametrize(("method", "timeout"), [("plain", None), *((method, 600) for method in HANDLERS)])
def test_caller_cancels(captured, server, method, timeout):
    call_service(server, method, cancels, timeout=timeout)
    assert source(captured) == "caller_disconnect"


@cancels_while_connecting
@pytest.mark.parametrize("turns", range(8))
def test_caller_cancels_while_the_client_connects(captured, server, turns):
    async def cancels_later(call, service, rpc_server):
        await service.generating.wait()
        await after_turns(turns, call.cancel)

    call_service(server, "plain", cancels_later, connected=False)
    assert source(captured) == "caller_disconnect"


@pytest.mark.parametrize("method", HANDLERS)
def test_caller_runs_out_of_time(captured, server, method):
    assert call_service(server, method, waits, timeout=1) is grpc.StatusCode.DEADLINE_EXCEEDED
    assert source(captured) == "deadline"


@pytest.mark.parametrize("method", ["plain", "awaiting_something_else"])
def test_server_stops(captured, server, method):
    async def stops(call, service, rpc_server):
        await service.generating.wait()
        await rpc_server.stop(0.05)

    call_service(server, method, stops)
    assert source(captured) == "shutdown"


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("own_timeout", "deadline"),
        ("own_cancel", "task_cancelled"),
        ("own_scope", "task_cancelled"),
        ("own_scope_around_a_task", "task_cancelled"),
        ("leaves_stream", "abandoned"),
    ],
)
def test_the_caller_is_not_blamed_for_what_the_handler_does(captured, server, method, expected):
    assert call_service(server, method, waits) is grpc.StatusCode.OK
    assert source(captured) == expected


def test_a_handler_on_a_thread_still_runs_there(captured, server):
    assert call_service(server, "on_a_thread", waits) is grpc.StatusCode.OK


@pytest.mark.parametrize("metadata", [("x-calling-service", "shop"), ("baggage", "peer.service=shop")])
def test_calling_service(captured, server, metadata):
    call_service(server, "reading", cancels, metadata=[metadata, ("trace-bin", b"\xff")])
    assert captured.spans()[-1].attributes["whystop.caller"] == "shop"
