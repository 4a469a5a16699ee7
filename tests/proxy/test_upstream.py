"""Reaching the upstream: TLS, a company's proxy, and failure."""

import gzip
import json
import signal
import socket
import ssl
import threading
import time
from base64 import b64encode
from contextlib import suppress

import brotli
import pytest
import requests
import trustme
from urllib3.response import zstd

from tests.proxy.wire import answer, dial, post, reset, take
from tests.support.captured import eventually
from tests.support.native import root
from tests.support.programs import free_port, run_whystop
from tests.support.scripted import DROP, Script, ScriptedServer, completion
from tests.support.sidecar import sidecar


def ask(proxy, path="/v1/chat/completions"):
    return requests.post(
        proxy.url + path,
        json={"model": "m", "messages": [{"role": "user", "content": "Hi"}]},
        allow_redirects=False,
    )


@pytest.fixture
def secure(tmp_path):
    """A server with a certificate for 127.0.0.1, and the variables under which that is trusted."""
    authority, context, server = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ScriptedServer()
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.trusted = {"SSL_CERT_FILE": tmp_path / "ca.pem", "no_proxy": "", "NO_PROXY": ""}
    with server:
        yield server


def test_an_unreachable_upstream_is_a_502_and_an_ending():
    with sidecar(f"http://127.0.0.1:{free_port()}") as proxy:
        reply = ask(proxy)
        assert reply.status_code == 502
        assert "cannot reach http://127.0.0.1" in reply.json()["error"]["message"]
        (span,) = proxy.spans(1)
        assert (span["whystop.cause"], span["error.type"]) == ("error", "ConnectionRefusedError")


def test_a_prefix_is_kept_and_nothing_is_followed_or_tried_again(server):
    server.will_send(Script([], 307, headers={"Location": "/elsewhere"}), Script([], 503))
    with sidecar(f"{root(server)}/api/v1/") as proxy:
        assert [ask(proxy, "/chat/completions").status_code for _ in range(2)] == [307, 503]
        assert [span["error.type"] for span in proxy.spans(1)] == ["503"]
    assert [request.path for request in server.received] == ["/api/v1/chat/completions"] * 2


def test_a_redirect_past_the_proxy_is_told_and_is_no_failure(server):
    server.will_send(Script([], 308, headers={"Location": server.url}))
    with sidecar(root(server)) as proxy:
        assert ask(proxy).status_code == 308
        assert (proxy.finish(signal.SIGTERM), proxy.spans()) == (0, [])
        assert "redirected past the proxy" in proxy.log


@pytest.mark.parametrize(
    ("encoding", "compress"), [("gzip", gzip.compress), ("br", brotli.compress), ("zstd", zstd.compress)]
)
def test_a_compressed_reply_is_read(server, encoding, compress):
    body = compress(json.dumps(completion("It was", "length")).encode())
    server.will_send(Script([body], 200, "application/json", {"Content-Encoding": encoding}))
    with sidecar(root(server)) as proxy:
        assert ask(proxy).json()["choices"]
        assert proxy.spans(1)[0]["whystop.outcome"] == "truncated"


@pytest.mark.parametrize(
    ("host", "is_trusted", "status"),
    [("127.0.0.1", True, 200), ("127.0.0.1", False, 502), ("localhost", True, 502)],
)
def test_tls_is_verified(secure, host, is_trusted, status):
    with sidecar(f"https://{host}:{secure.server_port}", **(secure.trusted if is_trusted else {})) as proxy:
        assert ask(proxy).status_code == status
        assert proxy.spans(1)[0].get("error.type") == (None if status == 200 else "SSLCertVerificationError")
    assert len(secure.received) == (status == 200)


def test_a_slow_caller_gets_all_that_came_over_tls_before_the_close(secure):
    secure.default = lambda request: Script([request.body, DROP])
    # One of these is just more than the sockets hold, so the close comes while the upstream is held back.
    sizes = range(2**20, 6 * 2**20, 2**17)
    with sidecar(f"https://127.0.0.1:{secure.server_port}", **secure.trusted) as proxy:
        callers = [dial(proxy, post(path=b"/v1/files", body=b"x" * size)) for size in sizes]
        eventually(lambda: len(secure.received) == len(sizes))
        time.sleep(1)
        bodies = (caller.makefile("rb").read().partition(b"\r\n\r\n")[2] for caller in callers)
        assert [body.count(b"x") for body in bodies] == list(sizes)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_an_upstream_that_hangs_up_at_once_is_an_ending(listener, scheme):
    tries = 100  # the close races with each step of connecting
    with sidecar(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}") as proxy:
        for number in range(tries):
            with dial(proxy, post()) as caller, suppress(ConnectionResetError):
                (reset if number % 2 else socket.socket.close)(listener.accept()[0])
                assert take(caller)[:12] in (b"", b"HTTP/1.1 502")
        assert [span["whystop.outcome"] for span in proxy.spans(tries)] == ["failed"] * tries


def test_https_proxy_and_no_proxy_are_honoured(secure, listener):
    asked = []

    def copy(source, target):
        while data := source.recv(2**16):
            target.sendall(data)

    def tunnel():
        near, request = answer(listener, b"\r\n\r\n")
        asked.append(request)
        far = socket.create_connection(secure.server_address)
        near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        threading.Thread(target=copy, args=(far, near), daemon=True).start()
        copy(near, far)

    threading.Thread(target=tunnel, daemon=True).start()
    url = f"https://127.0.0.1:{secure.server_port}"
    variables = {**secure.trusted, "https_proxy": f"http://me:p%40ss@127.0.0.1:{listener.getsockname()[1]}"}
    with sidecar(url, **variables | {"no_proxy": "127.0.0.0/8"}) as proxy:
        assert (ask(proxy).status_code, asked) == (200, [])
    with sidecar(url, **variables) as proxy:
        assert ask(proxy).status_code == 200
        assert proxy.finish(signal.SIGTERM) == 0
    assert asked[0].startswith(b"CONNECT 127.0.0.1:%d " % secure.server_port)
    assert b"Proxy-Authorization: Basic " + b64encode(b"me:p@ss") in asked[0]
    socks = variables | {"https_proxy": "socks5://127.0.0.1:9"}
    assert "HTTPS_PROXY must be" in run_whystop("proxy", "--upstream", url, status=2, **socks).stderr
