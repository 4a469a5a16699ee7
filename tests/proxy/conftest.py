"""Both ends of the proxy as bare sockets, so that a test sees and sends every byte itself."""

import socket

import pytest

from tests.support.sidecar import sidecar


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(30)
        yield listening


@pytest.fixture
def proxy(listener):
    with sidecar(f"http://127.0.0.1:{listener.getsockname()[1]}") as process:
        yield process
