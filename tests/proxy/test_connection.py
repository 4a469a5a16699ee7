"""The program cannot tell: both ends get the other's bytes as they come, and the same close."""

import signal
import threading
import time

import pytest
from websockets.sync.client import connect
from websockets.sync.server import serve

from tests.proxy.wire import (
    BODY,
    CHUNKED,
    DONE,
    FIRST,
    LAST,
    UNTIL_CLOSED,
    answer,
    crosses,
    dial,
    endings,
    framed,
    post,
    reset,
    take,
)
from tests.support.sidecar import sidecar

FINISHED, CUT, LEFT = ("end_of_turn", None), ("stream_cut", None), ("cancelled", "caller_disconnect")


def test_only_the_host_changes_and_each_piece_crosses_before_the_next_is_sent(proxy, listener):
    headers = b"authorization: Bearer k\r\nX-Twice: 1\r\nX-Twice: 2\r\nX-Latin: \xe9\r\n"
    path = b"/v1/%7e//../chat/completions?a=%20b&a=c"
    caller = dial(proxy, post(headers, path=path))
    upstream, received = answer(listener)
    assert received == post(headers, b"127.0.0.1:%d" % listener.getsockname()[1], path)
    head = b"HTTP/1.1 200 Fine\r\nset-cookie: a\r\nSet-Cookie: b\r\nTransfer-Encoding: chunked\r\n\r\n"
    early = b"HTTP/1.1 103 Early Hints\r\n\r\n"
    for piece in (
        early,
        head,
        framed(FIRST)[:9],
        framed(FIRST)[9:],
        framed(LAST),
        b"0\r\nTrailer: x\r\n\r\n",
    ):
        assert crosses(upstream, caller, piece)
    (span,) = proxy.spans(1)
    assert endings([span]) == [FINISHED]
    assert (span["server.port"], span["whystop.origin"]) == (listener.getsockname()[1], "model m")
    assert "gen_ai.response.time_to_first_chunk" in span


def test_one_connection_carries_many_requests_until_the_upstream_closes_it(proxy, listener):
    head_only = b"HEAD /v1/models HTTP/1.1\r\nHost: proxy\r\n\r\n"
    caller = dial(proxy, head_only + post())  # the second does not wait for the first's reply
    upstream, _ = answer(listener, b"\r\n\r\n")
    assert crosses(upstream, caller, b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n")
    for more in (post(), b""):
        assert take(upstream, BODY).startswith(b"POST")
        assert crosses(upstream, caller, CHUNKED + framed(FIRST, LAST, b""))
        caller.sendall(more)
    upstream.close()
    assert take(caller) == b""
    assert endings(proxy.spans(2)) == [FINISHED] * 2


def test_a_cut_stays_a_cut(proxy, listener):
    sized = b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"
    for sent in (CHUNKED + framed(FIRST), sized + FIRST, UNTIL_CLOSED + FIRST, b"HTTP/1.1 2", b""):
        caller = dial(proxy, post())
        with answer(listener)[0] as upstream:
            upstream.sendall(sent)
        assert take(caller) == sent
    caller, (upstream, _) = dial(proxy, post()), answer(listener)
    assert crosses(upstream, caller, UNTIL_CLOSED + FIRST)
    reset(upstream)
    with pytest.raises(ConnectionResetError):
        take(caller)
    assert endings(proxy.spans(6)) == [CUT] * 6


def test_a_caller_that_leaves_closes_the_upstream(proxy, listener):
    for sent in (b"", CHUNKED + framed(FIRST), CHUNKED + framed(FIRST, LAST)):
        for leave in (lambda end: end.close(), reset):
            caller, (upstream, _) = dial(proxy, post()), answer(listener)
            assert not sent or crosses(upstream, caller, sent)
            leave(caller)
            assert take(upstream) == b""
    assert endings(proxy.spans(6)) == [LEFT] * 4 + [FINISHED] * 2


def test_a_slow_caller_holds_the_upstream_back_and_loses_nothing_before_a_cut(proxy, listener):
    caller, (upstream, _) = (
        dial(proxy, b"GET /file HTTP/1.1\r\nHost: a\r\n\r\n"),
        answer(listener, b"\r\n\r\n"),
    )
    assert crosses(upstream, caller, b"HTTP/1.1 200 OK\r\nContent-Length: 999999999\r\n\r\n")
    upstream.settimeout(1)
    sent = []
    with pytest.raises(TimeoutError):
        sent.extend(upstream.send(b"x" * 2**20) for _ in range(500))
    upstream.close()
    assert sum(map(len, iter(lambda: caller.recv(2**20), b""))) == sum(sent)


def test_a_reply_that_is_no_http_still_crosses(proxy, listener):
    caller, (upstream, _) = dial(proxy, post()), answer(listener)
    for piece in (CHUNKED + framed(FIRST), b"no chunk\r\n", framed(LAST, b"")):
        assert crosses(upstream, caller, piece)
    assert endings(proxy.spans(1)) == [("unknown", None)]


@pytest.mark.parametrize("broken", ["BodyReader.take", "HttpCall.open"])
def test_a_fault_in_the_reading_never_touches_the_traffic(listener, broken):
    program = f"""
from whystop.cli.main import main
from whystop.integrations.http.http_call import BodyReader, HttpCall
from whystop.process import faults
faults.warn_once = lambda message: print(message.split()[3], flush=True)
{broken} = lambda *args: 1 / 0
raise SystemExit(main())
"""
    with sidecar(f"http://127.0.0.1:{listener.getsockname()[1]}", program=("-c", program)) as proxy:
        caller, (upstream, _) = dial(proxy, post()), answer(listener)
        for piece in (CHUNKED, framed(FIRST), framed(LAST, DONE, b"")):
            assert crosses(upstream, caller, piece)
        proxy.expect("read" if broken == "BodyReader.take" else "request")
        proxy.finish(signal.SIGTERM)
        assert endings(proxy.spans()) == [("unknown", None)] * (broken == "BodyReader.take")


def test_a_websocket_passes_through(listener, proxy):
    def echo(websocket):
        for message in websocket:
            websocket.send(message)

    with serve(echo, sock=listener, max_size=None) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        with connect(
            f"ws://127.0.0.1:{proxy.port}/v1/realtime", max_size=None, compression=None
        ) as websocket:
            for message in ("GET / HTTP/1.1\r\n\r\n", bytes(range(256)) * 2**14):
                websocket.send(message)
                assert websocket.recv(30) == message
        assert websocket.close_code == 1000
    assert proxy.finish(signal.SIGTERM) == 0
    assert "a websocket passed through the proxy, and its calls are not observed" in proxy.log


@pytest.mark.parametrize(
    ("piece", "said"), [(b": ping\n\n", "keep-alives"), (FIRST, "data was still coming")]
)
def test_a_cut_tells_keep_alives_from_output(proxy, listener, piece, said):
    with dial(proxy, post()) as caller:
        upstream, _ = answer(listener)
        assert crosses(upstream, caller, CHUNKED + framed(FIRST))
        for _ in range(30):
            time.sleep(0.1)
            assert crosses(upstream, caller, framed(piece))
        upstream.close()
        assert said in proxy.spans(1)[0]["whystop.summary"]
